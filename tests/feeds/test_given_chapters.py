import json
from fractions import Fraction
from importlib import import_module

import av
import pytest
from django.apps import apps
from django.utils import timezone

import detection
from aedweb.analyses.actions import submit
from aedweb.detectors.models import Detector
from aedweb.feeds.actions import unsubscribe
from aedweb.feeds.models import Entry, Feed
from aedweb.jobs.models import Job, Lane, State
from aedweb.jobs.queue import run_next
from aedweb.recordings.models import Recording
from detection.audio.chunks import frame_of
from detection.audio.media import read_chapters
from detection.interpret.chapters import MOST_CHAPTERS, clean_chapters
from tests.audio.media_files import beeps
from tests.feeds.test_subscriptions import run
from tests.support.episodes import Editor
from tests.support.factories import make_analysis, run_jobs

OWN, FEEDS = [(0, "Café"), (6, "第二章")], [(0, "Tides"), (8, "Time")]
PODLOVE = (
    '<c:chapters xmlns:c="http://podlove.org/simple-chapters"><c:chapter start="0" title="Tides"/>'
    '<c:chapter title="Lost"/><c:chapter start="00:08.000" title="Time"/></c:chapters>'
)
LINK = '<podcast:chapters url="/chapters" type="application/json+chapters"/>'


def write(path, chapters=OWN, **tags):
    codec = {".mp3": "libmp3lame", ".m4b": "aac", ".opus": "libopus", ".flac": "flac"}[path.suffix]
    with av.open(str(path), "w") as container:
        container.metadata.update(tags)
        track = container.add_stream(codec, 8000, layout="mono")
        ends = [start for start, _ in chapters[1:]] + [99]
        container.set_chapters(
            [
                {"id": n, "start": x, "end": ends[n], "time_base": Fraction(1)}
                | {"metadata": {"title": title}}
                for n, (x, title) in enumerate(chapters)
            ]
        )
        frame = frame_of(beeps([], 12, 8000), 8000)
        frame.pts = 0
        container.mux([*track.encode(frame), *track.encode(None)])
    return path


def shown():
    return list(Recording.objects.get().chapters.values_list("start", "title"))


def work():
    """Analyses are left out, for speed."""
    Job.objects.exclude(name__in=["fetch_transcript", "date_recordings"]).update(state=State.DONE)
    recording = Recording.objects.get()
    if not recording.analyses.current():
        make_analysis([], recording=recording)
    Job.objects.filter(lane=Lane.ANALYSIS).update(state=State.DONE)
    run_jobs()


@pytest.mark.parametrize(
    ("marks", "cleaned"),
    [
        ([("1:05,5", "B"), (0.4, "A"), ("0:01:20", 7)], [(0, "A"), (65.5, "B"), (80, "7")]),
        ([(0, ""), (0, "A"), (9, "B"), (9.2, "C")], [(0, "A"), (9, "B")]),
        ([(-0.01, None), (9, {}), *((x, "X") for x in (99.9, 1e99, -9))], [(0, ""), (9, "")]),
        ([(9, "A"), *((x, "X") for x in (None, True, "soon", "nan", [1]))], [(9, "A")]),
        ([(0, " A\0\ud800\n\tB "), (9, "x" * 999)], [(0, "A B"), (9, "x" * 255)]),
        ([(0.1, "Episode 1"), (200, "Past the end")], []),
        ([(x, "X") for x in range(MOST_CHAPTERS + 1)], []),
    ],
)
def test_cleaning(marks, cleaned):
    assert clean_chapters(marks, 100) == cleaned == clean_chapters(cleaned, 100)


@pytest.mark.parametrize("name", ["a.mp3", "a.m4b", "a.opus"])
def test_embedded_chapters_are_read(tmp_path, name):
    assert clean_chapters(read_chapters(write(tmp_path / name))) == OWN


def test_vorbis_comments_as_people_write_them(tmp_path):
    tags = {"CHAPTER001": "00:00:00.000", "CHAPTER001NAME": "Café"}
    tags |= {"chapter002": "0:06", "chapter002name": "第二章"}
    assert clean_chapters(read_chapters(write(tmp_path / "a.flac", [], **tags))) == OWN


def test_the_site_and_python_agree(transactional_db, tmp_path):
    path = write(tmp_path / "a.mp3", [*OWN, (12, "The end")])
    submit(path, detector=Detector.objects.builtin("svm"))
    Job.objects.exclude(name="analyse").delete()
    run_next("tests")
    result = detection.analyze(path, detector="svm", transcript=False)
    assert shown() == [(x["start"], x["title"]) for x in result.chapters] == OWN


def test_an_upgrade_brings_them_and_edits_stand_until_a_reset(
    transactional_db, logged_in, tmp_path
):
    recording = submit(write(tmp_path / "a.mp3")).recording
    Recording.objects.update(given_chapters=[])
    work()
    editor = Editor(logged_in, recording)
    editor.change("add-chapter", start=3)
    editor.change("name-chapter", key=editor.result["chapters"][0]["key"], title="Mine")
    edited = shown()
    import_module("aedweb.operations.migrations.0004_read_chapters").queue_job(apps, None)
    work()
    assert shown() == edited
    editor.reload().change("reset-chapters")
    assert shown() == OWN
    editor.change("name-chapter", key=editor.result["chapters"][0]["key"], title="Mine")
    assert shown() == [(0, "Mine"), OWN[1]]
    editor.change("move-chapter", key=editor.result["chapters"][1]["key"], start=3)
    assert shown() == [(0, "Mine"), (3, OWN[1][1])]


def as_json(chapters):
    listed = [{"startTime": start, "title": title} for start, title in chapters]
    return json.dumps({"chapters": [*listed, {"startTime": 10, "toc": False}, None]}).encode()


@pytest.mark.parametrize(
    ("more", "file", "wanted", "error"),
    [
        (f"{LINK}<itunes:duration>0:12</itunes:duration>", as_json(FEEDS), FEEDS, ""),
        (f"{LINK}<itunes:duration>1:12</itunes:duration>", as_json(FEEDS), OWN, ""),
        (LINK, as_json([(0, "Café"), (9, "第二章")]), OWN, ""),
        (LINK + PODLOVE, None, FEEDS, ""),
        (LINK, b"<html>", OWN, "The feed's chapters are not used. They are not JSON chapters."),
    ],
    ids=["feed", "shifted", "moved", "podlove", "broken"],
)
def test_a_feeds_chapters(transactional_db, host, tmp_path, more, file, wanted, error):
    host.routes |= {"/1.mp3": write(tmp_path / "a.mp3").read_bytes(), "/chapters": file}
    host.publish(1, more=more, address="/1.mp3")
    run("subscribe", host.url())
    work()
    assert (shown(), Job.objects.get(name="fetch_transcript").error) == (wanted, error)


def test_later_chapters_come_in_and_none_shows_a_token(transactional_db, host, tmp_path):
    token, hidden = "9fK2xQ71", [(0, "[hidden]"), (6, f"{'x' * 250} [hid")]
    titles = [(0, token), (6, f"{'x' * 250} {token}")]
    host.routes["/1.opus"] = write(tmp_path / "a.opus", titles).read_bytes()
    host.routes["/chapters"] = as_json([(0, "Tides"), (8, f"For {token}")])
    fields = {"address": "/1.opus", "path": f"/{token}/rss", "date": timezone.now().isoformat()}
    host.publish(1, **fields)
    run("subscribe", host.url(f"/{token}/rss"))
    work()
    assert shown() == hidden
    Recording.objects.update(given_chapters=[])
    import_module("aedweb.operations.migrations.0004_read_chapters").queue_job(apps, None)
    work()
    assert Recording.objects.get().given_chapters == [list(x) for x in hidden]
    host.publish(1, more=LINK + PODLOVE.replace("Lost", token), **fields)
    run("refresh")
    work()
    assert shown() == [(0, "Tides"), (8, "For [hidden]")]
    unsubscribe(Feed.objects.get())
    assert token not in str(Entry.objects.values().get())
