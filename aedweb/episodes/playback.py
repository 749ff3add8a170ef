"""What a browser plays: the original where that is exact, or else a copy, or else decoded sound.

Copies are a cache. Each lies in its recording's folder, and so goes with it, but no row names it,
and so no backup holds it. `Recording.playback` is the copy that an earlier release made.
"""

import os
import re
import time
from contextlib import suppress
from functools import partial
from pathlib import Path

from django.conf import settings
from django.http import Http404, HttpRequest, HttpResponse, HttpResponseBase
from django.shortcuts import get_object_or_404, redirect
from django.urls import reverse

from aedweb.analyses.rebuild import locked
from aedweb.common.throttle import throttle
from aedweb.jobs.models import ACTIVE, Job, Lane
from aedweb.jobs.queue import enqueue
from aedweb.jobs.run import Run
from aedweb.recordings import files
from aedweb.recordings.models import Recording
from detection.audio.sidecars import SeekIndex

COPY = "cached-playback.m4a"
_COPY_BYTES_A_SECOND = 9500
# Some twenty seconds of decoded sound. A browser asks again for what follows.
_MOST_BYTES = 2**20


def playback(request: HttpRequest, pk: int) -> HttpResponseBase:
    """A browser that cannot play the original asks for it `converted`. A POST asks for a copy."""
    recording = get_object_or_404(Recording, pk=pk)
    if request.method != "POST":
        return redirect(playback_url(recording, converted="converted" in request.GET))
    fits = (recording.duration or 0) * _COPY_BYTES_A_SECOND < settings.PLAYBACK_BYTES
    jobs = Job.objects.filter(name="make_playback", state__in=ACTIVE, arguments__recording_id=pk)
    with locked(recording):
        if fits and not jobs.exists() and not _find_copy(recording):
            enqueue(make_playback, f"Copy {recording} for playback", Lane.RENDER, recording_id=pk)
    return HttpResponse(status=204)


def playback_url(recording: Recording, *, converted: bool = False) -> str:
    """Of the best form that there is now. Each has its own, so no player's bytes ever change."""
    is_exact = _media_type(recording) and not converted
    form = "original" if is_exact else "copy" if _find_copy(recording) else "decoded"
    return reverse(f"recordings:{form}", args=[recording.pk])


def original(request: HttpRequest, pk: int) -> HttpResponseBase:
    recording = get_object_or_404(Recording, pk=pk)
    if fault := recording.original_fault:
        raise Http404(fault)
    # Never the type that its name suggests, so that no upload is shown as a page.
    kind = _media_type(recording) or "application/octet-stream"
    return files.ranged_response(request, recording.original_path(), kind)


def copy(request: HttpRequest, pk: int) -> HttpResponseBase:
    if not (path := _find_copy(get_object_or_404(Recording, pk=pk))):
        raise Http404("This recording has no playback copy.")
    return files.ranged_response(request, path, "audio/mp4")


def decoded(request: HttpRequest, pk: int) -> HttpResponseBase:
    """A range of a WAV file that is stored nowhere. The whole would be too much work."""
    from detection.exports.sound import read_as_wav, size_as_wav

    if not (asked := re.match(r"bytes=(\d{1,18})-(\d{0,18})", request.headers.get("Range", ""))):
        return redirect("recordings:original", pk)
    recording = get_object_or_404(Recording, pk=pk)
    path, size = recording.original_path(), size_as_wav(recording.duration or 0)
    first, last = int(asked[1]), int(asked[2] or size)
    if (end := min(last + 1, first + _MOST_BYTES, size)) <= first:
        return HttpResponse(status=416, headers={"Content-Range": f"bytes */{size}"})
    headers = {"Content-Range": f"bytes {first}-{end - 1}/{size}", "Accept-Ranges": "bytes"}
    response = partial(HttpResponse, content_type="audio/wav", status=206, headers=headers)
    return throttle(request, 0, lambda _: response(read_as_wav(path, size, first, end)))


def make_playback(run: Run, recording_id: int) -> None:
    """The least recently used copies then make room."""
    from detection.exports.sound import write_playback_copy

    recording, draft = Recording.objects.get(pk=recording_id), run.folder / COPY
    progress = run.progress("Making the playback copy")
    for seconds in write_playback_copy(recording.original_path(), draft):
        progress(seconds / (recording.duration or 1))
    files.flush_to_disk(draft)
    with locked(recording), run.finishing():
        files.keep(draft, recording, COPY)
    copies, room = [], settings.PLAYBACK_BYTES
    for path in settings.MEDIA_ROOT.glob(f"recordings/*/{COPY}"):
        with suppress(FileNotFoundError):
            copies.append((path.stat().st_atime_ns, path.stat().st_size, path))
    for _, size, path in sorted(copies, reverse=True):
        if (room := room - size) < 0:
            path.unlink(missing_ok=True)


def _media_type(recording: Recording) -> str | None:
    index = recording.has_original and SeekIndex.beside(recording.original_path())
    return index.media_type if index else None


def _find_copy(recording: Recording) -> Path | None:
    """It counts as used. Its time of change stays, since browsers know a file by that."""
    path = settings.MEDIA_ROOT / (recording.playback.name or f"{recording.folder}/{COPY}")
    with suppress(FileNotFoundError):
        os.utime(path, ns=(time.time_ns(), path.stat().st_mtime_ns))
        return path if files.is_whole_mp4(path) else None
    return None
