import hashlib
import io
import json
import zipfile
from dataclasses import astuple

import pytest
from django.core.files.base import ContentFile
from django.urls import reverse

from aedweb.api.models import issue_token
from aedweb.detectors.models import Detector
from aedweb.recordings.models import Show
from aedweb.reports import systems
from aedweb.reports.actions import create_report
from aedweb.reports.downloads import DOWNLOADS
from aedweb.reports.models import SystemFile, UploadedSystem
from aedweb.reports.summary import verdict
from aedweb.truth.models import ShowMapping
from detection.annotations.mapping import mapping_to_json
from detection.annotations.vocabulary import Meaning
from detection.core.errors import DetectionError
from tests.support.factories import make_recording, run_jobs
from tests.support.reports import fetch, figures, newest, page_of, scored

SCORED = b"onset,offset,label,score\n20,23,Laugh,0.9\n30,33,Laugh,0.6\n44,47,Laugh,0.3\n"


def upload(files, name="Mine", **options):
    return systems.upload_system(name, [ContentFile(y, x) for x, y in files.items()], **options)


def zipped(files):
    with zipfile.ZipFile(buffer := io.BytesIO(), "w", zipfile.ZIP_DEFLATED) as archive:
        for name, content in files.items():
            archive.writestr(name, content)
    return buffer.getvalue()


def test_a_recording_without_output_is_named_and_one_without_events_is_missed(annotated, logged_in):
    recordings = [annotated(title=title) for title in ("Ep 1", "Ep 2", "Ep 3")]
    files = {"out/ep_1.csv": SCORED, "out/Ep 2.wav.txt": b"", "out/other.csv": SCORED}
    system = upload({"run.zip": zipped(files)})
    assert "“other”" in system.warnings[0]
    with pytest.raises(DetectionError, match="no output for 1 of 3 recordings: “Ep 3”"):
        create_report(recordings, [system])
    missed = scored(recordings, [system], missing="miss")
    assert figures(missed)["overall"]["recall"] == 2 / 6
    assert "“Ep 3”, so its truth counts as missed" in missed.results["warnings"][0]
    report = scored(recordings, [Detector.objects.builtin(), system], missing="skip")
    mine = report.results["detectors"][1]
    assert (mine["without_output"], mine["version"]) == (["Ep 3"], system.version)
    assert figures(report, detector=1)["overall"]["recall"] == 2 / 4
    assert figures(report)["labels"]["laughter"]["truth"] == 6
    assert "speech" in mine["not_measured"]
    assert [curve["label"] for curve in mine["curves"]] == ["laughter"]
    assert report.results["comparison"]["recordings"] == 2
    systems.delete_system(system)
    assert "no output for “Ep 3”" in page_of(logged_in, report)
    assert all("Mine" in fetch(logged_in, report, kind) for kind in DOWNLOADS)


def test_without_scores_there_is_no_curve_and_stated_labels_are_measured(annotated):
    recording = annotated(title="One")
    table = b"filename\tonset\toffset\tevent_label\nOne.wav\t20\t23\tlaughter\n"
    report = scored([recording], [upload({"all.tsv": table}, labels="Music")])
    assert {x: row["recall"] for x, row in figures(report)["labels"].items()} == {
        "music": 0,
        "laughter": 0.5,
    }
    assert report.results["detectors"][0]["curves"] == []
    assert figures(report, "threshold_free") is None


def test_the_same_upload_is_one_system_and_other_events_are_another_version(annotated):
    annotated(title="One")
    first, again, other = (upload({"one.csv": x}) for x in (SCORED, SCORED, SCORED[:-16]))
    assert first == again
    assert other.versioned_name != first.versioned_name
    assert not Detector.objects.filter(name="Mine").exists()


def test_of_namesakes_the_one_with_truth_is_meant(annotated):
    make_recording("One", duration=1)
    meant = annotated(title="One")
    assert upload({"one.csv": SCORED}).outputs.get().recording == meant
    annotated(title="One")
    with pytest.raises(DetectionError, match="Several recordings have this name: “one”"):
        upload({"one.csv": SCORED})


@pytest.mark.parametrize(
    ("files", "cause"),
    [
        ({"two.csv": SCORED}, "No recording has this file name or title: “two”"),
        ({"one.csv": SCORED, "ONE.txt": SCORED}, "stands for both"),
        ({"one.tsv": b"0\t2\tdog\n9\t3\tdog\n"}, "one.tsv: Line 2"),
        ({"one.tsv": b""}, "no events"),
        ({"run.zip": zipped({"one.csv": SCORED})[:-9]}, "damaged"),
        ({"run.zip": zipped({"one.wav": b"RIFF"})}, "no annotation file"),
        ({"run.zip": zipped({"one.csv": SCORED, "more.zip": zipped({})})}, "no archive inside"),
        ({"run.zip": zipped({"one.csv": SCORED, "two.txt": b"\0\1\2"})}, "two.txt: "),
        ({"run.zip": zipped({"one.csv": SCORED, "two.json": b'{"events": ['})}, "two.json: "),
        ({"run.zip": zipped({"one.csv": SCORED, "two.out": b"0 2 a\n9 x a\n"})}, "two.out: "),
        ({"run.zip": zipped({"two.csv": SCORED, "one.json": b'{"error": 1}'})}, "one.json: "),
    ],
)
def test_a_refusal_names_its_cause_and_leaves_nothing(annotated, files, cause):
    annotated(title="One")
    with pytest.raises(DetectionError, match=cause):
        upload(files)
    assert not UploadedSystem.objects.exists()


def test_files_that_are_no_annotations_are_passed_over_and_named(annotated):
    annotated(title="One")
    others = {"README.txt": b"Run 3 of 2024.", "LICENSE": b"MIT", "config.json": b'{"lr": 1}'}
    hidden = {"one.log": b"0 1 loaded", "one.png": b"\x89PNG", "__MACOSX/._one.csv": b"\0\5"}
    system = upload({"run.zip": zipped({"one.csv": SCORED} | others | hidden)})
    assert len(system.outputs.get().events) == 3
    (warning,) = system.warnings
    assert all(name in warning for name in others)


def test_a_job_stores_what_was_written_under_the_hash_of_its_rows(annotated, monkeypatch):
    monkeypatch.setattr(systems, "MOST_READ_AT_ONCE", 10)
    monkeypatch.setattr(systems, "_PIECE", 9000)
    recordings = [annotated(title=title) for title in ("One", "Two")]
    rows = [[x / 100, x / 100 + 1, "Station ID", 1.0, "", ""] for x in range(2001)]
    rows.append([30.0, 31.0, "speech", 0.5, "Ann", "female"])
    table = "start,end,label,score,speaker,gender\n"
    table += "\n".join(",".join(map(str, row)) for row in reversed(rows))
    system = upload({"one.csv": table.encode(), "two.csv": b""})
    run_jobs()
    system.refresh_from_db()
    events = system.outputs.get(recording=recordings[0]).events
    assert [[*astuple(x.span), *astuple(x)[1:]] for x in events] == rows
    whole = [["speech", "Station ID"], [[recordings[0].pk, rows], [recordings[1].pk, []]]]
    assert system.sha256 == hashlib.sha256(json.dumps(whole).encode()).hexdigest()


def test_a_zip_that_unpacks_past_the_limit_is_refused(db):
    with pytest.raises(DetectionError, match="100 MB"):
        upload({"run.zip": zipped({"one.csv": bytes(101 * 2**20)})})


def test_a_large_upload_is_read_by_a_job_that_its_report_awaits(annotated, monkeypatch):
    monkeypatch.setattr(systems, "MOST_READ_AT_ONCE", 10)
    recording = annotated(title="One")
    good, bad = upload({"one.csv": SCORED}), upload({"two.csv": SCORED}, "Bad")
    assert good.state == "queued"
    failing = create_report([recording], [bad])
    partial = create_report([recording, annotated(title="Three")], [good])
    assert figures(scored([recording], [good]))["overall"]["recall"] == 1
    failing.job.refresh_from_db()
    assert "“Bad” could not be read. No recording has" in failing.job.error
    partial.job.refresh_from_db()
    assert "no output for 1 of 2 recordings: “Three”" in partial.job.error
    assert not SystemFile.objects.exists()


def test_the_api_uploads_scores_and_deletes(annotated, client, user):
    ids = [annotated(title=title).pk for title in ("One", "Two")]
    client.defaults["HTTP_AUTHORIZATION"] = f"Bearer {issue_token(user)}"
    files = [ContentFile(SCORED, name) for name in ("one.csv", "two.csv")]
    system = client.post("/api/systems", {"name": "Mine", "file": files}).json()
    assert (system["state"], system["recordings"], system["has_scores"]) == ("done", 2, True)
    wanted = {"recordings": ids, "detectors": ["neural"], "systems": [system["id"]]}
    assert client.post("/api/reports", wanted, "application/json").status_code == 201
    detectors = client.get(f"/api/reports/{newest().pk}").json()["detectors"]
    assert [(x["name"], x["engine"]) for x in detectors] == [
        ("Neural", "neural"),
        ("Mine", "uploaded"),
    ]
    url, mapping = f"/api/systems/{system['id']}/labels", {"labels": {"laughter": "Claps"}}
    assert client.patch(url, mapping, "application/json").json() == {"laughter": ["applause"]}
    for labels, cause in (({"dog": "cat"}, "has no label"), ({"laughter": ""}, "without any")):
        assert cause in client.patch(url, {"labels": labels}, "application/json").text
    assert client.get("/api/systems").json()["items"] == [system]
    assert client.delete(f"/api/systems/{system['id']}").status_code == 204
    assert "no uploaded system" in client.post("/api/reports", wanted, "application/json").text


def test_its_labels_are_mapped_by_spelling_by_its_show_and_by_hand(annotated, logged_in):
    show = Show.objects.create(name="Show")
    ShowMapping.objects.create(show=show, mapping=mapping_to_json({"Bed": Meaning(("music",))}))
    truth = b"0\t8\tmusic\n10\t12\tStation ID\n20\t23\tAdvert\n"
    recording = annotated(truth, None, title="One", show=show)
    system = upload({"one.tsv": b"0\t8\tbed\n10\t12\tstation_id\n20\t23\tspot\n"})

    def f1s(report):
        return {label: row["f1"] for label, row in figures(report)["labels"].items()}

    assert f1s(scored([recording], [system])) == {"music": 1, "Station ID": 1}
    url = reverse("reports:system_labels", args=[system.pk])
    form = logged_in.get(url).context["form"]
    answers = {field.name: field.initial for field in form}
    assert logged_in.post(url, answers | {"meaning_1": "keep:'Advert'"}).status_code == 302
    report = scored([recording], [system])
    assert f1s(report) == {"music": 1, "Station ID": 1, "Advert": 1}
    assert "“bed” as music and “spot” as Advert" in report.results["warnings"][0]


def test_equal_systems_tie(annotated):
    recording = annotated(title="One")
    report = scored([recording], [upload({"one.csv": SCORED}, name) for name in "AB"])
    assert verdict(report.snapshot).endswith("A and B have the same F1.")
