import zipfile
from io import BytesIO

import av
import pytest
from django.urls import reverse
from django.utils.html import escape
from PIL import Image

from aedweb.analyses.actions import delete_recording
from aedweb.analyses.rebuild import changing, rebuild
from aedweb.api.models import issue_token
from aedweb.clips.models import ShowStyle, Video, set_artwork
from aedweb.clips.videos import clip_of
from aedweb.episodes.episode import Episode
from aedweb.jobs.models import Job, State
from aedweb.recordings.models import Show
from detection.core.events import Event, Span
from detection.video import render
from tests.support.episodes import Editor, make_conversation, said
from tests.support.factories import run_jobs
from tests.support.web import settings_of

pytestmark = pytest.mark.django_db(transaction=True)

JOKE = (Event(Span(0, 2), "speech", 0.95, "S1"), Event(Span(2, 4), "laughter", 0.9))


def png(colour):
    Image.new("RGB", (40, 40), colour).save(output := BytesIO(), "PNG")
    return output.getvalue()


@pytest.fixture
def editor(logged_in):
    """Its only hot spot lasts half a second, since encoding is slow."""
    editor = Editor(logged_in, make_conversation(show=Show.objects.create(name="Boats")))
    editor.change("trim-hot-spot", key=editor.spots[0]["key"], start=16, end=16.5)
    editor.change("delete-event", old_start=20, old_label="laughter")
    editor.change("delete-event", old_start=40, old_label="applause")
    return editor


@pytest.fixture
def api(client, user):
    headers = {"Authorization": f"Bearer {issue_token(user)}"}

    def send(method, path, **fields):
        return client.generic(method, f"/api/{path}", headers=headers, query_params=fields)

    return send


def ask(editor, **framing):
    url = reverse("clips:spot", args=[editor.recording.pk, editor.spots[0]["key"]])
    response = editor.post(url, **{"shape": "square"} | framing)
    assert response.status_code == 200, response.json()
    return Video.objects.first()


def state(api, video):
    return api("GET", f"videos/{video.pk}").json()["state"]


def test_a_video_is_rendered_once_by_a_job_and_kept_until_its_clip_changes(editor, api):
    video = ask(editor)
    assert (ask(editor), state(api, video)) == (video, "queued")
    assert api("GET", f"videos/{video.pk}/file").status_code == 409
    run_jobs()
    with av.open(BytesIO(api("GET", f"videos/{video.pk}/file").getvalue())) as clip:
        assert (clip.streams.video[0].height, clip.metadata["album"]) == (1080, "Boats")
    editor.mark(0, starred=True)
    assert (ask(editor).job, state(api, video)) == (video.job, "done")
    changes = [
        lambda: editor.mark(0, title="The boat"),
        lambda: editor.change("trim-hot-spot", key=editor.spots[0]["key"], start=16, end=16.6),
        lambda: set_artwork(editor.recording.show, png("red")),
        lambda: editor.change("name-speaker", speaker="Speaker 2", name="Ben"),
        lambda: editor.recording.sentences.filter(start=16).update(words=[[16, 16.4, " He"]]),
        lambda: video.path.write_bytes(b"cut short"),
    ]
    for change in changes:
        change()
        assert state(api, video) == "outdated"
        assert editor.client.get(reverse("clips:file", args=[video.pk])).status_code == 409
        assert ask(editor) == video
        run_jobs()
        assert state(api, video) == "done"


@pytest.mark.parametrize("action", ["cancel", "delete", "retitle", "delete the episode"])
def test_what_happens_during_a_render_is_heeded(editor, api, monkeypatch, action):
    editor.mark(0, title="Old")
    video, write, titles = ask(editor), render.write_video, []

    def interrupted(clip, *arguments, **options):
        titles.append(clip.excerpt.title)
        if action == "retitle":
            editor.mark(0, title="New")
        elif action == "delete the episode":
            delete_recording(editor.recording)
        else:
            editor.post(reverse(f"clips:{action}", args=[video.pk]))
        return write(clip, *arguments, **options)

    monkeypatch.setattr(render, "write_video", interrupted)
    path = video.path
    run_jobs()
    assert not Job.objects.filter(state=State.FAILED).exists()
    assert path.exists() == (action == "retitle")
    assert titles == (["Old", "New"] if action == "retitle" else ["Old"])
    if action == "cancel":
        assert state(api, video) == "cancelled"


def test_a_video_keeps_its_cuts_when_its_hot_spot_is_gone(editor, api):
    recording = editor.recording
    with changing(recording):
        clip = recording.clips.create(parts=[[1.0, 1.2], [50.0, 50.2]])
    (asked,) = api("POST", f"recordings/{recording.pk}/videos", hot_spot=clip.card.pk).json()
    with changing(recording):
        recording.clips.filter(pk=clip.pk).update(parts=[[1.0, 1.2], [50.0, 50.3]])
    run_jobs()
    assert api("DELETE", f"clips/{clip.card.pk}").status_code == 204
    video = Video.objects.get(pk=asked["id"])
    assert (video.hot_spot, state(api, video)) == (None, "done")
    video.path.unlink()
    editor.post(reverse("clips:again", args=[video.pk]))
    assert (Video.objects.get().parts, state(api, video)) == (
        (Span(1, 1.2), Span(50, 50.3)),
        "queued",
    )


def test_a_file_of_release_0_2_serves_until_it_is_asked_for_again(editor, api):
    video = ask(editor)
    run_jobs()
    video.path.write_bytes(b"old")
    Video.objects.update(digest=Video.objects.get().digest[:64], size=3)
    tile, file = reverse("clips:tile", args=[video.pk]), f"videos/{video.pk}/file"
    assert all(text in editor.client.get(tile).text for text in ("MP4", "Render again"))
    assert state(api, ask(editor)) == "queued"
    editor.post(reverse("clips:cancel", args=[video.pk]))
    assert api("GET", file).getvalue() == b"old"
    job = ask(editor).job
    run_jobs()
    assert b"moov" in api("GET", file).getvalue()
    assert ask(editor).job == job and "Render again" not in editor.client.get(tile).text


def test_a_file_of_release_0_2_says_why_it_could_not_be_rendered_again(editor, api):
    video = ask(editor)
    video.path.write_bytes(b"old")
    digest = clip_of(Episode.of(editor.recording), video).digest[:64]
    Video.objects.update(digest=digest, size=3)
    editor.recording.original_path().unlink()
    run_jobs()
    tile = editor.client.get(reverse("clips:tile", args=[video.pk])).text
    assert "could not be rendered again" in tile and escape(Video.objects.get().job.error) in tile
    assert api("GET", f"videos/{video.pk}/file").getvalue() == b"old"


@pytest.mark.parametrize("name", ["storyboard", "still"])
def test_a_preview_needs_the_original_but_stores_no_video(editor, name):
    url = reverse(f"clips:{name}", args=[editor.recording.pk, editor.spots[0]["key"]])
    assert editor.client.get(url, {"shape": "square"}).status_code == 200
    assert not Video.objects.exists()
    editor.recording.original_path().unlink()
    assert editor.client.get(url, {"shape": "square"}).status_code == 400


def test_the_oldest_files_make_room(editor, api, settings):
    first = ask(editor)
    run_jobs()
    settings.VIDEO_BYTES = first.path.stat().st_size + 1
    second = ask(editor, shape="wide")
    run_jobs()
    assert (state(api, first), state(api, second)) == ("outdated", "done")
    assert not first.path.exists()


def test_a_render_waits_for_the_words_or_says_that_it_has_none(logged_in, api):
    recording = make_conversation(JOKE, words=())
    (video,) = api("POST", f"recordings/{recording.pk}/videos", start=0, end=1.2).json()
    words = Job.objects.filter(name="transcribe")
    assert words.update(state=State.RUNNING)
    run_jobs()
    waiting = Job.objects.filter(name="render_video", stage="Waiting for the words")
    assert waiting.update(not_before=None)
    words.update(state=State.FAILED)
    run_jobs()
    assert "no captions" in api("GET", f"videos/{video['id']}").json()["warnings"][0]


def test_the_api_gives_the_best_clips_with_their_subtitles(editor, api):
    recording = f"recordings/{editor.recording.pk}"
    editor.recording.hot_spots.filter(pk=editor.spots[0]["key"]).update(score=1, draft_title="Sunk")
    assert api("GET", f"{recording}/clips.zip", top=1, format="mp4").status_code == 409
    (video,) = api("POST", f"{recording}/videos", top=1, shape="square").json()
    assert (video["start"], video["hot_spot"]) == (16, editor.spots[0]["key"])
    run_jobs()
    assert [x["progress"] for x in api("GET", f"{recording}/videos").json()["items"]] == [1]
    for format in "mp4", "mp3":
        answer = api("GET", f"{recording}/clips.zip", top=1, format=format)
        archive = zipfile.ZipFile(BytesIO(answer.getvalue()))
        assert archive.namelist() == [f"01 Sunk.{x}" for x in (format, "srt", "txt")]
        assert archive.read("01 Sunk.srt").endswith(b": It\n")
    assert api("DELETE", f"videos/{video['id']}").status_code == 204
    assert not list(editor.recording.original_path().parent.glob("*.mp4"))


@pytest.mark.parametrize(
    ("fields", "status"),
    [
        ({"start": 5}, 422),
        ({"top": 1, "start": 1, "end": 2}, 422),
        ({"top": 1, "title": "Lost"}, 422),
        ({"crop": 2}, 422),
        ({"start": 70, "end": 80}, 400),
        ({"hot_spot": 10**9}, 404),
    ],
)
def test_a_wrong_wish_is_refused(editor, api, fields, status):
    assert api("POST", f"recordings/{editor.recording.pk}/videos", **fields).status_code == status
    assert not Video.objects.exists()


def test_a_show_has_the_top_clips_of_each_new_episode_rendered_once(logged_in):
    show = Show.objects.create(name="Boats")
    words = said(0, 2, "It sank.")
    old = make_conversation(JOKE, words, show=show, duration=4)
    look = {"background": "#000000", "accent": "#ff0000", "shape": "square", "top_clips": 1}
    logged_in.post(reverse("shows:settings", args=[show.pk]), settings_of(logged_in, show) | look)
    new = make_conversation(JOKE, words, show=show, duration=4)
    rebuild(old)
    run_jobs()
    (video,) = Video.objects.all()
    assert (video.recording, video.shape, video.path.exists()) == (new, "square", True)
    logged_in.post(reverse("clips:delete", args=[video.pk]))
    rebuild(new)
    run_jobs()
    assert not Video.objects.exists()


def test_a_feed_s_artwork_never_replaces_a_person_s(logged_in):
    show = Show.objects.create(name="Boats")
    url = reverse("shows:settings", args=[show.pk])
    look = settings_of(logged_in, show) | {"background": "#000000"}

    def strongest_colour():
        pixel = Image.open(BytesIO(ShowStyle.objects.get().artwork)).getpixel((5, 5))
        return "rgb"[pixel.index(max(pixel))]

    set_artwork(show, png("red"))
    logged_in.post(url, look)
    set_artwork(show, png("lime"))
    assert strongest_colour() == "g"
    refused = logged_in.post(url, look | {"artwork": BytesIO(b"<svg/>")})
    assert b"not a whole JPEG" in refused.content
    logged_in.post(url, look | {"artwork": BytesIO(png("blue"))})
    set_artwork(show, png("red"))
    assert strongest_colour() == "b"
