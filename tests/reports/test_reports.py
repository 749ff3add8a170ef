import csv
import io
import re
import shutil
import subprocess

import pytest
from django.urls import reverse
from django.utils.timezone import now

from aedweb.analyses.actions import cancel, delete_recording
from aedweb.detectors.models import Detector
from aedweb.jobs.models import Job
from aedweb.recordings.models import Recording
from aedweb.reports.actions import create_report
from aedweb.reports.downloads import DOWNLOADS
from aedweb.reports.models import Report, ReportError
from aedweb.truth.store import attach_file
from detection.core.events import Event, Span
from tests.support.factories import (
    TALK_SHOW,
    make_analysis,
    make_recording,
    run_jobs,
    set_thresholds,
)
from tests.support.reports import fetch, figures, newest, page_of, scored


def test_missed_absent_and_unknown_labels_are_told_apart(annotated, logged_in):
    report = scored([annotated()])
    f1 = {label: row["f1"] for label, row in figures(report)["labels"].items()}
    assert f1 == pytest.approx(
        {"speech": 1, "music": 1, "laughter": 2 / 3, "applause": 0, "wind": None}
    )
    assert report.results["detectors"][0]["not_measured"] == ["jingle"]
    page = logged_in.get(reverse("reports:report", args=[report.pk])).text
    for text in (
        "0.667",
        ">undefined<",
        "nor detected: wind",
        "knows them: jingle",
        "more than 0.5",
    ):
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
    assert "Pooled over shared labels" in page_of(logged_in, report)
    rows = csv.DictReader(io.StringIO(fetch(logged_in, report, "csv")))
    pooled = [x for x in rows if x["metric"] == "overlap" and "shared" in x["label"]]
    assert [(x["recall"], x["detector_version"]) for x in pooled] == [
        ("1.0", neural.version),
        ("0.5", svm.version),
    ]
    listing = logged_in.get(reverse("reports:list")).text
    assert "Segment F1 over speech, music and applause" in listing
    assert f"{report.results['detectors'][0]['on_shared_labels']['segment']['f1']:.3f}" in listing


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
    assert (
        "Nothing is left to score without “Episode”"
        in logged_in.post(url, {"overlap": 0.3}, follow=True).text
    )


def test_what_was_deleted_is_named_and_no_longer_offered(annotated, logged_in):
    own = Detector.objects.create_from(Detector.objects.builtin("svm").weights(), "Own")
    kept, lost = annotated(title="Kept"), annotated(title="Lost")
    for recording in (kept, lost):
        make_analysis(recording=recording, detector=own)
    report = scored([kept, lost], [Detector.objects.builtin(), own])
    waiting = create_report([kept, lost])
    own.remove()
    delete_recording(lost)
    assert "without ground truth now: “Lost”, “Own”" in page_of(logged_in, report)
    assert "Own" not in logged_in.get(reverse("reports:new"), {"recording": kept.pk}).text
    stale = {"recording": kept.pk, "detector": own.pk, f"detector {own.pk}": "Own", "overlap": 0}
    assert "unticked: “Own”" in logged_in.post(reverse("reports:new"), stale).text
    logged_in.post(reverse("reports:repeat", args=[report.pk]), {"overlap": 0.5})
    assert newest().title == "Neural on Kept"
    assert "“Lost”" in Job.objects.get(pk=waiting.job_id).error


def test_it_waits_for_words_without_holding_a_worker(annotated):
    recording = annotated(labels=["speech", "reactive_token"])
    Job.objects.filter(state="queued").delete()
    words = Job.objects.create(title="Words", lane="words", state="running", heartbeat_at=now())
    Recording.objects.update(words_job=words)
    report = create_report([recording])
    run_jobs()
    job = Job.objects.get(pk=report.job_id)
    assert (job.state, job.stage, job.lane) == ("queued", "Waiting for words", "report")
    Job.objects.filter(pk=words.pk).update(state="done")
    assert figures(newest())["labels"]["speech"]["f1"] == 1


def test_a_waiting_report_follows_an_upgrade_of_its_detector(annotated):
    report = create_report([recording := annotated()], [svm := Detector.objects.builtin("svm")])
    Detector.objects.filter(pk=svm.pk).update(sha256="0" * 64)
    Detector.objects.create_builtins()
    (detector,) = newest().results["detectors"]
    assert (detector["id"] != svm.pk, detector["version"]) == (True, svm.version)
    assert (Report.objects.get().pk, recording.analyses.count()) == (report.pk, 2)


def test_breaths_in_the_truth_neither_bury_errors_nor_crown_the_worse(annotated, logged_in):
    breaths = [f"{start}\t{start + 2.6}\tspeech\n" for start in range(0, 180, 3)]
    truth = "".join([*breaths, "50\t53\tlaughter\n"]).encode()
    whole, chopped = [Span(0, 180)], [Span(start, start + 2.6) for start in range(0, 180, 9)]
    events = [[Event(span, "speech", 0.9) for span in spans] for spans in (whole, chopped)]
    recording = annotated(truth, ["speech", "laughter"], events=events[0], duration=180)
    make_analysis(events[1], recording=recording, detector=(svm := Detector.objects.builtin("svm")))
    report = scored([recording], [Detector.objects.builtin(), svm])
    assert figures(report)["labels"]["speech"]["f1"] < figures(report, detector=1)["overall"]["f1"]
    page = page_of(logged_in, report)
    assert "Neural is best on what all of them measure (speech in 1 recording)" in page
    assert page.index("Segment-based") < page.index("Events by overlap (Petridis)")
    assert "Diarization" not in page and "frame accuracy" not in page
    url = reverse("reports:outcomes", args=[report.pk, report.parts.get().pk])
    first, *rest = logged_in.get(url).json()["systems"][0]["errors"]
    assert first == [50, 53, "laughter", "miss", False]
    assert [is_boundary for *_, is_boundary in rest] == [True] * 60
    assert "50.0,53.0,laughter,miss,0" in fetch(logged_in, report, "wrong-time").splitlines()[1]


def test_nothing_is_best_on_too_little(annotated, logged_in):
    recording, svm = annotated(), Detector.objects.builtin("svm")
    make_analysis(TALK_SHOW[:2], recording=recording, detector=svm)
    report = scored([recording], [Detector.objects.builtin(), svm])
    assert figures(report, "segment")["overall"]["f1_interval"] is None
    page = page_of(logged_in, report)
    assert "No system is shown to be best" in page and "too little to tell" in page
    assert not re.search(r"<mark>[+\d]", page)


def test_latex_and_markdown_state_the_method_and_keep_names_as_text(annotated, logged_in, tmp_path):
    name = r"[a_b] 50% & $x^2$ #1 \input{x} ~<|> «日本» Жук"
    own = Detector.objects.create_from(Detector.objects.builtin("svm").weights(), name)
    make_analysis(recording=(recording := annotated()), detector=own)
    report = scored([recording], [Detector.objects.builtin(), own])
    markdown, latex = (fetch(logged_in, report, kind) for kind in ("markdown", "latex"))
    for text in (markdown, latex):
        assert all(part in text for part in (own.version, "scored with aedweb", "one-second"))
    first_table = next(x for x in markdown.split("\n\n") if x.startswith("|")).splitlines()
    assert {len(re.findall(r"(?<!\\)\|", line)) for line in first_table} == {9}
    assert r"[a\_b] 50\% \& \$x\^{}2\$ \#1 \textbackslash{}input\{x\}" in latex
    if not shutil.which("pdflatex"):
        pytest.skip("needs pdflatex to compile the tables")
    (tmp_path / "report.tex").write_text(latex, encoding="utf-8")
    command = ["pdflatex", "-interaction=nonstopmode", "-halt-on-error", "report.tex"]
    done = subprocess.run(command, cwd=tmp_path, capture_output=True)
    assert done.returncode == 0, done.stdout[-800:]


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
    named = {(row["recording"], row["recording_id"]) for row in rows}
    assert (f"'{title}", str(report.recording_ids[0])) in named
    assert f"'{title},44.0,47.0,laughter,miss" in fetch(logged_in, report, "errors")
    html = fetch(logged_in, report, "html")
    assert "&lt;script&gt;" in html and "<script>alert" not in html


def test_the_form_makes_a_report_and_deleting_leaves_nothing(annotated, logged_in):
    recording = annotated()
    choices = {"recording": recording.pk, "detector": Detector.objects.builtin().pk}
    refused = logged_in.post(reverse("reports:new"), choices | {"overlap": 1})
    assert (refused.status_code, list(refused.context["form"].errors)) == (400, ["overlap"])
    page = logged_in.post(reverse("reports:new"), choices | {"overlap": 0.2}, follow=True)
    assert "Queued" in page.text
    progress = reverse("reports:progress", args=[Report.objects.get().job_id])
    assert progress in page.text and "Queued" in logged_in.get(progress).text
    report = newest()
    assert logged_in.get(progress)["HX-Refresh"] == "true"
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
