import pytest
from django.urls import reverse
from playwright.sync_api import expect

from aedweb.recordings.languages import LANGUAGES
from aedweb.recordings.models import Recording, Show
from tests.support.episodes import HOSTILE, Editor, make_conversation
from tests.support.timeline import wait_until_stopped_at


def test_a_show_is_created_renamed_and_given_a_language(logged_in):
    url = logged_in.post(reverse("shows:list"), {"name": "Sea"}).url
    logged_in.post(url, {"name": "Sea stories", "old_name": "Sea", "language": "ja"})
    assert list(Show.objects.values_list("name", "language")) == [("Sea stories", "ja")]
    refused = logged_in.post(reverse("shows:list"), {"name": "SEA STORIES"})
    assert b"a show of that name already" in refused.content


def test_two_editors_of_a_show_keep_each_others_changes_or_hear_of_a_clash(logged_in):
    url = reverse("shows:show", args=[Show.objects.create(name="Sea").pk])
    seen = logged_in.get(url).context["form"].initial
    logged_in.post(url, seen | {"name": "Ocean"})
    logged_in.post(url, seen | {"language": "ja"})
    refused = logged_in.post(url, seen | {"name": "Lake"}, follow=True)
    assert "just changed the name to “Ocean”" in refused.text
    assert list(Show.objects.values_list("name", "language")) == [("Ocean", "ja")]


def test_every_offered_language_is_one_that_the_transcriber_knows():
    from faster_whisper.tokenizer import _LANGUAGE_CODES

    assert set(_LANGUAGE_CODES) - {"yue"} == set(LANGUAGES)
    assert list(LANGUAGES.values())[:3] == ["Afrikaans", "Albanian", "Amharic"]


def test_episodes_move_between_shows_and_outlive_theirs(logged_in):
    sea, land = (Show.objects.create(name=name) for name in ["Sea", "Land"])
    recording = make_conversation(show=sea)
    move = {"recordings": [recording.pk], "target": land.pk}
    logged_in.post(reverse("shows:move", args=[sea.pk]), move)
    assert Recording.objects.get().show == land
    logged_in.post(reverse("shows:delete", args=[land.pk]))
    assert Recording.objects.get().show is None


def test_the_chart_counts_corrections(logged_in):
    show = Show.objects.create(name="Sea")
    make_conversation(show=show)
    editor = Editor(logged_in, make_conversation(show=show))
    editor.change("add-event", start=50, end=60, label="music")
    chart = logged_in.get(reverse("shows:show", args=[show.pk])).context["chart"]
    assert [episode["totals"]["music"] for episode in chart] == [8, 18]


@pytest.mark.no_worker
def test_the_chart_and_the_list_keep_hostile_text_and_the_list_plays(page, logged_in):
    show = Show.objects.create(name=HOSTILE)
    editor = Editor(logged_in, make_conversation(show=show, title="<b>%{x}</b>"))
    editor.change("trim-hot-spot", key=editor.spots[0]["key"], start=19, end=20)
    editor.mark(0, title=HOSTILE)
    page.goto(reverse("shows:show", args=[show.pk]))
    expect(page.locator("#shares .xtick text")).to_have_text("<b>%{x}</b>")
    page.locator("#shares .point path").first.hover(force=True)
    expect(page.locator("#shares .hovertext")).to_contain_text("<b>%{x}</b>Speech: 39 s")

    page.locator("main").get_by_role("link", name="Hot spots").click()
    expect(page.locator(".spot-heading").first).to_have_text(HOSTILE)
    expect(page.locator("main img, main b")).to_have_count(0)
    page.get_by_role("button", name="Play").first.click()
    wait_until_stopped_at(page, 20)
