"""The episode page under quick fingers, on a phone and on a bad connection."""

import pytest
from django.urls import reverse
from playwright.sync_api import expect

from tests.support.episodes import Editor, make_conversation
from tests.support.site import wait_for
from tests.support.timeline import point, position

pytestmark = pytest.mark.no_worker


@pytest.fixture
def editor(site, logged_in):
    return Editor(logged_in, make_conversation())


def visit(page, editor):
    page.goto(reverse("episodes:episode", args=[editor.recording.pk]))
    expect(page.locator("#timeline .js-plotly-plot")).to_be_visible()


def paused(page):
    return page.locator("audio").evaluate("audio => audio.paused")


def test_a_title_is_one_key_away_and_names_the_download(page, editor):
    visit(page, editor)
    prompts = []
    page.on("dialog", lambda dialog: (prompts.append(dialog.type), dialog.dismiss()))
    for key in "jt":
        page.keyboard.press(key)
    page.keyboard.type("Boat")
    page.keyboard.press("Escape")
    expect(page.locator(".spot-open")).to_be_focused()
    wait_for(lambda: editor.reload().spots[0]["title"] == "Boat")

    page.get_by_label("Title", exact=True).fill("Sunk")
    with page.expect_download() as download:
        page.get_by_label("Download MP3").click()
    assert ("Sunk" in download.value.suggested_filename, prompts) == (True, [])


def test_the_hot_spot_after_a_dismissed_one_is_heard_and_space_pauses_it(page, editor):
    following = editor.spots[1]
    visit(page, editor)
    page.get_by_role("button", name="Hot spots").click()
    for key in "jx":
        page.keyboard.press(key)
    expect(page.locator("#spots .spot")).to_have_count(1)
    page.keyboard.press("j")
    assert not paused(page)
    assert following["start"] <= position(page) < following["end"]

    star = page.get_by_role("button", name="Star", exact=True)
    star.click()
    page.keyboard.press("Space")
    assert paused(page)
    expect(star).to_have_attribute("aria-pressed", "true")


def test_a_double_click_adds_one_hot_spot_and_dismisses_one(page, editor):
    visit(page, editor)
    page.get_by_label("Add a hot spot").dblclick(delay=60)
    expect(page.locator(".spot-open")).to_be_visible()
    page.get_by_role("button", name="Dismiss").dblclick(delay=60)
    toast = page.get_by_text("Dismissed. It can").bounding_box()
    assert toast["x"] + toast["width"] < page.locator("#spots").bounding_box()["x"]
    assert sorted(spot["dismissed"] for spot in editor.reload().spots) == [False, False, True]


def test_typed_text_outlasts_a_lost_connection_and_a_colleagues_edit(page, editor):
    visit(page, editor)
    page.locator(".spot-heading").first.click()
    page.route("**/changes/*", lambda route: route.abort())
    page.get_by_label("Title", exact=True).fill("Offline")
    page.keyboard.press("Enter")
    expect(page.get_by_text("not saved yet")).to_be_visible()
    page.unroute("**/changes/*")
    wait_for(lambda: editor.reload().spots[0]["title"] == "Offline")
    page.errors.clear()

    page.get_by_role("tab", name="Correct").click()
    page.mouse.click(*point(page, "Laughter", 21))
    page.get_by_label("Label", exact=True).fill("giggle")
    page.keyboard.press("Tab")
    editor.reload().mark(1, title="Theirs")
    expect(page.get_by_role("heading", name="Theirs")).to_be_visible()
    expect(page.get_by_label("Label", exact=True)).to_have_value("giggle")


def test_an_edit_whose_answer_is_lost_is_made_once(page, editor):
    visit(page, editor)
    before = len(editor.spots)
    page.route("**/changes/*", lambda route: (route.fetch(), route.abort()), times=1)
    page.get_by_label("Add a hot spot").click()
    expect(page.locator(".spot-open")).to_be_visible()
    assert len(editor.reload().spots) == before + 1
    page.errors.clear()


def test_play_says_that_the_audio_failed_and_works_again(page, editor):
    playback = "**/recordings/*/{playback.m4a,original}"
    page.route(playback, lambda route: route.abort())
    visit(page, editor)
    page.keyboard.press("j")
    expect(page.get_by_text("The audio could not be loaded")).to_be_visible()
    page.unroute(playback)
    page.keyboard.press("Space")
    wait_for(lambda: position(page) > editor.spots[0]["start"] + 0.2)
    page.errors.clear()


def test_a_phone_unfolds_the_lanes_to_correct_and_takes_a_rolling_tap_for_a_tap(
    open_page, logged_in, editor
):
    phone = open_page(logged_in, viewport={"width": 390, "height": 750}, has_touch=True)
    visit(phone, editor)
    wind = phone.locator("#timeline").get_by_title("Wind", exact=True)
    expect(wind).to_have_count(0)
    expect(phone.locator("#totals")).not_to_contain_text(" 0 s")

    phone.get_by_role("tab", name="Correct").tap()
    expect(phone.get_by_role("button", name="New event")).to_be_in_viewport()
    expect(wind).to_be_in_viewport()
    x, y = point(phone, "Wind", 30)
    touch = phone.context.new_cdp_session(phone)

    def slide(pixels):
        for kind, places in [("Start", [x]), ("Move", [x + pixels]), ("End", [])]:
            fingers = [{"x": place, "y": y} for place in places]
            touch.send("Input.dispatchTouchEvent", {"type": f"touch{kind}", "touchPoints": fingers})

    slide(9)
    wait_for(lambda: not paused(phone))
    slide(60)
    wait_for(lambda: editor.reload().spans("wind"))
    assert editor.result["corrections"] == 1
