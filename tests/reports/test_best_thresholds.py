import pytest
from django.urls import reverse
from playwright.sync_api import expect

from aedweb.analyses.actions import submit
from aedweb.analyses.models import Event as EventRow
from aedweb.analyses.models import Threshold
from aedweb.analyses.models.analysis import inherit_thresholds, tuned_labels
from aedweb.detectors.models import Detector
from aedweb.jobs.models import Job, Lane
from aedweb.jobs.queue import run_next
from aedweb.recordings.transcripts import add_piece
from aedweb.reports import threshold_search
from aedweb.reports.models import Proposal, Report
from aedweb.truth.store import attach_file
from detection.core.events import Event, Span, Word
from detection.core.transcript import Transcript
from tests.support.factories import make_analysis, set_thresholds
from tests.support.reports import figures, newest, run_jobs_without_transcribing, scored

LAUGHS = [Event(Span(10, 14), "laughter", 0.9), Event(Span(30, 34), "laughter", 0.62)]


@pytest.fixture
def laughing(annotated):
    """Makes a recording whose second, fainter laugh is false."""
    return lambda **fields: annotated(b"10\t14\tlaughter\n", ["laughter"], events=LAUGHS, **fields)


@pytest.fixture
def act(logged_in):
    def post(action, row, **data):
        return logged_in.post(reverse(f"reports:{action}", args=[row.pk]), data, follow=True).text

    return post


def proposed(report, **options):
    proposal = threshold_search.propose(report, **options)
    run_jobs_without_transcribing()
    return Proposal.objects.get(pk=proposal.pk)


def thresholds():
    return {(x.recording.title, x.label): x.value for x in Threshold.objects.in_force()}


def assert_promise_is_kept(proposal, report):
    for index, detector in enumerate(proposal.detectors):
        rows = figures(report, "segment", index)["labels"]
        assert {x: after for x, _, _, after in detector["labels"]} == {
            label: row["f1"] for label, row in rows.items() if row["f1"] is not None
        }


def test_it_is_shown_then_applied_once_then_undone(laughing, act):
    first = scored([recording := laughing()])
    proposal = proposed(first)
    ((_, best, before, after),) = proposal.detectors[0]["labels"]
    assert (0.62 < best < 0.9, before < 0.7, after, thresholds()) == (True, True, 1, {})

    assert "have been applied" in act("apply", proposal) and "applied" in act("apply", proposal)
    assert (thresholds(), Report.objects.count()) == ({("Episode", "laughter"): best}, 2)
    assert_promise_is_kept(proposal, tuned := newest())
    assert EventRow.objects.shown().filter(label="laughter").count() == 1
    for report in (tuned, scored([recording])):
        assert "tuned on this file" in report.results["warnings"][0]

    assert "was undone" in act("undo", proposal)
    again = scored([recording])
    assert (thresholds(), again.results["warnings"]) == ({}, [])
    assert figures(again, "segment")["overall"]["f1"] == before
    assert EventRow.objects.shown().filter(label="laughter").count() == 2


def test_a_new_hot_spot_gets_its_words_without_waiting_for_the_long_lane(annotated):
    talk = [Event(Span(0, 30), "speech", 0.9), LAUGHS[1]]
    recording = annotated(b"30\t34\tlaughter\n", ["laughter"], events=talk)
    set_thresholds(recording.analyses.get(), {"laughter": 0.95})
    threshold_search.apply(proposed(scored([recording]), moves_hand_set=True))
    assert not recording.hot_spots.shown().exists()
    assert Job.objects.get(name="rebuild_stale").lane == Lane.REPORT
    assert run_next("tests") and recording.hot_spots.shown().exists()
    assert Job.objects.get(lane=Lane.WORDS).arguments["recording_id"] == recording.pk


def test_hand_set_and_uncovered_labels_stay_unless_asked(laughing, annotated, act):
    by_hand, free = laughing(title="Hand"), laughing(title="Free")
    uncovered = annotated(b"0\t8\tmusic\n", ["music"], title="Music only")
    set_thresholds(by_hand.analyses.get(), {"laughter": 0.3})
    report = scored([by_hand, free, uncovered])
    proposal = proposed(report)
    assert [pk for pk, _, label, _ in proposal.changes if label == "laughter"] == [free.pk]
    act("apply", proposal)
    assert_promise_is_kept(proposal, newest())

    asked = proposed(report, moves_hand_set=True)
    act("apply", asked)
    assert thresholds()["Hand", "laughter"] > 0.62
    act("undo", asked)
    assert thresholds()["Hand", "laughter"] == 0.3
    assert not tuned_labels(by_hand, Detector.objects.builtin())


@pytest.mark.parametrize("order", [(0, 1), (1, 0)])
def test_two_searches_are_undone_in_either_order(laughing, act, order):
    set_thresholds((recording := laughing()).analyses.get(), {"laughter": 0.3})
    report, searches, values = scored([recording]), [], []
    for truth in (b"10\t14\tlaughter\n", b"10\t14\tlaughter\n30\t34\tlaughter\n"):
        attach_file(recording, "truth.txt", truth)
        searches.append(proposed(report, moves_hand_set=True))
        act("apply", searches[-1])
        values.append(thresholds()["Episode", "laughter"])
    assert len({0.3, *values}) == 3

    page = act("undo", searches[order[0]])
    assert ("are back" in page, "stay as they are: 1" in page) == (order[0] == 1, order[0] == 0)
    assert thresholds() == {("Episode", "laughter"): values[order[1]]}
    assert "tuned on this file" in scored([recording]).results["warnings"][0]

    assert "are back" in act("undo", searches[order[1]])
    assert "Nothing was changed" in act("undo", searches[order[1]])
    assert thresholds() == {("Episode", "laughter"): 0.3}
    assert scored([recording]).results["warnings"] == []


def test_a_new_version_of_the_detector_keeps_the_warning_and_the_way_back(laughing, act):
    new = Detector.objects.builtin()
    old = Detector.objects.create(
        name="Neural", engine="neural", sha256="ab" * 32, rules_json=new.rules_json, retired=True
    )
    set_thresholds((recording := laughing(detector=old)).analyses.get(), {"laughter": 0.3})
    act("apply", proposal := proposed(scored([recording], [old]), moves_hand_set=True))
    run_jobs_without_transcribing()
    # Twice, as when the analysis is tried again.
    for _ in range(2):
        inherit_thresholds(recording, new)
    analysis = make_analysis(LAUGHS, recording=recording, detector=new)
    assert analysis.changed_thresholds["laughter"] > 0.62 and Threshold.objects.count() == 4
    assert "tuned on this file" in scored([recording], [new]).results["warnings"][0]

    assert "are back" in act("undo", proposal)
    assert analysis.changed_thresholds == {"laughter": 0.3}
    assert scored([recording], [old, new]).results["warnings"] == []


def test_the_origin_follows_the_slider_and_outlasts_the_search(laughing, act):
    act("apply", proposed(scored([recording := laughing()])))
    for report in Report.objects.all():
        act("delete", report)
    analysis, best = recording.analyses.get(), thresholds()["Episode", "laughter"]
    default = analysis.detector.rules.thresholds["laughter"]
    for value, is_tuned in (
        (best, True),
        (0.2, False),
        (0.3, False),
        (best, True),
        (default, False),
    ):
        set_thresholds(analysis, {"laughter": value})
        assert analysis.rules.thresholds["laughter"] == value
        assert bool(tuned_labels(recording, analysis.detector)) == is_tuned
    assert not Threshold.objects.exists()


@pytest.mark.parametrize("change", ["truth", "slider"])
def test_a_stale_proposal_changes_nothing(laughing, act, change):
    recordings = [laughing(title="One"), laughing(title="Two")]
    proposal = proposed(scored(recordings))
    if change == "truth":
        attach_file(recordings[1], "new.txt", b"30\t34\tlaughter\n")
    else:
        set_thresholds(recordings[1].analyses.get(), {"laughter": 0.2})
    before = thresholds()
    page = act("apply", proposal)
    assert "Nothing was changed" in page and "Search again" in page
    assert (thresholds(), Report.objects.count()) == (before, 1)


def test_an_automatic_transcript_does_not_make_a_proposal_stale(laughing):
    proposal = proposed(scored([recording := laughing()]))
    add_piece(recording, Transcript((Word(Span(1, 2), " Hello"),), (Span(0, 5),)))
    assert threshold_search.is_current(proposal)


def test_cancelling_leaves_nothing_half_done_and_undo_spares_later_moves(laughing, act):
    report = scored(recordings := [laughing(title="One"), laughing(title="Two")])
    act("propose", report)
    act("cancel_proposal", Proposal.objects.get())
    run_jobs_without_transcribing()
    assert (Proposal.objects.get().changes, thresholds()) == ([], {})

    act("apply", proposal := proposed(report))
    act("delete", Report.objects.first())
    assert len(thresholds()) == 2
    set_thresholds(recordings[0].analyses.get(), {"laughter": 0.95})
    assert "stay as they are: 1" in act("undo", proposal)
    assert thresholds() == {("One", "laughter"): 0.95}
    act("delete", report)
    assert not Proposal.objects.exists() and not Job.objects.filter(name="find_thresholds").exists()


def test_it_does_not_claim_to_redraw_an_episode_that_shows_another_detector(laughing, logged_in):
    make_analysis(recording=(recording := laughing()), detector=Detector.objects.builtin("svm"))
    proposal = proposed(scored([recording], [Detector.objects.builtin()]))
    page = logged_in.get(reverse("reports:proposal", args=[proposal.pk])).text
    assert "shows another detector" in page and "redraws" not in page


@pytest.mark.no_worker
def test_searching_applying_and_undoing_in_the_browser(page, laughing):
    report = scored([laughing()])
    page.goto(reverse("reports:report", args=[report.pk]))
    page.get_by_role("button", name="Find the best thresholds").click()
    expect(page.get_by_role("progressbar")).to_be_visible()
    run_jobs_without_transcribing()
    page.get_by_role("button", name="Apply the best thresholds").dblclick()
    expect(page.get_by_text("have been applied")).to_be_visible()
    assert (Threshold.objects.count(), Report.objects.count()) == (1, 2)
    page.get_by_role("button", name="Undo").dblclick()
    expect(page.get_by_text("the earlier thresholds are back")).to_be_visible()
    assert thresholds() == {}
    page.go_back()
    expect(page.get_by_role("button", name="Apply the best thresholds")).to_be_visible()


def test_the_promise_holds_for_labels_that_compete(transactional_db, corpus):
    svm, recordings = Detector.objects.builtin("svm"), []
    for name in ("talk-00", "talk-02", "news-01", "news-03"):
        path = corpus / "programmes" / f"{name}.tsv"
        recordings.append(submit(path.with_suffix(".opus"), detector=svm).recording)
        attach_file(recordings[-1], path.name, path.read_bytes())
    proposal = proposed(scored(recordings, [svm]))
    rows = proposal.detectors[0]["labels"]
    assert all(after >= before for *_, before, after in rows)
    assert sum(after - before for *_, before, after in rows) > 0.05
    threshold_search.apply(proposal)
    assert_promise_is_kept(proposal, newest())
