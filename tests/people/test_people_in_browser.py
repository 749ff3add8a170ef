import pytest
from playwright.sync_api import expect

from tests.support.episodes import make_conversation

pytestmark = pytest.mark.no_worker


def test_a_voice_is_named_once_and_confirmed_elsewhere(site, page):
    first, second, *_ = (make_conversation(title=f"Episode {number}") for number in range(5))
    page.goto(f"/episodes/{first.pk}/")
    page.get_by_label("Name of Speaker 1").fill("Ann")
    page.keyboard.press("Enter")
    expect(page.locator("#people")).to_contain_text("In People: Ann")

    page.goto(f"/episodes/{second.pk}/")
    offer = page.locator(".suggested-person")
    offer.get_by_role("button", name="Play").first.click()
    expect(offer.get_by_role("button", name="Pause")).to_be_visible()
    offer.get_by_role("button", name="Confirm").dblclick()
    expect(page.get_by_label("Name of Ann")).to_be_visible()
    expect(offer).to_have_count(0)

    page.locator("#people").get_by_role("link", name="Ann").click()
    page.get_by_role("button", name="Reject", exact=True).first.click()
    expect(page.locator("#rejections")).to_contain_text("1 rejected")
    expect(page.get_by_role("button", name="Confirm ticked")).to_be_disabled()
    page.get_by_label("All 2").check()
    page.get_by_role("button", name="Confirm ticked").click()
    expect(page.locator("#programmes li")).to_have_count(4)
    expect(page.locator("#suggestions")).to_have_count(0)

    page.set_viewport_size({"width": 375, "height": 700})
    page.goto("/totals/?by=recording")
    page.locator(".totals tbody td").last.scroll_into_view_if_needed()
    expect(page.locator(".totals tbody th").last).to_be_in_viewport(ratio=0.9)
