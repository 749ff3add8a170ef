"""Conflicts, Back and the picker, as two people with two windows meet them."""

import pytest
from playwright.sync_api import expect

from aedweb.library.picker import PAGE_SIZE
from aedweb.recordings.models import Recording, Show
from tests.support.audio import tones, write_wav
from tests.support.factories import make_analysis, make_recording

pytestmark = pytest.mark.no_worker


def test_saving_again_after_a_conflict_keeps_a_colleagues_move(page):
    make_analysis(title="Old")
    page.goto("/")
    page.get_by_label("Actions for").click()
    page.get_by_role("button", name="Rename or move").click()
    page.get_by_label("Title", exact=True).fill("Mine")
    Recording.objects.update(title="Theirs", show=Show.objects.create(name="News"))
    page.keyboard.press("Enter")
    expect(page.get_by_role("alert")).to_contain_text("changed the title to “Theirs”")
    page.keyboard.press("Enter")
    expect(page.get_by_role("link", name="Mine")).to_be_visible()
    assert Recording.objects.get().show.name == "News"
    page.errors.clear()


def test_a_refused_name_stays_in_its_dialog(page):
    Show.objects.create(name="News")
    page.goto("/shows/")
    page.get_by_role("button", name="New show").click()
    page.get_by_label("Name", exact=True).fill("NEWS")
    page.keyboard.press("Enter")
    expect(page.get_by_role("alert")).to_contain_text("already")
    expect(page.get_by_label("Name", exact=True)).to_have_value("NEWS")
    page.errors.clear()


def test_filters_agree_with_the_list_after_back(page):
    make_analysis(title="Sea", show=Show.objects.create(name="Tides"))
    make_analysis(title="Land")
    page.goto("/hot-spots/")
    page.get_by_label("Show").select_option("Tides")
    page.wait_for_url("**show=*")
    page.go_back()
    expect(page.get_by_text("Land").first).to_be_visible()
    expect(page.get_by_label("Show")).to_have_value("")

    page.goto("/")
    page.get_by_role("searchbox").fill("sea")
    expect(page.locator(".recording")).to_have_count(1)
    page.get_by_role("link", name="Sea", exact=True).click()
    page.go_back()
    expect(page.get_by_role("searchbox")).to_have_value("sea")
    expect(page.locator(".recording")).to_have_count(1)


def test_an_upload_that_a_search_hides_says_so(page, tmp_path):
    page.goto("/?q=other")
    page.set_input_files("[name=file]", write_wav(tmp_path / "Fresh.wav", tones(1)))
    expect(page.locator(".upload")).to_contain_text("Added as Fresh")


def test_the_picker_keeps_ticks_across_searches_and_takes_all_matches(page):
    show = Show.objects.create(name="Tides")
    for title in ["Alone", "Unwanted", *(f"Part {number}" for number in range(PAGE_SIZE + 1))]:
        make_recording(title, duration=0.1)
    page.goto(f"/shows/{show.pk}/")
    page.get_by_role("button", name="Add episodes").click()
    page.get_by_role("button", name="Show more").click()
    page.get_by_label("Alone").check()
    page.get_by_role("searchbox").fill("part")
    page.get_by_label(f"All {PAGE_SIZE + 1} that match").check()
    page.get_by_role("button", name="Add", exact=True).dblclick()
    expect(page.get_by_text(f"Moved {PAGE_SIZE + 2} episodes.")).to_be_visible()
    assert Recording.objects.get(show=None).title == "Unwanted"
