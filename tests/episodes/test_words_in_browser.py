"""Passages, the transcript and chapters, as an editor works on them."""

import re

import pytest
from playwright.sync_api import expect

from tests.support.episodes import (
    HOSTILE,
    INTERVIEW,
    WORDS,
    Editor,
    make_conversation,
    make_interview,
)

pytestmark = pytest.mark.no_worker

SELECT = """(box) => {
  const [first, last] = [...box.querySelectorAll("[data-sentence]")].slice(1, 3);
  getSelection().setBaseAndExtent(first.firstChild, 5, last.firstChild, 8);
}"""


@pytest.fixture
def recording(site, page):
    recording = make_interview()
    page.goto(f"/episodes/{recording.pk}/")
    return recording


def test_the_length_of_passages_can_be_chosen(page, recording):
    first = page.locator("#spots .spot").first
    expect(first).to_have_attribute("data-kind", "passage")
    page.get_by_role("button", name="Passages").click()
    before = first.locator(".spot-meta").text_content()
    page.get_by_label("Suggestions of about").select_option("20")
    expect(first.locator(".spot-meta")).not_to_have_text(before)
    first.get_by_role("button", name="Star").click()
    expect(page.locator("#starred-count")).to_contain_text("1 starred")


def test_text_is_corrected_in_place_replaced_and_clipped(page, recording):
    page.get_by_role("tab", name="Transcript").click()
    box = page.locator("#transcript")
    page.get_by_role("button", name="Correct words").click()
    box.locator("[data-sentence]").first.click()
    page.get_by_label("The sentence").fill(f"Say {HOSTILE} now.")
    page.keyboard.press("Enter")
    expect(box.locator("[data-sentence]").first).to_contain_text(HOSTILE)

    page.get_by_role("button", name="Replace…").click()
    page.locator("#replace-dialog [name=old]").fill("harbour")
    page.get_by_label("With", exact=True).fill("port")
    page.keyboard.press("Enter")
    expect(box).not_to_contain_text("harbour")

    box.evaluate(SELECT)
    page.get_by_role("button", name="Make a clip").click()
    expect(page.locator(".spot-open .spot-words")).to_have_text(
        "sailed from the port into the storm. The boat"
    )


def test_a_gap_is_typed_into_and_a_sentence_gets_another_speaker(site, page):
    page.goto(f"/episodes/{make_conversation(words=[*WORDS[:14], *WORDS[-5:]]).pk}/")
    page.get_by_role("tab", name="Transcript").click()
    expect(page.locator("#transcript")).to_contain_text("14 s of speech without words")
    page.get_by_role("button", name="Type them").dblclick()
    page.get_by_label("The sentence").fill("we raised money")
    page.keyboard.press("Enter")
    turn = page.locator(".transcript-turn", has_text="We raised money.")
    expect(turn).to_contain_text("Speaker 1")

    page.get_by_role("button", name="Correct words").click()
    turn.locator("[data-sentence]").click()
    page.get_by_label("Said by").focus()
    page.get_by_label("Said by").select_option(label="Speaker 3")
    expect(turn).to_contain_text("Speaker 3")
    page.get_by_role("button", name="Undo speaker").click()
    expect(turn).to_contain_text("Speaker 1")


def test_a_chapter_is_added_at_the_playhead_and_retitled(page, recording):
    page.goto(f"/episodes/{recording.pk}/?t=17")
    page.get_by_role("tab", name="Chapters").click()
    page.get_by_role("button", name="Start a chapter").click()
    page.get_by_label("Title of the chapter at 0:15").fill("The storm")
    page.keyboard.press("Enter")
    expect(page.get_by_label("Start of The storm")).to_have_value("0:15")
    assert recording.chapters.get(start=15).titled


def test_cards_and_every_tab_fit_a_phone(page, recording):
    page.set_viewport_size({"width": 360, "height": 740})
    for name in ("Transcript", "Chapters"):
        page.get_by_role("tab", name=name).click()
        page.wait_for_function("() => document.documentElement.scrollWidth <= innerWidth")
    assert page.locator(".spot-words").first.bounding_box()["width"] > 250


def test_typing_and_then_clicking_elsewhere_loses_neither(page, recording):
    page.get_by_role("tab", name="Transcript").click()
    page.get_by_role("button", name="Correct words").click()
    sentences = page.locator("#transcript [data-sentence]")
    sentences.first.click()
    page.get_by_label("The sentence").fill("What a night.")
    sentences.first.click()
    expect(sentences.first).to_have_text("What a night.")
    expect(page.get_by_label("The sentence")).to_have_value(INTERVIEW[1][1])
    page.keyboard.press("Escape")

    card = page.locator("#spots .spot").first
    card.locator(".spot-heading").click()
    card.get_by_label("Title").fill("A title that is long enough to wrap " * 3)
    card.get_by_role("button", name="Copy link").click(delay=50)
    expect(page.locator("body")).to_contain_text(re.compile("Copied a link|now links to"))
    expect(card.locator(".spot-heading")).to_contain_text("long enough")

    page.get_by_label("Hot spots to list").focus()
    page.keyboard.press("s")
    expect(page.get_by_label("Hot spots to list")).to_have_value("starred")
    expect(page.locator("#spots .spot")).to_have_count(0)


def test_a_long_name_does_not_widen_a_phones_page(page, recording, logged_in):
    Editor(logged_in, recording).change("name-speaker", speaker="Speaker 2", name="W" * 80)
    page.set_viewport_size({"width": 360, "height": 740})
    page.reload()
    expect(page.locator("#people")).to_contain_text("WWW")
    for tab in page.get_by_role("tab").all():
        tab.click()
        assert page.evaluate("document.documentElement.scrollWidth") <= 360
