"""Draft titles, posts, the summary and the one ranking, wherever a user meets them."""

import zipfile
from io import BytesIO
from xml.sax.saxutils import escape

import pytest
from django.urls import reverse
from playwright.sync_api import expect

from aedweb.analyses.models import Summary
from aedweb.clips.models import Video
from aedweb.clips.videos import choose_top_clips, clip_of
from aedweb.episodes.episode import Episode
from aedweb.jobs.run import Postponed
from aedweb.search.index import update_index
from tests.support.episodes import HOSTILE, Editor, make_comedy


def export(editor, key):
    return editor.client.get(editor.url("export", key))


def api(editor, path=""):
    return editor.client.get(f"/api/recordings/{editor.recording.pk}{path}")


def heading_of(video):
    video = Video.objects.get(pk=video.pk)
    return clip_of(Episode.of(video.recording), video).excerpt.title


def test_a_draft_stands_wherever_no_person_has_given_a_title(editor):
    recording, client = editor.recording, editor.client
    draft = editor.spots[0]["draftTitle"]
    editor.post(reverse("clips:spot", args=[recording.pk, editor.spots[0]["key"]]), shape="wide")
    assert draft
    for title in ("", "Mine", ""):
        editor.mark(0, title=title)
        shown, spot = title or draft, api(editor, "/hot-spots").json()["items"][0]
        assert (spot["title"], spot["draft_title"], spot["post"]) == (title, draft, "")
        assert shown in export(editor, "reaper").getvalue().decode()
        assert f">{escape(shown)}<" in export(editor, "soundbites").getvalue().decode()
        assert heading_of(Video.objects.get()) == shown

    recording.hot_spots.filter(pk=editor.spots[0]["key"]).update(draft_title="Wreck <b>/..")
    update_index(recording)
    found = client.get(reverse("search:hot_spots"), {"q": "wreck"})
    assert len(found.context["found"].hits) == 1
    assert "&lt;b&gt;" in found.text
    files = zipfile.ZipFile(BytesIO(api(editor, "/clips.zip?top=1&format=wav").getvalue()))
    assert files.namelist()[0] == "01 Wreck b.wav"


def test_a_video_from_before_the_drafts_keeps_its_heading_until_it_is_asked_for(editor):
    url = reverse("clips:spot", args=[editor.recording.pk, editor.spots[0]["key"]])
    editor.post(url, shape="wide")
    Video.objects.update(title="", size=1000)
    assert heading_of(Video.objects.get()) == editor.recording.title
    editor.post(url, shape="wide")
    assert heading_of(Video.objects.get()) == editor.spots[0]["draftTitle"]


def test_the_best_are_hot_spots_and_passages_by_score(logged_in):
    recording = make_comedy()
    passage = recording.hot_spots.filter(kind="passage").first()
    first, *rest = recording.hot_spots.exclude(pk=passage.pk)
    for rank, spot in enumerate(wanted := [first, passage, *rest], 1):
        recording.hot_spots.filter(pk=spot.pk).update(score=1 / rank)
    editor, keys = Editor(logged_in, recording), [spot.pk for spot in wanted]
    assert editor.result["best"] == keys
    editor.post(reverse("clips:render", args=[recording.pk]), which="best")
    assert [video.hot_spot_id for video in Video.objects.order_by("pk")] == keys[:5]


def test_the_summary_is_plain_text_in_the_show_notes_and_the_api(editor):
    Summary.objects.update(abstract=(text := "# A [boat](x)\n<b>sank"))
    notes = export(editor, "show-notes").getvalue().decode()
    assert notes.split("\n\n")[1] == r"\# A \[boat\](x) \<b\>sank"
    assert api(editor).json()["summary"] == text


def test_timestamps_warn_until_three_chapters_are_long_enough(editor):
    for start, warns in ((20, True), (25, True), (45, False)):
        editor.change("add-chapter", start=start)
        response = export(editor, "timestamps")
        assert bool(editor.result["timestampsWarning"]) == ("Warning" in response) == warns
        assert b"YouTube" not in response.getvalue()


def test_the_page_and_automatic_clips_follow_the_language_model(editor, settings):
    settings.LLM_URL = "No job is run"
    editor.mark(0, starred=True)
    assert editor.client.get(editor.url("state")).json()["jobs"]["writing"]["active"]
    with pytest.raises(Postponed) as waiting:
        choose_top_clips(None, editor.recording.pk)
    assert "write" in [job.name for job in waiting.value.after]


@pytest.mark.no_worker
def test_the_page_opens_on_the_summary_and_the_best_and_a_draft_comes_back(site, page):
    recording = make_comedy()
    draft = recording.hot_spots.first().draft_title
    recording.hot_spots.update(post=HOSTILE)
    Summary.objects.update(abstract=HOSTILE)
    page.set_viewport_size({"width": 1366, "height": 768})
    page.context.grant_permissions(["clipboard-read"])
    page.goto(f"/episodes/{recording.pk}/")
    expect(page.locator("#summary p")).to_have_text(HOSTILE)
    expect(page.locator(".spot-play").nth(4)).to_be_in_viewport(ratio=1)

    heading = page.locator(".spot-heading").first
    heading.click()
    page.locator(".spot-open").get_by_role("button", name="Copy post").click()
    assert page.evaluate("navigator.clipboard.readText()") == HOSTILE
    page.keyboard.type("tMine\n")
    expect(heading).to_have_text("1. Mine")
    expect(heading).not_to_contain_class("draft")
    page.get_by_label("Title", exact=True).fill("")
    page.keyboard.press("Enter")
    expect(heading).to_contain_class("draft")
    expect(page.get_by_label("Title", exact=True)).to_have_value(draft)
