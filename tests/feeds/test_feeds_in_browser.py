import pytest
from playwright.sync_api import expect

from aedweb.recordings.models import Recording
from tests.support.site import wait_for


@pytest.fixture
def site(processes, host):
    processes.serve(AEDWEB_FEED_PRIVATE_HOSTS=host.name)
    return processes


def test_a_pasted_address_becomes_a_show_with_its_episodes(page, host):
    host.publish(2, 1)
    page.goto("/shows/")
    page.get_by_role("button", name="Subscribe to a podcast").click()
    page.get_by_label("Feed address").fill(host.url())
    page.get_by_label("Newest episodes").fill("1")
    page.get_by_role("button", name="Subscribe", exact=True).dblclick()
    expect(page.get_by_role("heading", name="Tide & Time")).to_be_visible()
    expect(page.get_by_role("link", name="Episode 2")).to_be_visible()

    page.set_viewport_size({"width": 360, "height": 700})
    for menu in page.locator("main .menu").all():
        menu.locator("summary").click()
        box = menu.locator(".menu-items").bounding_box()
        assert 0 <= box["x"] <= 360 - box["width"]
        page.keyboard.press("Escape")

    host.routes["/feed"] = b"<html>Down for repairs</html>"
    page.get_by_role("button", name="Check now").click()
    expect(page.get_by_text("This is no RSS or Atom feed")).to_be_visible()

    page.get_by_role("link", name="1 older episode").click()
    page.get_by_label("Episode 1").check()
    page.get_by_role("button", name="Download ticked").click()
    wait_for(lambda: Recording.objects.count() == 2)
