"""Brings an entry's file into the library, whole or not at all."""

import json
import re
import shutil
import time
from collections.abc import Callable
from contextlib import suppress
from http import HTTPStatus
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
from aedweb.feeds.addresses import FeedError, Secrets, host_of, with_login_of
from aedweb.feeds.http_client import Answer, Refused, Unreachable, fetch, too_large
from aedweb.feeds.models import Entry, EntryState, Feed
from aedweb.feeds.refresh import explained
from aedweb.jobs.run import Superseded
from aedweb.recordings.models import Recording, TranscriptFile
from aedweb.recordings.transcripts import add_piece
from detection.annotations import MAX_BYTES, clean_chapters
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
# Fetched again on resuming: inserted advertisements make each download another file.
OVERLAP_BYTES = 2**14
# Stated lengths are rough at best.
NEARLY_ALL = 0.95
SHORTEST_ADVERTISEMENT = 10


class GaveWay(Exception):
    """The download stopped for other feeds' sake, and keeps what it has."""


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
    state = EntryState.WANTED if again else EntryState.FAILED
    retry_at = timezone.now() + wait if wait else None
    return {"state": state, "failures": entry.failures + 1, "retry_at": retry_at}


def _submit(entry: Entry, path: Path, secrets: Secrets, bulk: bool) -> None:
    # The address's own file name may be a token, and a host may stamp one into the tags.
    suffix = re.search(r"\.[A-Za-z0-9]{2,4}$", urlsplit(entry.address).path)
    with path.open("rb") as file:
        recording, created = submit(
            File(file, safe_filename(str(entry)) + (suffix[0] if suffix else ".mp3")),
            title=entry.title,
            show=entry.show,
            bulk=bulk,
            aired=entry.aired,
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


def _download(address: str, size: int, folder: Path, progress: Progress) -> Path:
    """A whole file is kept until its entry is marked, so a crash cannot bring it in twice."""
    whole, tries = folder / "whole", 0
    while not whole.exists():
        transfer, started = _Transfer(folder, size, progress), time.monotonic()
        try:
            transfer.run(address).replace(whole)
        except Unreachable as error:
            # A server that is silent, or drips, would only be waited for again.
            gained = sum(part.stat().st_size for part in folder.glob("*.part")) - transfer.had
            stalled = gained < OVERLAP_BYTES and time.monotonic() - started > STALLED_SECONDS
            if error.retry_after or stalled or (tries := tries + 1) >= TRIES_AT_ONCE:
                raise
    return whole


class _Transfer:
    """The part on disk is named after the length that the server gave, or 0 if it gave none."""

    def __init__(self, folder: Path, stated: int, progress: Progress) -> None:
        self.folder, self.stated, self.progress = folder, stated, progress
        self.part = next(folder.glob("*.part"), None)
        self.had = self.part.stat().st_size if self.part else 0

    def run(self, address: str) -> Path:
        headers = {"Accept-Encoding": "identity"}
        if self.part and int(self.part.stem) > self.had > OVERLAP_BYTES:
            headers["Range"] = f"bytes={self.had - OVERLAP_BYTES}-"
        with fetch(address, headers, DOWNLOAD_SECONDS) as answer:
            if answer.response.status_code == HTTPStatus.OK or "Range" not in headers:
                return self._start(answer)
            return self._resume(answer)

    def _start(self, answer: Answer) -> Path:
        headers = answer.response.headers
        whole = headers.get("Content-Range", "").rpartition("/")[2]
        told = whole or headers.get("Content-Length", "")
        length = int(told) if told.isdecimal() and "Content-Encoding" not in headers else 0
        if length > settings.MAX_UPLOAD_BYTES:
            raise too_large(settings.MAX_UPLOAD_BYTES)
        if self.part:
            self.part.unlink()
        size = self._append(answer, part := self.folder / f"{length}.part")
        # Without a length or chunks, a broken connection looks like the end of the file.
        unframed = not length and not answer.response.raw.chunked
        if unframed and size < NEARLY_ALL * self.stated and size != self.had:
            raise Unreachable(f"{host_of(answer.address)} sent less than the feed announces.")
        return part

    def _resume(self, answer: Answer) -> Path:
        assert self.part
        expected = rf"bytes {self.had - OVERLAP_BYTES}-\d+/{self.part.stem}"
        fits = re.fullmatch(expected, answer.response.headers.get("Content-Range", ""))
        if fits and self._overlaps(answer, self.part):
            self._append(answer, self.part)
            return self.part
        self.part.unlink()
        raise Unreachable(f"The file on {host_of(answer.address)} changed while it was fetched.")

    def _overlaps(self, answer: Answer, part: Path) -> bool:
        with part.open("rb") as file:
            file.seek(self.had - OVERLAP_BYTES)
            while file.tell() < self.had:
                block = answer.read(self.had - file.tell())
                if not block or block != file.read(len(block)):
                    return False
        return True

    def _append(self, answer: Answer, part: Path) -> int:
        length = int(part.stem)
        with part.open("ab") as file:
            for block in answer.blocks(settings.MAX_UPLOAD_BYTES):
                file.write(block)
                self.progress(file.tell() / max(length or self.stated, file.tell() + (not length)))
            if length and file.tell() != length:
                raise Unreachable(f"{host_of(answer.address)} sent only a part of the file.")
            return file.tell()
