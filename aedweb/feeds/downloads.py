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

from aedweb.analyses.actions import change_details, submit
from aedweb.analyses.rebuild import changing, locked
from aedweb.analyses.transcription import request_words
from aedweb.common.forms import plain_text
from aedweb.feeds.actions import request_extras
from aedweb.feeds.addresses import FeedError, Secrets, host_of, with_login_of
from aedweb.feeds.http_client import Answer, Refused, Unreachable, fetch, read_file, too_large
from aedweb.feeds.models import Entry, EntryState, Feed
from aedweb.feeds.refresh import explained
from aedweb.jobs.run import Superseded
from aedweb.recordings.air_time import date_of
from aedweb.recordings.models import Recording, TranscriptFile
from aedweb.recordings.transcripts import add_piece
from detection.annotations import MAX_BYTES
from detection.audio.media import read_chapters
from detection.core.errors import DetectionError
from detection.core.runtime import Progress
from detection.core.transcript import Transcript
from detection.exports.episode import safe_filename
from detection.interpret.chapters import clean_chapters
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
    name = safe_filename(str(entry)) + (suffix[0] if suffix else ".mp3")
    details = {x: getattr(entry, x) for x in ("title", "show", "aired", "link", "description")}
    details["source"] = host_of(entry.address)
    with path.open("rb") as file:
        recording, created = submit(File(file, name), bulk=bulk, hide=secrets.text, **details)
    with transaction.atomic():
        # A rerun of an episode leaves it as it is.
        if not created and not Entry.objects.filter(recording=recording).exists():
            _join_show(Recording.objects.locked().get(pk=recording.pk), entry)
        Entry.objects.filter(pk=entry.pk).update(
            state=EntryState.TAKEN, recording=recording, error="", failures=0, retry_at=None
        )
        if entry.transcript or entry.chapters or entry.chapters_url:
            request_extras(entry)


def _join_show(recording: Recording, entry: Entry) -> None:
    """Gives it what the feed knows, but for what a person chose."""
    name, tags = Path(recording.filename), recording.tags
    titles = (plain_text(name.stem), plain_text(tags.get("title", "")), "Untitled")
    dates = (None, date_of(tags, name), date_of(tags, Path(recording.source)))
    changes = {"link": recording.link or entry.link}
    if entry.title and recording.title in titles:
        changes["title"] = entry.title
    if entry.aired and (recording.aired in dates or entry.aired.startswith(str(recording.aired))):
        changes["aired"] = str(date_of(tags, name, entry.aired))
    if entry.description and recording.description in ("", recording.tagged["description"]):
        changes["description"] = entry.description
    change_details(recording, changes | {"show": str(recording.show or entry.show)})


def take_transcript(entry: Entry, recording: Recording, feed: Feed) -> None:
    """It waits for our own words. Where it cannot be had, those serve."""
    try:
        read_transcript(content := read_file(feed.address, entry.transcript, MAX_BYTES))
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
            listed = json.loads(read_file(feed.address, entry.chapters_url, MAX_BYTES))["chapters"]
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
        had, started = _bytes_in(folder), time.monotonic()
        try:
            _transfer(address, size, folder, progress).replace(whole)
        except Unreachable as error:
            # A server that is silent, or drips, would only be waited for again.
            gained = _bytes_in(folder) - had
            stalled = gained < OVERLAP_BYTES and time.monotonic() - started > STALLED_SECONDS
            if error.retry_after or stalled or (tries := tries + 1) >= TRIES_AT_ONCE:
                raise
    return whole


def _bytes_in(folder: Path) -> int:
    return sum(part.stat().st_size for part in folder.glob("*.part"))


def _transfer(address: str, stated: int, folder: Path, progress: Progress) -> Path:
    """The part on disk is named after the length that the server gave, or 0 if it gave none."""
    part, had = next(folder.glob("*.part"), folder / "0.part"), _bytes_in(folder)
    length, headers = int(part.stem), {"Accept-Encoding": "identity"}
    if length > had > OVERLAP_BYTES:
        headers["Range"] = f"bytes={had - OVERLAP_BYTES}-"
    with fetch(address, headers, DOWNLOAD_SECONDS) as answer:
        host = host_of(answer.address)
        if answer.response.status_code == HTTPStatus.OK or "Range" not in headers:
            if (length := _length(answer)) > settings.MAX_UPLOAD_BYTES:
                raise too_large(settings.MAX_UPLOAD_BYTES)
            part.unlink(missing_ok=True)
            part = folder / f"{length}.part"
        elif not _continues(answer, part, had):
            part.unlink()
            raise Unreachable(f"The file on {host} changed while it was fetched.")
        with part.open("ab") as file:
            for block in answer.blocks(settings.MAX_UPLOAD_BYTES):
                file.write(block)
                progress(file.tell() / max(length or stated, file.tell() + (not length)))
    size = part.stat().st_size
    if length and size != length:
        raise Unreachable(f"{host} sent only a part of the file.")
    # Without a length or chunks, a broken connection looks like the end of the file.
    unframed = not length and not answer.response.raw.chunked
    if unframed and size < NEARLY_ALL * stated and size != had:
        raise Unreachable(f"{host} sent less than the feed announces.")
    return part


def _length(answer: Answer) -> int:
    headers = answer.response.headers
    told = headers.get("Content-Range", "").rpartition("/")[2] or headers.get("Content-Length", "")
    return int(told) if told.isdecimal() and "Content-Encoding" not in headers else 0


def _continues(answer: Answer, part: Path, had: int) -> bool:
    """Whether it starts with the part's last bytes, which this reads."""
    expected = rf"bytes {had - OVERLAP_BYTES}-\d+/{part.stem}"
    if not re.fullmatch(expected, answer.response.headers.get("Content-Range", "")):
        return False
    with part.open("rb") as file:
        file.seek(had - OVERLAP_BYTES)
        while file.tell() < had:
            block = answer.read(had - file.tell())
            if not block or block != file.read(len(block)):
                return False
    return True
