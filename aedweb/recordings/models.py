import datetime
import hashlib
import os
import re
import secrets
from collections.abc import Sequence
from contextlib import suppress
from pathlib import Path
from typing import Any

from django.core.paginator import Page, Paginator
from django.db import models
from django.db.models.functions import Cast, Coalesce

from aedweb.common.forms import TITLE_LENGTH, plain_lines, plain_text
from aedweb.jobs.models import Job
from aedweb.recordings.air_time import day_of
from detection.annotations.recordings import MEDIA_SUFFIXES
from detection.core.errors import AudioError
from detection.core.transcript import USUAL

SHOW_NAME_LENGTH = 200
LOST_ORIGINAL = "The original file is lost or damaged. Upload it again to restore it."
FAULTS = {
    "missing": "The original file is missing. If it has moved, import its new folder in place.",
    "offline": "The original file's folder is gone or empty. Its share may not be mounted.",
    "denied": "The server cannot read the original file. Check its permissions and its disk.",
    "touched": "The original file may have changed. It will be checked within a few minutes.",
    "changed": "The original file has changed since it was imported. Put the earlier one back.",
}
# FFmpeg gives BWF's and Vorbis's descriptions as "comment".
_TAGS = {
    "identifier": ("identifier", "originator_reference", "catalognumber", "isrc", "tsrc"),
    "description": ("description", "synopsis", "tdes", "comment"),
    "rights": ("rights", "copyright", "license"),
}
_STAMP = re.compile(r"(?i)\w+=|(created|encoded|made|recorded|converted) (with|using)\b")


def new_folder() -> str:
    return f"recordings/{secrets.token_hex(12)}"


def fingerprint_of(path: Path) -> str:
    """Changes whenever the file is written, moved or replaced."""
    status = path.stat()
    identity = ascii((str(path), status.st_size, status.st_mtime_ns, status.st_ctime_ns))
    return hashlib.sha256(identity.encode()).hexdigest()


class Show(models.Model):
    """How its episodes are transcribed:

    - `language`: a code such as "en" that a person set; empty means that it is detected.
    - `language_hint`: what its feed says, which the sound overrules.
    - `transcribes`: what gets words without anyone asking.
    - `names`: spellings to prefer, with commas between them.
    """

    ALL, HOT_SPOTS = "all", "hot_spots"

    name = models.CharField(max_length=SHOW_NAME_LENGTH, unique=True)
    language = models.CharField(max_length=8, blank=True)
    language_hint = models.CharField(max_length=8, blank=True)
    quality = models.CharField(max_length=8, default=USUAL)
    transcribes = models.CharField(max_length=16, default=ALL)
    names = models.TextField(blank=True)
    created_at = models.DateTimeField(auto_now_add=True)

    class Meta:
        ordering = ["name"]

    def __str__(self) -> str:
        return self.name


class RecordingQuerySet(models.QuerySet["Recording"]):
    def locked(self) -> "RecordingQuerySet":
        """Changes to a recording's analyses take turns; rows that merely refer to it need not."""
        return self.select_for_update(no_key=True)


class Recording(models.Model):
    """All of a recording's files lie in `folder`, which is deleted with it.

    `duration` is the header's claim until the first analysis has counted the samples; only then
    do `peaks` exist. `playback` is an earlier release's copy of a lost original.

    - `aired`: its `air_time`, if that is known. `identifier`: the archive's own number for it.
    - `link`: its public page. `source`: the path or address that it was taken from.
    - `tags`: the file's own tags, such as ID3's, by name.
    - `given_chapters`: the start and title of each of the publisher's chapters.
    - `speaker_count`: how many speakers a person says it has. `extra_voices` more are looked for,
      because that many had been merged into others.
    - `passage_seconds`: the length near which passages are suggested.
    - `words_job` transcribes the hot spots, `transcript_job` all talk.
    """

    title = models.CharField(max_length=TITLE_LENGTH)
    filename = models.CharField(max_length=TITLE_LENGTH)
    show = models.ForeignKey(
        Show, models.SET_NULL, null=True, blank=True, related_name="recordings"
    )
    aired = models.CharField(max_length=19, null=True, blank=True, db_index=True)  # noqa: DJ001
    identifier = models.CharField(max_length=TITLE_LENGTH, blank=True)
    rights = models.TextField(blank=True)
    link = models.TextField(blank=True)
    description = models.TextField(blank=True)
    source = models.TextField(blank=True)
    tags = models.JSONField(default=dict, blank=True)
    given_chapters = models.JSONField(default=list, blank=True)
    sha256 = models.CharField(max_length=64, unique=True)
    size = models.BigIntegerField()
    duration = models.FloatField(null=True)
    folder = models.CharField(max_length=100, default=new_folder, unique=True)
    original = models.FileField()
    playback = models.FileField(blank=True)
    peaks = models.FileField(blank=True)
    speaker_count = models.PositiveSmallIntegerField(null=True, blank=True)
    extra_voices = models.PositiveSmallIntegerField(default=0)
    passage_seconds = models.PositiveSmallIntegerField(default=60)
    words_job = models.ForeignKey(Job, models.SET_NULL, null=True, related_name="+")
    transcript_job = models.ForeignKey(Job, models.SET_NULL, null=True, related_name="+")
    created_at = models.DateTimeField(auto_now_add=True)

    objects = RecordingQuerySet.as_manager()

    class Meta:
        ordering = ["-id"]

    def __str__(self) -> str:
        return self.title

    @property
    def date(self) -> datetime.date | None:
        return day_of(self.aired)

    @property
    def tagged(self) -> dict[str, str]:
        """What the file says of itself. A comment may be a program's stamp or settings instead."""
        said = {name: x for name, x in self.tags.items() if not _STAMP.match(x)}
        found = {k: next(filter(None, map(said.get, names)), "") for k, names in _TAGS.items()}
        return {k: (plain_text if k == "identifier" else plain_lines)(x) for k, x in found.items()}

    @property
    def language(self) -> str:
        return self.show.language if self.show else ""

    @property
    def given_titles(self) -> set[str]:
        """Those of the publisher's chapters, which no language model replaces."""
        return {title for _, title in self.given_chapters if title}

    @property
    def web_link(self) -> str:
        """The `link`, if it is safe to offer: a feed may give any kind of address."""
        return self.link if self.link.lower().startswith(("http://", "https://")) else ""

    @property
    def voice_count(self) -> int | None:
        return self.speaker_count and self.speaker_count + self.extra_voices

    @property
    def names(self) -> list[str]:
        listed = re.split("[,;、，]", self.show.names if self.show else "")
        return [name.strip() for name in listed if name.strip()]

    @property
    def transcript_origin(self) -> dict[str, list[str]]:
        return transcript_origins([self.pk])[self.pk]

    @property
    def wants_transcript(self) -> bool:
        return self.show is None or self.show.transcribes == Show.ALL

    @property
    def in_place(self) -> bool:
        return hasattr(self, "reference")

    @property
    def original_fault(self) -> str:
        """Why the original cannot be used at this moment, if it cannot."""
        if self.in_place:
            return FAULTS.get(self.reference.find_fault(), "")
        with suppress(FileNotFoundError, ValueError):
            return "" if self.original.size == self.size else LOST_ORIGINAL
        return LOST_ORIGINAL

    @property
    def has_original(self) -> bool:
        return not self.original_fault

    def original_path(self) -> Path:
        if fault := self.original_fault:
            raise AudioError(fault)
        return Path(self.original.path)


class Reference(models.Model):
    """The file at `path`, imported in place from `share`. The `original` is a symbolic link to it.

    It had this `sha256` when it had this `fingerprint`. That is believed only beside the link,
    which is made after hashing and is in no backup. `sample` tells whether the file has grown.
    `fault` is the key in `FAULTS` that the last check found.
    """

    recording = models.OneToOneField(Recording, models.CASCADE, primary_key=True)
    path = models.BinaryField()
    share = models.BinaryField()
    fingerprint = models.CharField(max_length=64)
    sha256 = models.CharField(max_length=64)
    sample = models.BinaryField()
    fault = models.CharField(max_length=8, blank=True, db_index=True)

    @property
    def file(self) -> Path:
        return Path(os.fsdecode(bytes(self.path)))

    def find_fault(self) -> str:
        """Without reading the file."""
        file, recording = self.file, self.recording
        try:
            if file.suffix.lower() not in MEDIA_SUFFIXES or not file.is_file():
                with os.scandir(bytes(self.share)) as entries:
                    return "missing" if any(entries) else "offline"
            if not os.access(file, os.R_OK):
                return "denied"
            if fingerprint_of(file) != self.fingerprint:
                return "touched" if file.stat().st_size == recording.size else "changed"
        except (OSError, ValueError) as error:
            return "denied" if isinstance(error, PermissionError) else "offline"
        if self.sha256 != recording.sha256:
            return "changed"
        link = Path(recording.original.path)
        return "" if link.is_symlink() and link.readlink() == file else "touched"


class TranscriptPiece(models.Model):
    """The `words` (start, end, text) of the time in `spans`. They never change.

    It is `outdated` once someone has asked to hear the recording again, and goes when that is done.
    `made_by` names their models, and has "given" for a file from a person or a feed.
    """

    recording = models.ForeignKey(Recording, models.CASCADE, related_name="transcript_pieces")
    outdated = models.BooleanField(default=False)
    language = models.CharField(max_length=8, blank=True)
    spans = models.JSONField()
    words = models.JSONField()
    made_by = models.JSONField(default=list)
    warnings = models.JSONField(default=list)

    class Meta:
        ordering = ["id"]


class TranscriptEmbeddings(models.Model):
    """The bytes of `SentenceEmbeddings`, for the pieces up to `last_piece`."""

    recording = models.OneToOneField(
        Recording, models.CASCADE, primary_key=True, related_name="embeddings"
    )
    last_piece = models.BigIntegerField()
    times = models.BinaryField()
    vectors = models.BinaryField()


class TranscriptFile(models.Model):
    """It waits to become the recording's words: for the analysis or, `from_feed`, for our own."""

    recording = models.OneToOneField(Recording, models.CASCADE, related_name="+")
    content = models.BinaryField()
    from_feed = models.BooleanField(default=False)


def transcript_origins(ids: Sequence[int]) -> dict[int, dict[str, list[str]]]:
    """What the words of each recording were `made_by`, and their `warnings`, in one query."""
    origins: dict[int, dict[str, list[str]]] = {pk: {"made_by": [], "warnings": []} for pk in ids}
    pieces = TranscriptPiece.objects.filter(recording__in=ids)
    for pk, *origin in pieces.values_list("recording", "made_by", "warnings"):
        for known, texts in zip(origins[pk].values(), origin, strict=True):
            known += [text for text in texts if text not in known]
    return origins


def find_show(name: str) -> Show | None:
    """The show of that name, in any case."""
    known = [show for show in Show.objects.all() if show.name.casefold() == name.casefold()]
    return max(known, key=lambda show: show.name == name, default=None)


def show_named(name: str) -> Show | None:
    """It is made if it is new. An empty name gives none."""
    return (find_show(name) or Show.objects.get_or_create(name=name)[0]) if name else None


def newest_first(recordings: models.QuerySet[Recording]) -> models.QuerySet[Recording]:
    """By air time. One without any stands at the time at which it was added."""
    day = Coalesce("aired", Cast("created_at", models.CharField()))
    return recordings.order_by(day.desc(), "-pk")


def page_of_recordings(ids: Sequence[int], number: str | None, size: int, *related: str) -> Page:
    """Only the ids are sorted and counted, and only one page's rows are read."""
    page: Page[Any] = Paginator(ids, size).get_page(number)
    rows = Recording.objects.select_related("show", *related).in_bulk(page.object_list)
    page.object_list = [rows[pk] for pk in page.object_list if pk in rows]
    return page
