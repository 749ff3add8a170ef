import csv
import io
import re

import pytest
from django.urls import reverse

from aedweb.analyses.actions import cancel, set_thresholds
from aedweb.analyses.removal import delete_recording
from aedweb.detectors.models import Detector
from aedweb.jobs.models import Job
from aedweb.reports.downloads import DOWNLOADS, report_json
from aedweb.reports.making import create_report
from aedweb.reports.models import Report
from aedweb.reports.sources import ReportError
from aedweb.truth.store import attach_file
from detection.core.events import Event, Span
from tests.support.factories import TALK_SHOW, make_analysis, make_recording, run_jobs


def scored(*arguments, **options):
    create_report(*arguments, **options)
    return newest()


def newest():
    # Only the report: these recordings have no real talk to transcribe.
    Job.objects.filter(lane="words").delete()
    run_jobs()
    report = Report.objects.first()
    assert report.job.state == "done", report.job.error
    return report


def figures(report, metric="overlap", detector=0):
    return report.results["detectors"][detector]["figures"][metric]


def fetch(client, report, kind):
    return client.get(reverse("reports:download", args=[report.pk, kind])).text


def test_missed_absent_and_unknown_labels_are_told_apart(annotated, logged_in):
    report = scored([annotated()])
    f1 = {label: row["f1"] for label, row in figures(report)["labels"].items()}
    assert f1 == pytest.approx(
        {"speech": 1, "music": 1, "laughter": 2 / 3, "applause": 0, "wind": None}
    )
    assert report.results["detectors"][0]["not_measured"] == ["jingle"]
    page = logged_in.get(reverse("reports:report", args=[report.pk])).text
    for text in ("0.667", ">undefined<", "not measured: the detector", "more than 0.5"):
        assert text in page


def test_what_the_truth_does_not_cover_is_no_false_alarm(annotated):
    report = scored([annotated(labels=["laughter"], spans=[Span(0, 30)])])
    assert figures(report)["overall"]["f1"] == 1
    assert "applause" in report.results["not_covered"]


def test_truth_past_the_end_is_flagged_and_not_scored(annotated):
    report = scored([annotated(b"20\t23\tlaughter\n70\t75\tlaughter\n", ["laughter"])])
    assert figures(report)["overall"]["recall"] == 1
    assert "past the end" in report.results["warnings"][0]


def test_pooling_adds_counts_with_each_recordings_own_coverage(annotated):
    report = scored([annotated(), annotated(b"20\t23\tlaughter\n", ["laughter"])])
    labels = figures(report)["labels"]
    assert (labels["laughter"]["truth"], labels["laughter"]["recalled"]) == (3, 2)
    assert labels["applause"]["found"] == 1


def test_detectors_stand_side_by_side_also_on_the_labels_they_share(annotated, logged_in):
    recording = annotated()
    neural, svm = Detector.objects.builtin(), Detector.objects.builtin("svm")
    make_analysis(TALK_SHOW[:2], recording=recording, detector=svm)
    report = scored([recording], [neural, svm])
    shared = [x["on_shared_labels"]["overlap"]["recall"] for x in report.results["detectors"]]
    assert shared == [1, 0.5]
    assert "laughter" in report.results["detectors"][1]["not_measured"]
    assert "Pooled over shared labels" in fetch(logged_in, report, "html")


def test_a_missing_analysis_is_queued_and_leaves_the_episode_as_it_is(annotated):
    recording = annotated()
    report = scored([recording], [Detector.objects.builtin("svm")])
    assert figures(report)["overall"]["truth"] == 4
    assert recording.analyses.current().get().detector.engine == "neural"


def test_a_report_whose_analysis_is_cancelled_says_so(annotated, logged_in):
    report = create_report([recording := annotated()], [Detector.objects.builtin("svm")])
    cancel(recording)
    run_jobs()
    assert "has not analysed" in logged_in.get(reverse("reports:report", args=[report.pk])).text


def test_a_report_outlasts_new_rules_new_truth_and_its_recording(annotated, logged_in):
    report = scored([recording := annotated()])
    before = [fetch(logged_in, report, kind) for kind in DOWNLOADS]
    analysis = recording.analyses.get()
    set_thresholds(analysis, {"laughter": 0.99})
    attach_file(recording, "new.txt", b"1\t2\tmusic\n")
    delete_recording(recording)
    assert [fetch(logged_in, report, kind) for kind in DOWNLOADS] == before
    url = reverse("reports:outcomes", args=[report.pk, report.parts.get().pk])
    assert logged_in.get(url).json()["playback"] is None
    url = reverse("reports:repeat", args=[report.pk])
    assert "has since been deleted" in logged_in.post(url, {"overlap": 0.3}, follow=True).text


def test_the_best_thresholds_are_applied_and_every_later_report_says_so(annotated, logged_in):
    laughs = [Event(Span(10, 14), "laughter", 0.9), Event(Span(30, 34), "laughter", 0.62)]
    recording = annotated(b"10\t14\tlaughter\n", ["laughter"], events=laughs)
    first = scored([recording])
    (curve,) = first.results["detectors"][0]["curves"]
    assert 0.62 < curve["best"]["threshold"] < 0.9
    assert not first.results["warnings"]

    logged_in.post(reverse("reports:apply_best", args=[first.pk]))
    tuned = newest()
    assert figures(tuned, "segment")["overall"]["f1"] == curve["best"]["f1"] == 1
    assert recording.analyses.get().rules.thresholds["laughter"] == curve["best"]["threshold"]
    for report in (tuned, scored([recording])):
        assert "tuned on this file" in report.results["warnings"][0]
    kept = report_json(Report.objects.get(pk=first.pk))["recordings"][0]["detectors"][0]["rules"]
    assert kept == Detector.objects.builtin().rules_json


def test_it_warns_of_a_recording_that_the_detector_was_trained_on(annotated):
    seen, unseen = annotated(title="Seen"), annotated(title="Other")
    Detector.objects.filter(engine="neural").update(trained_on=[seen.sha256])
    (warning,) = scored([seen, unseen]).results["warnings"]
    assert "trained on “Seen”," in warning


def test_downloads_hold_the_figures_and_keep_titles_as_text(annotated, logged_in):
    title = "=1+1<script>alert(1)</script>"
    report = scored([annotated(title=title), annotated()])
    rows = list(csv.DictReader(io.StringIO(fetch(logged_in, report, "csv"))))
    pooled = {x["label"]: x for x in rows if x["metric"] == "overlap" and not x["recording"]}
    assert [pooled[label]["recall"] for label in ("laughter", "wind", "jingle")] == [
        "0.5",
        "undefined",
        "not measured",
    ]
    assert f"'{title}" in {row["recording"] for row in rows}
    assert f"'{title},44.0,47.0,laughter,miss" in fetch(logged_in, report, "errors")
    html = fetch(logged_in, report, "html")
    assert "&lt;script&gt;" in html
    assert not re.search(r"<script|<link|src=|href=|url\((?!#)|@import", html)


def test_the_form_makes_a_report_and_deleting_leaves_nothing(annotated, logged_in):
    recording = annotated()
    choices = {"recording": recording.pk, "detector": Detector.objects.builtin().pk}
    assert logged_in.post(reverse("reports:new"), choices | {"overlap": 1}).status_code == 400
    page = logged_in.post(reverse("reports:new"), choices | {"overlap": 0.2}, follow=True)
    assert "Queued" in page.text
    report = newest()
    assert "more than 0.2" in figures(report)["protocol"]
    assert "Neural on Episode" in logged_in.get(reverse("reports:list")).text
    logged_in.post(reverse("reports:delete", args=[report.pk]))
    assert not Report.objects.exists()
    assert not Job.objects.filter(pk=report.job_id).exists()


def test_a_recording_without_truth_leads_to_the_upload(logged_in):
    recording = make_recording(duration=2)
    response = logged_in.get(reverse("reports:new"), {"recording": recording.pk})
    assert response.url == reverse("truth:upload", args=[recording.pk])
    with pytest.raises(ReportError, match="no ground truth"):
        create_report([recording])
