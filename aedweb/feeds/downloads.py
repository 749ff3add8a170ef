"""Brings an entry's file into the library, whole or not at all."""

import json
import re
import shutil
import time
from collections.abc import Callable
from contextlib import suppress
from math import inf
from pathlib import Path
from urllib.parse import urlsplit

from django.conf import settings
from django.core.files import File
from django.db import transaction
from django.utils import timezone
from filelock import FileLock

from aedweb.analyses.actions import submit
from aedweb.analyses.rebuild import changing, locked
from aedweb.analyses.transcription import request_words
from aedweb.feeds.actions import join_show, request_extras
from aedweb.feeds.addresses import FeedError, host_of, with_login_of
from aedweb.feeds.http_client import Refused, Unreachable, fetch, too_large
from aedweb.feeds.models import Entry, EntryState, Feed
from aedweb.feeds.privacy import Secrets
from aedweb.feeds.refresh import explained
from aedweb.jobs.run import Superseded
from aedweb.recordings.models import Recording, TranscriptFile
from aedweb.recordings.transcripts import add_piece
from detection.annotations import MAX_BYTES
from detection.annotations.chapters import clean_chapters
from detection.audio.media import read_chapters
from detection.core.errors import DetectionError
from detection.core.runtime import Progress
from detection.core.transcript import Transcript
from detection.exports.episode import safe_filename
from detection.speech.given import GIVEN, read_transcript

DOWNLOAD_SECONDS = 2 * 3600
TRIES_AT_ONCE = 4
STALLED_SECONDS = 10
MOST_FAILURES = 6
# Stated lengths are rough at best.
NEARLY_ALL = 0.95
SHORTEST_ADVERTISEMENT = 10


class GaveWay(Exception):
    """The download stopped for other feeds' sake."""


def giving_way(progress: Progress, seconds: float, others_wait: Callable[[], bool]) -> Progress:
    """Raises `GaveWay` once the `seconds` are over and others wait."""
    due = time.monotonic() + seconds

    def report(fraction: float) -> None:
        nonlocal due
        progress(fraction)
        if fraction < 1 and time.monotonic() >= due:
            if others_wait():
                raise GaveWay
            due = time.monotonic() + 1

    return report


def take(entry: Entry, progress: Progress, *, bulk: bool = False) -> None:
    """Afterwards the entry is taken, has failed, or is still wanted and has an `error`."""
    # The sweeper clears this folder once it is abandoned.
    folder = settings.SCRATCH_DIR / f"entry-{entry.pk}"
    folder.mkdir(exist_ok=True)
    row = Entry.objects.filter(pk=entry.pk, state=EntryState.WANTED)
    # A command and a worker may both come for it.
    with FileLock(folder / "lock"):
        if wanted := row.exclude(retry_at__gt=timezone.now()).select_related("show").first():
            feed = Feed.objects.filter(show=wanted.show_id).first()
            known = Secrets.of_feed(feed.title, feed.address) if feed else Secrets()
            secrets = known.with_file(wanted.address)
            try:
                address = with_login_of(feed.address, wanted.address) if feed else wanted.address
                _submit(wanted, _download(address, wanted.size, folder, progress), secrets, bulk)
            except (GaveWay, Superseded):
                raise
            except Exception as error:
                row.update(error=secrets.text(explained(error)), **_after_failure(wanted, error))
        if not row.exists():
            shutil.rmtree(folder, ignore_errors=True)
    with suppress(Entry.DoesNotExist):
        entry.refresh_from_db()


def _after_failure(entry: Entry, error: Exception) -> dict[str, object]:
    # A feed may list a file before it is there, or at an address that expires.
    lasting = isinstance(error, DetectionError) and not isinstance(error, Unreachable | Refused)
    again = not lasting and entry.failures + 1 < MOST_FAILURES
    wait = error.retry_after if isinstance(error, Unreachable) else None
    return {
        "state": EntryState.WANTED if again else EntryState.FAILED,
        "failures": entry.failures + 1,
        "retry_at": timezone.now() + wait if wait else None,
    }


def _submit(entry: Entry, path: Path, secrets: Secrets, bulk: bool) -> None:
    # The address's own file name may be a token, and a host may stamp one into the tags.
    suffix = re.search(r"\.[A-Za-z0-9]{2,4}$", urlsplit(entry.address).path)
    with path.open("rb") as file:
        recording, created = submit(
            File(file, safe_filename(str(entry)) + (suffix[0] if suffix else ".mp3")),
            title=entry.title,
            show=entry.show,
            bulk=bulk,
            date=entry.date,
            link=entry.link,
            description=entry.description,
            source=host_of(entry.address),
            hide=secrets.text,
        )
    with transaction.atomic():
        # A rerun of an episode leaves it as it is.
        if not created and not Entry.objects.filter(recording=recording).exists():
            join_show(Recording.objects.locked().get(pk=recording.pk), entry)
        Entry.objects.filter(pk=entry.pk).update(
            state=EntryState.TAKEN, recording=recording, error="", failures=0, retry_at=None
        )
        if entry.transcript or entry.chapters or entry.chapters_url:
            request_extras(entry)


def take_transcript(entry: Entry, recording: Recording, feed: Feed) -> None:
    """It waits for our own words. Where it cannot be had, those serve."""
    try:
        with fetch(with_login_of(feed.address, entry.transcript)) as answer:
            read_transcript(content := b"".join(answer.blocks(MAX_BYTES)))
    except DetectionError as error:
        secrets = Secrets.of_feed(feed.title, feed.address).with_file(entry.transcript)
        warning = secrets.text(f"The feed's transcript is not used. {error}")
        with changing(recording):
            add_piece(recording, Transcript(warnings=(warning,)))
        return
    with locked(recording):
        if GIVEN not in recording.transcript_origin["made_by"]:
            file = {"content": content, "from_feed": True}
            TranscriptFile.objects.get_or_create(recording=recording, defaults=file)
    request_words(recording, bulk=True)


def take_chapters(entry: Entry, recording: Recording) -> None:
    """The feed's, unless advertisements have shifted the audio, and the file's own with it."""
    feed = Feed.objects.filter(show=entry.show_id).exclude(show=None).first() or Feed()
    secrets = Secrets.of_feed(feed.title, feed.address).with_file(entry.address)
    hide, duration = secrets.with_file(entry.chapters_url).text, recording.duration or inf
    marks = entry.chapters
    try:
        if entry.chapters_url:
            with fetch(with_login_of(feed.address, entry.chapters_url)) as answer:
                listed = json.loads(b"".join(answer.blocks(MAX_BYTES)))["chapters"]
            shown = (x for x in listed if isinstance(x, dict) and x.get("toc") is not False)
            marks = [(x.get("startTime"), x.get("title")) for x in shown] or marks
    except (FeedError, ValueError, LookupError, TypeError, RecursionError) as error:
        if not marks:
            cause = error if isinstance(error, FeedError) else "They are not JSON chapters."
            raise FeedError(f"The feed's chapters are not used. {cause}") from None
    # Until it is analysed, its duration may be a poor guess.
    both = marks, read_chapters(recording.original_path())
    given, own = (clean_chapters(x, duration if recording.peaks else inf, hide) for x in both)
    alike = [title for _, title in own] == [title for _, title in given]
    shifted = abs(entry.duration - duration) > SHORTEST_ADVERTISEMENT if entry.duration else alike
    if chapters := (own or given) if shifted else (given or own):
        with changing(recording):
            Recording.objects.filter(pk=recording.pk).update(given_chapters=chapters)


def _download(address: str, stated: int, folder: Path, progress: Progress) -> Path:
    """A whole file is kept until its entry is marked, so a crash cannot bring it in twice."""
    whole, part, tries = folder / "whole", folder / "part", 0
    while not whole.exists():
        started = time.monotonic()
        try:
            _transfer(address, stated, part, progress)
            part.replace(whole)
        except Unreachable as error:
            # A server that is silent, or drips, would only be waited for again.
            slow = time.monotonic() - started > STALLED_SECONDS
            if error.retry_after or slow or (tries := tries + 1) >= TRIES_AT_ONCE:
                raise
    return whole


def _transfer(address: str, stated: int, part: Path, progress: Progress) -> None:
    """Always from the start, since inserted advertisements make each download another file."""
    last_try = part.stat().st_size if part.exists() else 0
    with fetch(address, {"Accept-Encoding": "identity"}, DOWNLOAD_SECONDS) as answer:
        headers, size = answer.response.headers, 0
        # Some servers answer with a range, though none was asked for.
        told = headers.get("Content-Range", headers.get("Content-Length", "")).rpartition("/")[2]
        length = int(told) if told.isdecimal() and "Content-Encoding" not in headers else 0
        if length > settings.MAX_UPLOAD_BYTES:
            raise too_large(settings.MAX_UPLOAD_BYTES)
        with part.open("wb") as file:
            for block in answer.blocks(settings.MAX_UPLOAD_BYTES):
                size += file.write(block)
                progress(size / max(length or stated, size + (not length)))
    if length and size != length:
        raise Unreachable(f"{host_of(answer.address)} sent only a part of the file.")
    # Without a length or chunks, a broken connection looks like the end of the file.
    unframed = not length and not answer.response.raw.chunked
    if unframed and size < NEARLY_ALL * stated and size != last_try:
        raise Unreachable(f"{host_of(answer.address)} sent less than the feed announces.")
