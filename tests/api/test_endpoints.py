import io
import re
import wave

import pytest
from django.core.files.uploadedfile import SimpleUploadedFile

from aedweb.analyses.models import Person
from aedweb.analyses.rebuild import changing
from aedweb.detectors.models import Detector
from aedweb.jobs.models import Job
from aedweb.recordings.models import Recording
from detection.core.events import Event, Span
from detection.exports.formats import EXPORTS
from tests.support.audio import tones, write_wav
from tests.support.factories import make_analysis, run_jobs


@pytest.fixture
def done(db):
    return f"/api/recordings/{make_analysis().recording_id}"


def upload(api, path, **fields):
    with path.open("rb") as file:
        return api.post("/api/recordings", {"file": file, **fields})


def post_truth(api, url, content, **fields):
    return api.post(f"{url}/ground-truth", {"file": SimpleUploadedFile("t.tsv", content), **fields})


def test_an_upload_goes_from_queued_to_done(api, transactional_db, tmp_path):
    path = write_wav(tmp_path / "One.wav", tones(4, 1))
    created = upload(api, path, show="News", detector="svm")
    url = f"/api/recordings/{created.json()['id']}"
    assert created.status_code == 201
    assert created.json().items() >= {"title": "One", "show": "News", "state": "queued"}.items()
    assert api.get(f"{url}/events").status_code == 409
    assert api.post(f"{url}/cancel").json()["state"] == "cancelled"
    assert api.post(f"{url}/retry").json()["state"] == "queued"
    run_jobs()
    assert api.get(url).json().items() >= {"state": "done", "duration": 4}.items()
    assert api.get(f"{url}/events").status_code == 200

    again = upload(api, path)
    assert (again.status_code, again.json()["id"]) == (200, created.json()["id"])
    assert api.get("/api/recordings?show=News").json()["count"] == 1
    assert api.get("/api/recordings?show=Sport").json()["count"] == 0
    assert api.post(f"{url}/analyse?detector=bic").json()["state"] == "queued"
    assert api.delete(url).status_code == 204
    assert not Recording.objects.exists()


def test_refusals_are_json_and_name_the_cause(api, done, tmp_path):
    (tmp_path / "a.mp3").write_text("Show notes")
    for response, status, cause in [
        (upload(api, tmp_path / "a.mp3"), 400, "text"),
        (upload(api, tmp_path / "a.mp3", detector="magic"), 400, "no detector"),
        (api.post("/api/recordings"), 422, "file"),
        (api.get(f"/api/recordings/{10**30}"), 404, "nothing here"),
        (api.get("/api/nowhere"), 404, "nothing here"),
        (api.put(done), 405, "GET"),
        (api.get(f"{done}/events?limit=0"), 422, "limit"),
        (api.get(f"{done}/exports/doc"), 422, "textgrid"),
        (api.get(f"{done}/clip?start=5&end=4"), 400, "end after"),
        (api.get(f"{done}/clip?start=500&end=504"), 400, "no audio"),
        (api.get(f"{done}/ground-truth"), 404, "no ground truth"),
        (post_truth(api, done, b"0\t5\tmusic\n9\t7\tmusic\n"), 400, "2"),
        (api.post("/api/reports", "{", content_type="application/json"), 400, "parse"),
    ]:
        assert (response.status_code, cause in response.json()["error"]) == (status, True), cause


def test_pages_lead_through_all_events(api, done):
    url, labels = f"{done}/events?limit=4", []
    while url:
        page = api.get(url).json()
        url, labels = page["next"], labels + [event["label"] for event in page["items"]]
    assert labels == ["music", "speech", "laughter", "speech", "applause", "speech"]
    assert api.get(f"{done}/events?label=speech").json()["count"] == 3


def test_results_carry_peoples_edits(api, db):
    talk = Event(Span(1, 15), "speech", 0.9, "S1", "female")
    recording = make_analysis([talk, Event(Span(15, 18), "laughter", 0.8)]).recording
    with changing(recording):
        recording.speakers.update(person=Person.objects.create(name="Host"), pinned=True)
    url = f"/api/recordings/{recording.pk}"
    assert api.get(f"{url}/events").json()["items"][0]["speaker"] == "Host"
    (spot,) = api.get(f"{url}/hot-spots").json()["items"]
    assert (spot["reaction_start"], spot["end"], spot["speaker"]) == (15, 18, "Host")
    assert spot["reactions"][0]["label"] == "laughter"


def test_exports_and_clips_download(api, done):
    assert {api.get(f"{done}/exports/{key}").status_code for key in EXPORTS} == {200}
    assert b"laughter" in api.get(f"{done}/exports/audacity").getvalue()
    with wave.open(io.BytesIO(api.get(f"{done}/clip?start=2&end=5&format=wav").getvalue())) as clip:
        assert clip.getnframes() == 3 * clip.getframerate()
    assert api.post(f"{done}/transcribe").status_code == 202
    assert api.get(done).json()["words_state"] == "queued"


def test_ground_truth_accumulates_and_is_cut_only_with_a_warning(api, db):
    id = Recording.objects.create(size=1, duration=3600).pk
    url, talk = f"/api/recordings/{id}", b"2\t600\tspeech\n"
    cut = post_truth(api, url, talk).json()
    assert cut["spans"] == [{"start": 0, "end": 600}]
    assert "rows only from 0:00 to 10:00" in cut["warnings"][0]
    assert post_truth(api, url, talk, start=0).json()["spans"] == [{"start": 0, "end": 3600}]
    post_truth(api, url, talk, end=700, replace=True)
    fields = {"start": 900, "end": 9000, "unit": "ms", "labels": "Laugh, jingle"}
    both = post_truth(api, url, b"950000\t952000\tLaugh\n", **fields).json()
    assert both["stretches"] == [
        {"start": 0, "end": 700, "labels": ["speech"]},
        {"start": 900, "end": 3600, "labels": ["laughter", "jingle"]},
    ]
    assert (both["event_count"], both["warnings"]) == (
        2,
        ["The covered time is cut to the recording's end, 1:00:00."],
    )
    assert post_truth(api, url, talk, start=4000).status_code == 400
    assert post_truth(api, url, talk).json()["labels"] == ["speech"]


def test_ground_truth_leads_to_a_report(api, transactional_db):
    id = make_analysis().recording_id
    url = f"/api/recordings/{id}"
    truth = post_truth(api, url, b"20\t23\tLaugh\n", labels="laughter, music", end=50).json()
    assert (truth["labels"], truth["spans"]) == (["laughter", "music"], [{"start": 0, "end": 50}])
    assert api.get(f"{url}/ground-truth/events").json()["items"][0]["label"] == "laughter"

    made = api.post("/api/reports", {"recordings": [id]}, content_type="application/json")
    report = f"/api/reports/{made.json()['id']}"
    assert (made.status_code, api.get(f"{report}/downloads/csv").status_code) == (201, 409)
    run_jobs()
    segment = api.get(report).json()["detectors"][0]["figures"]["segment"]["labels"]
    assert (segment["laughter"]["f1"], segment["music"]["precision"]) == (1, 0)
    assert b"laughter" in api.get(f"{report}/downloads/csv").getvalue()
    assert [row["state"] for row in api.get("/api/reports").json()["items"]] == ["done"]
    assert api.delete(report).status_code == 204

    assert api.delete(f"{url}/ground-truth?version=1").status_code == 409
    assert api.delete(f"{url}/ground-truth?version={truth['version']}").status_code == 204


JSON = "application/json"
URLENCODED = "application/x-www-form-urlencoded"


@pytest.mark.parametrize(
    "request_",
    [
        {"data": {"detector": "svm"}},
        {"data": {"detector": "svm"}, "content_type": JSON},
        {"data": "detector=svm", "content_type": URLENCODED},
        {"query_params": {"detector": "svm"}},
    ],
)
def test_a_detector_is_taken_from_wherever_it_is_sent(api, done, request_):
    answer = api.post(f"{done}/analyse", **request_).json()
    svm = Detector.objects.builtin("svm")
    assert (answer["detector"], answer["detector_version"]) == (svm.pk, svm.sha256)


def test_no_operation_ignores_a_field(api, db):
    for path, operations in api.get("/api/openapi.json").json()["paths"].items():
        url = re.sub(r"{\w+}", "1", path)
        for method in operations:
            for answer in (
                api.generic(method, f"{url}?colour=red"),
                api.generic(method, url, '{"colour": "red"}', JSON),
                api.generic(method, url, "colour=red", URLENCODED),
            ):
                assert answer.status_code in {400, 422}, (method, url)
                assert re.search("colour|body", answer.json()["error"]), (method, url)


def test_misplaced_and_repeated_fields_are_refused(api, done, tmp_path):
    path = write_wav(tmp_path / "One.wav", tones(1, 1))
    for response, cause in [
        (api.post("/api/recordings?show=News", {"file": path.open("rb")}), "in the form"),
        (api.post("/api/recordings", {"file": "One.wav"}), "as a file"),
        (api.post("/api/recordings", {"file": [path.open("rb"), path.open("rb")]}), "exactly one"),
        (api.get(f"{done}/events?label=music&label=speech"), "exactly one"),
        (api.post(f"{done}/analyse?detector=svm", {"detector": "bic"}), "exactly one"),
        (upload(api, path, title="x" * 256), "255"),
        (upload(api, path, show="x" * 201), "200"),
    ]:
        assert (response.status_code, cause in response.json()["error"]) == (422, True), cause
    assert upload(api, path, title="x" * 255).json()["title"] == "x" * 255


def test_failed_words_have_an_error(api, done):
    api.post(f"{done}/transcribe")
    Job.objects.filter(state="queued").update(state="failed", error="No model.")
    assert api.get(done).json().items() >= {"words_state": "failed", "error": "No model."}.items()


def test_a_date_is_found_sent_changed_and_cleared(api, db, tmp_path):
    path = write_wav(tmp_path / "News 20240108.wav", tones(1, 1))
    created = upload(api, path).json()
    url = f"/api/recordings/{created['id']}"
    assert created["date"] == "2024-01-08"
    again = upload(api, path, date="2020-01-01", show="New").json()
    assert (again["date"], "keeps its show, date" in again["warnings"][0]) == ("2024-01-08", True)
    changed = api.patch(url, {"date": "2023-02-03", "show": "News"}, content_type=JSON).json()
    assert (changed["date"], changed["show"], changed["title"]) == ("2023-02-03", "News", path.stem)
    assert api.patch(url, {"date": None}, content_type=JSON).json()["show"] == "News"
    assert api.get(url).json()["date"] is None
    assert api.patch(url, {"date": 0}, content_type=JSON).status_code == 422
    other = write_wav(tmp_path / "20240109.wav", tones(1, 2))
    assert upload(api, other, date="2020-01-01").json()["date"] == "2020-01-01"
