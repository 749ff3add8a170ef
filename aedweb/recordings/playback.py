"""What a browser plays: the original where that is exact, or else a copy, or else decoded sound.

Copies are a cache. Each lies in its recording's folder, and so goes with it, but no row names it,
and so no backup holds it. `Recording.playback` is the copy that an earlier release made.
"""

import os
import re
import time
from contextlib import suppress
from pathlib import Path

from django.conf import settings
from django.http import HttpRequest, HttpResponse, HttpResponseBase
from django.urls import reverse

from aedweb.common.throttle import throttle
from aedweb.recordings.files import is_whole_mp4
from aedweb.recordings.models import Recording
from detection.audio.seek_index import SeekIndex

COPY = "cached-playback.m4a"
# Some twenty seconds of decoded sound. A browser asks again for what follows.
_MOST_BYTES = 2**20


def playback_url(recording: Recording, *, converted: bool = False) -> str:
    """Of the best form that there is now. Each has its own, so no player's bytes ever change."""
    if media_type(recording) and not converted:
        return reverse("recordings:original", args=[recording.pk])
    return reverse(
        f"recordings:{'copy' if find_copy(recording) else 'decoded'}", args=[recording.pk]
    )


def media_type(recording: Recording) -> str:
    """Of the original, if browsers play and seek it exactly."""
    index = recording.has_original and SeekIndex.beside(recording.original_path())
    return index.media_type if index else ""


def find_copy(recording: Recording) -> Path | None:
    """It counts as used. Its time of change stays, since browsers know a file by that."""
    path = settings.MEDIA_ROOT / (recording.playback.name or f"{recording.folder}/{COPY}")
    with suppress(FileNotFoundError):
        os.utime(path, ns=(time.time_ns(), path.stat().st_mtime_ns))
        return path if is_whole_mp4(path) else None
    return None


def trim_cache() -> None:
    """The least recently used copies go."""
    copies, room = [], settings.PLAYBACK_BYTES
    for path in settings.MEDIA_ROOT.glob(f"recordings/*/{COPY}"):
        with suppress(FileNotFoundError):
            copies.append((path.stat().st_atime_ns, path.stat().st_size, path))
    for _, size, path in sorted(copies, reverse=True):
        if (room := room - size) < 0:
            path.unlink(missing_ok=True)


def decoded_response(request: HttpRequest, recording: Recording) -> HttpResponseBase:
    """A range of the recording as a WAV file that is stored nowhere."""
    from detection.audio.decode import DecodedWav

    wav = DecodedWav(recording.original_path(), recording.duration or 0)
    asked = re.match(r"bytes=(\d{1,18})-(\d{0,18})", request.headers["Range"])
    first, last = (int(asked[1]), int(asked[2] or wav.size)) if asked else (0, wav.size)
    end = min(last + 1, first + _MOST_BYTES, wav.size)
    if end <= first:
        return HttpResponse(status=416, headers={"Content-Range": f"bytes */{wav.size}"})
    headers = {"Content-Range": f"bytes {first}-{end - 1}/{wav.size}", "Accept-Ranges": "bytes"}
    return throttle(
        request, 0, lambda _: HttpResponse(wav.read(first, end), "audio/wav", 206, headers=headers)
    )
