import pytest
from django.core.files.uploadedfile import SimpleUploadedFile
from django.urls import reverse

from aedweb.accounts.views import Role, set_role
from aedweb.analyses.status import status_of
from aedweb.detectors.models import Detector, set_show_default
from aedweb.jobs.models import Job, State
from aedweb.library.listing import PAGE_SIZE
from aedweb.recordings.models import Recording, Show
from tests.support.audio import tones, write_wav
from tests.support.factories import make_analysis, make_recording, set_thresholds

pytestmark = pytest.mark.django_db
JSON = {"Accept": "application/json"}


@pytest.fixture
def upload(logged_in, tmp_path):
    def send(name="talk.wav", content=None, seed=0, **fields):
        if content is None:
            content = write_wav(tmp_path / "a.wav", tones(1, seed)).read_bytes()
        form = {"file": SimpleUploadedFile(name, content), **fields}
        return logged_in.post(reverse("library:upload"), form, headers=JSON)

    return send


def act(client, view, recording, **fields):
    return client.post(reverse(f"library:{view}", args=[recording.pk]), fields, headers=JSON)


def titles(client, **query):
    return [recording.title for recording in client.get("/", query).context["page"]]


def test_the_same_file_is_recognised_under_another_name(upload):
    first, second = upload("Épisode 1.WAV").json(), upload("copy.wav").json()
    assert first["created"]
    assert second == first | {"created": False}
    assert first["title"] == "Épisode 1"
    assert Job.objects.count() == 1


@pytest.mark.parametrize(
    ("content", "cause"), [(b"", "empty"), (b"#EXTM3U\nother.mp3\n", "playlist")]
)
def test_a_bad_file_is_refused_with_its_cause_and_leaves_nothing(upload, settings, content, cause):
    before = set(settings.MEDIA_ROOT.rglob("*"))
    refusal = upload("talk.mp3", content, show="New")
    assert refusal.status_code == 400
    assert cause in refusal.json()["error"]
    assert not Recording.objects.exists()
    assert not Show.objects.exists()
    assert set(settings.MEDIA_ROOT.rglob("*")) == before


def test_an_upload_takes_the_chosen_detector_or_else_the_shows(upload):
    svm, bic = Detector.objects.builtin("svm"), Detector.objects.builtin("bic")
    set_show_default(show := Show.objects.create(name="Évening News"), svm)
    upload(seed=1)
    upload(seed=2, show=" évening news ")
    upload(seed=3, show="Évening News", detector=bic.pk)
    chosen = [
        (row.show, status_of(row).pending.detector) for row in Recording.objects.order_by("pk")
    ]
    assert chosen == [(None, Detector.objects.builtin()), (show, svm), (show, bic)]


def test_cancel_and_retry(upload, logged_in):
    upload()
    recording = Recording.objects.get()
    act(logged_in, "cancel", recording)
    assert status_of(recording).state == State.CANCELLED
    assert (titles(logged_in, state="stopped"), titles(logged_in, state="active")) == (["talk"], [])
    act(logged_in, "retry", recording)
    assert status_of(recording).state == State.QUEUED


def test_a_rename_does_not_overwrite_another_persons(logged_in):
    recording = make_recording("Old", duration=1)
    assert act(logged_in, "rename", recording, title="Hers", old_title="Old").status_code == 200
    refusal = act(logged_in, "rename", recording, title="His", old_title="Old")
    assert (refusal.status_code, "Hers" in refusal.json()["error"]) == (409, True)
    act(logged_in, "rename", recording, title="Old", old_title="Old", show="News")
    recording.refresh_from_db()
    assert (recording.title, recording.show.name) == ("Hers", "News")


def test_a_date_is_typed_and_cleared(logged_in):
    recording = make_recording("Old", duration=1)
    same = {"title": "Old", "old_title": "Old"}
    act(logged_in, "rename", recording, aired="2024-01-08 13:00:07", **same)
    shown = "8 Jan 2024, 13:00"
    assert f'data-aired="{shown}"' in logged_in.get("/").text
    refusal = act(logged_in, "rename", recording, aired="1/8/24", old_aired=shown, **same)
    assert refusal.status_code == 400
    act(logged_in, "rename", recording, aired=shown, old_aired=shown, show="News", **same)
    assert Recording.objects.get().aired == "2024-01-08T13:00:07"
    act(logged_in, "rename", recording, old_aired=shown, **same)
    assert Recording.objects.get().aired is None


def test_long_texts_are_edited_by_one_person_at_a_time(logged_in):
    def save(**fields):
        return act(logged_in, "rename", recording, title="A", old_title="A", **fields).status_code

    recording, text = make_recording("A", duration=1), "Tape 1\r\n\r\n" + "word " * 900 + "end"
    assert save(description=text, identifier="WX-0042") == 200
    assert save(description="His") == 409
    assert save(description=f"{text}\r\nMore", old_description=text) == 200
    assert save(rights="x" * 20_001) == 400
    assert Recording.objects.get().description == text.replace("\r", "") + "\nMore"
    assert titles(logged_in, q="wx-0042") == ["A"]


def test_search_ignores_case_and_takes_signs_as_text(logged_in):
    make_recording("Études (100%)", duration=1)
    make_recording("Weather", duration=1, show=Show.objects.create(name="News"))
    assert titles(logged_in, q="(100% étu") == ["Études (100%)"]
    assert titles(logged_in, q="news\0") == ["Weather"]
    assert titles(logged_in, q=".*") == []
    assert len(titles(logged_in, show="9" * 30, page="x", state="?")) == 2


def test_pages_cost_the_same_however_many_rows(logged_in, django_assert_max_num_queries):
    for number in range(PAGE_SIZE + 1):
        make_analysis(title=str(number), duration=0.2, events=())
    with django_assert_max_num_queries(14):
        assert len(titles(logged_in)) == PAGE_SIZE
    assert titles(logged_in, page=2) == ["0"]


def test_a_row_that_was_shown_before_follows_every_change(logged_in, user):
    analysis = make_analysis(title="Before")
    assert "2 hot spots" in logged_in.get("/").text
    Recording.objects.update(title="After")
    assert ">After<" in logged_in.get("/").text
    set_thresholds(analysis, {"applause": 0.8})
    assert "1 hot spot<" in logged_in.get("/").text
    Job.objects.filter(pk=analysis.recording.words_job_id).update(
        state=State.FAILED, error="No model."
    )
    assert "No words: No model." in logged_in.get("/").text
    set_role(user, Role.READ_ONLY)
    assert "Retry" not in logged_in.get("/").text


def test_playback_answers_ranges(logged_in):
    recording = make_recording(duration=5)
    url, content = reverse("recordings:original", args=[recording.pk]), recording.original.read()
    for wanted, expected in [("100-199", content[100:200]), ("-50", content[-50:])]:
        response = logged_in.get(url, headers={"Range": f"bytes={wanted}"})
        assert (response.status_code, response.getvalue()) == (206, expected)
    assert logged_in.get(url, headers={"Range": "bytes=99999999-"}).status_code == 416
    whole = logged_in.get(url)
    assert (whole["Accept-Ranges"], whole.getvalue()) == ("bytes", content)


def test_peaks_cover_the_span_asked_for(logged_in):
    url = reverse("recordings:peaks", args=[make_recording(duration=5).pk])
    outline = logged_in.get(url, {"start": 1, "end": 3, "points": 20}).json()
    assert (outline["start"], outline["step"], len(outline["heights"])) == (1, 0.1, 20)
    assert logged_in.get(url, {"start": 9, "end": 2}).json()["heights"] == []
    assert logged_in.get(url, {"start": "nan"}).status_code == 400
