"""The page on a conversation whose content is known."""

from datetime import timedelta
from pathlib import Path

import pytest
from django.urls import reverse
from django.utils import timezone
from playwright.sync_api import expect

from aedweb.analyses.actions import reanalyse
from aedweb.analyses.status import save_partial
from aedweb.episodes.episode import Episode
from aedweb.jobs.models import State
from aedweb.jobs.run import scratch_folder
from aedweb.truth.store import truth_of
from detection.core.events import Span
from tests.support.episodes import CONVERSATION, HOSTILE, Editor, make_conversation, said
from tests.support.factories import make_recording
from tests.support.site import wait_for
from tests.support.timeline import (
    drag,
    hold_polls,
    point,
    position,
    wait_until_loaded,
    wait_until_stopped_at,
)

pytestmark = pytest.mark.no_worker


@pytest.fixture
def recording(site):
    return make_conversation()


def visit(page, recording, query=""):
    page.goto(reverse("episodes:episode", args=[recording.pk]) + query)
    expect(page.locator("#timeline .js-plotly-plot")).to_be_visible()


def spans(recording, label):
    events = Episode.of(recording).events
    return [(round(x.span.start), round(x.span.end)) for x in events if x.label == label]


def test_hovering_clicking_zooming_and_panning(page, recording):
    visit(page, recording)
    tip = page.locator("#timeline .timeline-tip")
    page.mouse.move(*point(page, "Laughter", 21))
    expect(tip).to_contain_text("0:20.0 – 0:23.0 (3 s)90% confidence")
    page.mouse.click(*point(page, "Music", 50))
    assert 49.5 < position(page) < 55
    page.keyboard.press("Space")
    page.mouse.move(*point(page, "Music", 30))
    page.mouse.wheel(0, -347)  # Twice as close: 15 s to 45 s.
    expect(page.locator(".transport-scroll-active")).to_be_visible()
    drag(page, point(page, "Music", 40), point(page, "Music", 10))
    page.mouse.move(*point(page, "Applause", 24))
    expect(tip).to_contain_text("0:40.0 – 0:44.0")


def test_a_link_opens_a_moment_and_keys_step_and_star(page, recording):
    visit(page, recording, "?t=27.5")
    expect(page.locator(".spot-open")).to_contain_text("Here is a new one.")
    assert position(page) == 27.5
    page.keyboard.press("k")
    page.keyboard.press("s")
    wait_for(lambda: Episode.of(recording).best[0].starred)
    page.get_by_label("Step through").select_option("Applause")
    page.keyboard.press("n")
    wait_until_stopped_at(page, 44)


def test_highlights_play_in_order_and_skip_what_lies_between(page, recording, logged_in):
    editor = Editor(logged_in, recording)
    editor.change("trim-hot-spot", key=editor.spots[0]["key"], start=19.5, end=20.5)
    editor.change("trim-hot-spot", key=editor.spots[1]["key"], start=39.5, end=40.5)
    visit(page, recording)
    wait_until_loaded(page)
    page.get_by_role("button", name="Play highlights").click()
    wait_until_stopped_at(page, 40.5)
    starts = "audio => [0, 1].map(index => audio.played.start(index))"
    assert page.locator("audio").evaluate(starts) == pytest.approx([19.5, 39.5], abs=0.1)


def test_a_dragged_edge_snaps_to_a_sentence(page, recording):
    visit(page, recording, "?t=5")
    handle = page.locator("#timeline").get_by_role("slider", name="Start")
    expect(handle).to_be_visible()
    drag(page, point(page, "Music", 5), point(page, "Music", 12.3))
    wait_for(lambda: Episode.of(recording).best[0].span == Span(12, 23))
    page.locator(".spot-open").get_by_role("slider", name="Start").press("ArrowRight")
    wait_for(lambda: Episode.of(recording).best[0].span == Span(16, 23))


def test_the_transcript_seeks_and_follows(page, recording):
    visit(page, recording)
    page.get_by_role("tab", name="Transcript").click()
    page.locator("#transcript").get_by_text("I bought a boat.").click()
    assert 12 <= position(page) < 16
    expect(page.locator("#transcript [aria-current]")).to_have_text("It sank at the Café.")


def test_sensitivity_redraws_hot_spots_and_curves_plot(page, recording):
    visit(page, recording)
    page.get_by_role("tab", name="Sensitivity").click()
    page.get_by_label("Sensitivity to Applause").fill("20")
    expect(page.locator(".spot[data-kind=reaction]")).to_have_count(1)
    page.get_by_label("Score curves").check()
    dotted = "plot => plot.data.filter(trace => trace.line?.dash).length == 8"
    wait_for(lambda: page.locator("#timeline .timeline-plot").evaluate(dotted))


def test_speakers_are_renamed_and_merged(page, recording):
    visit(page, recording)
    page.get_by_label("Name of Speaker 1").fill("Host")
    page.get_by_label("Name of Speaker 2").fill("Guest")
    page.keyboard.press("Enter")
    expect(page.get_by_label("Name of Guest")).to_be_focused()
    page.get_by_label("Merge Speaker 3").click()
    page.get_by_role("button", name="Merge into Guest").click()
    expect(page.locator(".timeline-name.nested")).to_have_text(["Host", "Guest"])
    expect(page.locator("#speakers li").last).to_contain_text("18 s")


def test_the_part_already_analysed_is_shown_while_the_job_runs(page, site):
    recording = make_recording()
    job = reanalyse(recording).job
    visit(page, recording)
    expect(page.get_by_text("is waiting for a worker")).to_be_visible()
    # A heartbeat in the future keeps the server from taking the job for a lost one.
    job.heartbeat_at = timezone.now() + timedelta(hours=1)
    job.state, job.stage, job.progress = State.RUNNING, "Analysing", 0.4
    job.save()
    scratch_folder(job).mkdir()
    save_partial(scratch_folder(job), 24, list(CONVERSATION[:4]), 60)
    expect(page.get_by_text("Analysing… 40%")).to_be_visible()
    page.mouse.move(*point(page, "Laughter", 21))
    expect(page.locator("#timeline .timeline-tip")).to_contain_text("0:20.0 – 0:23.0")


def test_correcting_and_saving_ground_truth(page, recording):
    visit(page, recording)
    form, count = page.locator("#event-form"), page.locator("#correction-count")
    page.get_by_role("tab", name="Correct").click()
    drag(page, point(page, "Music", 30), point(page, "Music", 36))
    expect(count).to_have_text("1 correction")
    form.get_by_label("Label").fill("jingle")
    form.get_by_role("button", name="Apply").click()
    expect(count).to_have_text("2 corrections")
    drag(page, point(page, "jingle", 36), point(page, "jingle", 38))
    expect(count).to_have_text("3 corrections")
    page.mouse.click(*point(page, "Laughter", 21))
    page.keyboard.press("Delete")
    expect(page.locator(".spot[data-kind=reaction]")).to_have_count(1)
    page.get_by_role("button", name="Undo").click()
    expect(page.locator(".spot[data-kind=reaction]")).to_have_count(2)
    assert (spans(recording, "wind"), spans(recording, "jingle")) == ([], [(30, 38)])

    page.get_by_role("button", name="Save as ground truth").click()
    page.get_by_role("dialog").get_by_role("button", name="Save").click()
    expect(page.get_by_role("link", name="Make a report")).to_be_visible()
    assert "jingle" in truth_of(recording).labels


def test_two_people_keep_separate_edits_and_are_told_of_a_clash(page, recording, colleague):
    hold_polls(page)
    visit(page, recording, "?t=5")
    other = Editor(colleague, recording)
    other.mark(1, starred=True)
    page.keyboard.press("s")
    expect(page.locator("#starred-count")).to_contain_text("2 starred")

    other.reload().mark(0, title="Theirs")
    title = page.locator(".spot-open").get_by_label("Title")
    title.fill("Mine")
    title.press("Enter")
    expect(page.get_by_text("“Mine” was not saved")).to_be_visible()
    expect(title).to_have_value("Theirs")
    assert Episode.of(recording).best[0].title == "Theirs"


def test_a_name_typed_while_someone_changes_the_count_lands_on_no_other_voice(
    page, recording, colleague
):
    hold_polls(page)
    visit(page, recording)
    name = page.get_by_label("Name of Speaker 2")
    name.fill("Guest")
    Editor(colleague, recording).change("hint-speakers", count=2)
    name.press("Enter")
    expect(page.get_by_text("“Guest” was not saved")).to_be_visible()
    assert list(Editor(colleague, recording).speakers) == ["Speaker 1", "Speaker 2"]


def test_hostile_text_stays_text(page, site, logged_in):
    recording = make_conversation(title=HOSTILE, words=said(12, 20, HOSTILE))
    editor = Editor(logged_in, recording)
    editor.mark(0, title=HOSTILE, starred=True)
    editor.change("name-speaker", speaker="Speaker 2", name=HOSTILE)
    editor.change("add-event", start=1, end=9, label=HOSTILE)
    editor.change("add-event", start=1, end=9, label="__proto__")
    visit(page, recording)
    page.get_by_role("tab", name="Transcript").click()
    page.mouse.move(*point(page, "Hot spots", 15))
    for part in ["h1", ".spot-heading", ".spot-meta", "#transcript", "#totals", ".timeline-tip"]:
        expect(page.locator(part).first).to_contain_text(HOSTILE)
    expect(page.locator(".timeline-name", has_text=HOSTILE)).to_have_count(2)
    expect(page.locator("main img[onerror], main b")).to_have_count(0)


def test_a_read_only_account_can_listen_and_download_but_sees_no_editing(
    page, recording, read_only
):
    visit(page, recording, "?t=5")
    with page.expect_download() as download:
        page.get_by_role("link", name="Download WAV").click()
    assert Path(download.value.path()).read_bytes().startswith(b"RIFF")
    page.keyboard.press("s")
    expect(page.get_by_role("tab")).to_have_text(["Overview", "Transcript", "Chapters"])
    expect(page.get_by_role("textbox").or_(page.get_by_role("slider"))).to_have_count(0)
    for name in ["Star", "Add", "Dismiss", "Merge"]:
        expect(page.get_by_role("button", name=name)).to_have_count(0)


def test_an_episode_without_reactions_says_so_and_shows_its_warnings(page, site):
    recording = make_conversation(events=(), words=(), duration=0.2)
    recording.analyses.update(warnings=["The file ends early."])
    visit(page, recording)
    expect(page.get_by_text("No hot spots.")).to_be_visible()
    expect(page.get_by_text("The file ends early.")).to_be_visible()
    expect(page.get_by_role("button", name="Play highlights")).to_be_disabled()
