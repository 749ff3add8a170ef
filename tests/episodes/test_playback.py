"""Every recording plays at once, and takes room for a copy only while that is of use."""

from pathlib import Path

import pytest
from django.urls import reverse

from aedweb.analyses import actions
from aedweb.analyses.analysis_job import index_recordings
from aedweb.episodes.playback import COPY
from aedweb.jobs.models import Job, Lane
from aedweb.jobs.queue import enqueue
from detection.audio.sidecars import index_path
from tests.audio.media_files import beeps, write_media
from tests.support.factories import make_analysis, run_jobs
from tests.support.timeline import wait_until_stopped_at

pytestmark = pytest.mark.django_db(transaction=True)


def exact(duration=2):
    return make_analysis(events=(), duration=duration).recording


def inexact():
    recording = exact()
    index_path(recording.original_path()).unlink()
    path = write_media(
        recording.original_path().with_suffix(".aiff"), beeps([1], 2), 44_100, "pcm_s16be"
    )
    recording.original, recording.size = f"{recording.folder}/{path.name}", path.stat().st_size
    recording.save()
    return recording


def address(recording):
    return reverse("recordings:playback", args=[recording.pk])


def heard(client, recording, query="", wanted="0-"):
    """The name of the form that a browser gets."""
    answer = client.get(
        address(recording) + query, headers={"Range": f"bytes={wanted}"}, follow=True
    )
    assert (answer.status_code, bool(answer.getvalue())) == (206, True)
    return answer.resolver_match.url_name


def copy_of(recording):
    return Path(recording.original.path).with_name(COPY)


def ask_for_copy(client, recording):
    client.post(address(recording))
    run_jobs()


def test_an_exact_original_is_converted_only_for_a_browser_that_asks(logged_in):
    assert heard(logged_in, recording := exact()) == "original"
    assert heard(logged_in, recording, "?converted") == "decoded"


def test_a_reader_hears_any_format_without_a_job(read_only):
    recording, jobs = inexact(), set(Job.objects.all())
    assert heard(read_only, recording, wanted="50000-50001") == "decoded"
    assert read_only.get(address(recording), follow=True).getvalue() == recording.original.read()
    past_the_end = {"Range": "bytes=99999999-"}
    assert read_only.get(address(recording), headers=past_the_end, follow=True).status_code == 416
    assert set(Job.objects.all()) == jobs


def test_the_least_recently_heard_copy_makes_room(logged_in, settings):
    first, second, third = recordings = [inexact() for _ in range(3)]
    logged_in.post(address(first))
    ask_for_copy(logged_in, first)
    assert Job.objects.filter(name="make_playback").count() == 1
    ask_for_copy(logged_in, second)
    settings.PLAYBACK_BYTES = 2.9 * copy_of(first).stat().st_size
    assert heard(logged_in, first) == "copy"
    ask_for_copy(logged_in, third)
    assert [heard(logged_in, x) for x in recordings] == ["copy", "decoded", "copy"]

    copy_of(third).write_bytes(copy_of(third).read_bytes()[:-9])
    assert heard(logged_in, third) == "decoded"
    actions.delete_recording(first)
    assert not copy_of(first).exists()


def test_old_copies_go_unless_the_original_is_lost(logged_in):
    whole, lost = exact(), exact()
    for recording in (whole, lost):
        ask_for_copy(logged_in, recording)
        copy_of(recording).rename(copy_of(recording).with_name("playback.m4a"))
        recording.playback = f"{recording.folder}/playback.m4a"
        recording.save()
    lost.original_path().unlink()
    enqueue(index_recordings, title="Index", lane=Lane.BACKGROUND)
    run_jobs()
    assert not Path(whole.playback.path).exists()
    assert [heard(logged_in, x) for x in (whole, lost)] == ["original", "copy"]


def test_a_browser_that_fails_on_the_original_plays_on_from_decoded_sound(page):
    recording = make_analysis().recording
    # As one that it fails on only once it has read it.
    unknown = {"body": b"?" * 99, "content_type": "audio/wav"}
    page.route("**/original", lambda route: route.fulfill(**unknown))
    recording.clips.create(parts=[[50.0, 50.3]], starred=True)
    actions.rebuild(recording)
    page.goto("/hot-spots/?starred=on")
    page.get_by_role("button", name="Play").click()
    wait_until_stopped_at(page, 50.3)
    assert page.locator("audio").evaluate("x => x.src").endswith("decoded.wav")
