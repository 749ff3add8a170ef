"""A recording's files. Each is written in the scratch folder and renamed into place when whole.

An original that was imported in place has a `Reference`, and is only ever read.
"""

import hashlib
import os
import re
import shutil
import tempfile
import zipfile
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from datetime import timedelta
from functools import lru_cache
from pathlib import Path

import numpy as np
from django.conf import settings
from django.core.files import File
from django.core.files.move import file_move_safe
from django.core.files.storage import default_storage
from django.core.files.uploadedfile import TemporaryUploadedFile
from django.core.files.uploadhandler import TemporaryFileUploadHandler
from django.db import DatabaseError, transaction
from django.db.models.fields.files import FieldFile
from django.http import Http404, HttpRequest, HttpResponseBase
from django.utils import timezone
from whitenoise.middleware import WhiteNoiseMiddleware
from whitenoise.responders import MissingFileError, StaticFile

from aedweb.common.forms import plain_text
from aedweb.common.outputs import file_sha256
from aedweb.jobs.models import Job, Lane, State
from aedweb.jobs.queue import AFRESH, enqueue
from aedweb.jobs.run import Run
from aedweb.recordings.models import FAULTS, Recording, Reference, fingerprint_of
from detection.audio.sidecars import Peaks
from detection.core.errors import AudioError, ModelError
from detection.core.runtime import Progress

TOO_LARGE = "This file is larger than the limit of 4 GB."
GRACE = timedelta(minutes=15)
ADDED_FIRST = ("original", "evidence")
FINGERPRINTS = "fingerprints.npy"
Original = File | Path | Reference
# A recorder goes back to its header to write lengths and an index: this share, up to these bytes.
HEADER_SHARE, HEADER_BYTES = 0.01, 2**14
# Zooming asks for the same waveform many times a second.
_stored_peaks = lru_cache(maxsize=4)(Peaks.load)


def flush_to_disk(path: Path) -> None:
    """Slow for a large file, so it is done before the transaction that keeps the file."""
    with path.open("r+b") as file:
        os.fsync(file.fileno())


def keep(draft: Path, recording: Recording, name: str) -> str:
    """Move a finished file into the recording's folder, and return its name in the storage."""
    stored = f"{recording.folder}/{name}"
    target = Path(default_storage.path(stored))
    target.parent.mkdir(mode=0o700, parents=True, exist_ok=True)
    if not draft.is_symlink():
        draft.chmod(0o600)
    draft.replace(target)
    return stored


def keep_original(draft: Path, recording: Recording, file: Original) -> None:
    """Within a transaction. `draft` is the `scratch_copy` of `file`."""
    recording.original = keep(draft, recording, draft.name)
    recording.save(update_fields=["original"])
    Reference.objects.filter(recording=recording).delete()
    if isinstance(file, Reference):
        file.recording = recording
        file.save()
    recording.refresh_from_db()


def restore_original(recording: Recording, file: Original) -> None:
    """Unless the recording has meanwhile been deleted, or extended."""
    with scratch_copy(file, recording.original.name) as draft, transaction.atomic():
        if list(Recording.objects.locked().filter(folder=recording.folder)):
            keep_original(draft, recording, file)


def is_whole(file: FieldFile) -> bool:
    """Whether an .npz file is there and not cut short, at the cost of a few reads."""
    return bool(file) and zipfile.is_zipfile(file.path)


def is_whole_mp4(path: Path) -> bool:
    """Each box begins with its length and kind, and the last one ends with the file."""
    size, position, kinds = path.stat().st_size, 0, set()
    with path.open("rb") as file:
        while position < size:
            file.seek(position)
            length, kind = int.from_bytes(file.read(4)), file.read(4)
            kinds.add(kind)
            position += length or size
    return position == size and {b"moov", b"mdat"} <= kinds


def delete_folder(folder: str) -> None:
    shutil.rmtree(default_storage.path(folder), ignore_errors=True)


def delete_on_commit(name: str) -> None:
    """Delete a stored file or folder with this transaction's rows, even if the process is killed.

    The name must never be used again, since the job that makes sure of it may run much later.
    """
    title, due = "Remove deleted files", timezone.now() + settings.JOB_TIMEOUT
    # The background lane may be busy for hours.
    job = enqueue(remove_deleted, title, Lane.REPORT, not_before=due, name=name)

    def delete_now() -> None:
        with suppress(OSError, DatabaseError):
            delete_stored(name)
            job.delete()

    transaction.on_commit(delete_now)


def remove_deleted(run: Run, name: str) -> None:
    delete_stored(name)


def delete_stored(name: str) -> None:
    if not name:
        raise ValueError("An empty name stands for the whole media folder.")
    path = Path(default_storage.path(name))
    with suppress(FileNotFoundError):
        shutil.rmtree(path) if path.is_dir() else path.unlink()


def sha256_of(file: Original) -> str:
    if isinstance(file, Reference):
        return file.sha256
    if (file.stat().st_size if isinstance(file, Path) else file.size) > settings.MAX_UPLOAD_BYTES:
        raise AudioError(TOO_LARGE)
    if isinstance(file, Path):
        return file_sha256(file)
    return hashlib.file_digest(file.open(), "sha256").hexdigest()


@contextmanager
def scratch_copy(file: Original, filename: str) -> Iterator[Path]:
    """A copy or link named "original", with the extension that helps FFmpeg to guess its format."""
    suffix = Path(filename).suffix.lower()
    with tempfile.TemporaryDirectory(prefix="upload-", dir=settings.SCRATCH_DIR) as folder:
        path = Path(folder) / f"original{suffix if re.fullmatch(r'.[a-z0-9]{1,8}', suffix) else ''}"
        if isinstance(file, Reference):
            path.symlink_to(file.file)
        elif isinstance(file, Path):
            shutil.copyfile(file, path)
        elif isinstance(file, TemporaryUploadedFile):
            file_move_safe(file.temporary_file_path(), str(path))
        else:
            with path.open("wb") as copy:
                copy.writelines(file.chunks(2**20))
        if not path.is_symlink():
            flush_to_disk(path)
        yield path


class TidyUploadHandler(TemporaryFileUploadHandler):
    """Django's own leaves its file behind when the disk fills, which keeps the disk full."""

    def receive_data_chunk(self, raw_data: bytes, start: int) -> None:
        try:
            self.file.write(raw_data)
            self.file.flush()
        except OSError:
            with suppress(OSError):
                self.file.close()
            raise


@contextmanager
def adding(recording: Recording) -> Iterator[None]:
    """The transaction in which a recording gets a new folder and its row, or else neither.

    A job removes the folder if the process is killed. It is deleted in this transaction, so it
    never exists beside a saved recording.
    """
    title, due = "Remove an interrupted upload", timezone.now() + GRACE
    job = enqueue(remove_orphan, title, Lane.BACKGROUND, not_before=due, folder=recording.folder)
    unstarted = Job.objects.filter(pk=job.pk, attempt=0)
    try:
        with transaction.atomic():
            if not list(unstarted.select_for_update()):
                raise AudioError("This upload was held up for too long. Try it again.")
            unstarted.delete()
            yield
    except BaseException:
        # An interrupt may also arrive just after the commit, and then the file must stay.
        if not Recording.objects.filter(folder=recording.folder).exists():
            delete_folder(recording.folder)
        with suppress(DatabaseError):
            unstarted.delete()
        raise


def remove_orphan(run: Run, folder: str) -> None:
    """A backup can hold this job, and be restored beside the media of the site that went on."""
    path = Path(default_storage.path(folder))
    is_unused = path.is_dir() and all(x.name.startswith(ADDED_FIRST) for x in path.iterdir())
    if is_unused and not Recording.objects.filter(folder=folder).exists():
        delete_folder(folder)


def load_fingerprints(folder: str) -> np.ndarray | None:
    """Those in a `Recording.folder`, read as they are used. None if missing or cut short."""
    try:
        return np.asarray(np.load(Path(settings.MEDIA_ROOT, folder, FINGERPRINTS), mmap_mode="r"))
    except (EOFError, FileNotFoundError, ValueError):
        return None


def draft_name(recording: Recording) -> str:
    """What a job calls the waveform in its scratch folder."""
    return f"peaks-{recording.pk}.npz"


def load_peaks(recording: Recording) -> Peaks:
    """The stored waveform, or as much of it as the first analysis has decoded."""
    if recording.peaks:
        with suppress(FileNotFoundError, ModelError):
            return _stored_peaks(Path(recording.peaks.path))
    # The job may finish, and take its folder with it, at any moment.
    with suppress(FileNotFoundError):
        for draft in settings.SCRATCH_DIR.glob(f"job-*/{draft_name(recording)}"):
            return Peaks.load(draft)
    return Peaks()


def ranged_response(request: HttpRequest, path: Path | str, content_type: str) -> HttpResponseBase:
    """Serves a private file with Range support, which players need in order to seek."""
    headers = [("Content-Type", content_type), ("Cache-Control", "private, no-cache")]
    try:
        file = StaticFile(str(path), [*headers, ("Accept-Ranges", "bytes")])
    except MissingFileError as error:
        raise Http404("This file is missing from the media folder.") from error
    return WhiteNoiseMiddleware.serve(file, request)


def refer_to(path: Path, share: bytes | memoryview) -> Reference:
    """Not yet saved."""
    found = Reference(path=bytes(path), share=share, fingerprint=fingerprint_of(path))
    found.sha256 = _sha256(path, found.fingerprint)
    found.sample = sample_of(path, path.stat().st_size)
    if fingerprint_of(path) != found.fingerprint:
        raise AudioError("This file is still being written.")
    return found


@lru_cache
def _sha256(path: Path, fingerprint: str) -> str:
    """An import and the check that follows it read a file once between them."""
    return file_sha256(path)


def sample_of(path: Path, size: int) -> bytes:
    """Bytes from all over the first `size`, without the header or an unwritten end of zeros."""
    places = np.linspace(min(HEADER_BYTES, HEADER_SHARE * size), max(size - 4, 0), 1024, dtype=int)
    with path.open("rb") as file:
        return b"".join(os.pread(file.fileno(), 4, place) for place in places).rstrip(b"\0")


def check_reference(reference: Reference) -> str:
    """Notes and returns its fault, after hashing the file if only that can tell."""
    row = Reference.objects.filter(pk=reference.pk, fingerprint=reference.fingerprint)
    if (fault := reference.find_fault()) == "touched":
        try:
            found = refer_to(reference.file, reference.share)
            if found.sha256 == reference.recording.sha256:
                restore_original(reference.recording, found)
                return ""
            row.update(fingerprint=found.fingerprint, sha256=found.sha256, fault="changed")
            return "changed"
        except (AudioError, OSError) as error:
            fault = "denied" if isinstance(error, OSError) else fault
    if fault != reference.fault:
        row.update(fault=fault)
    return fault


def check_all(progress: Progress = lambda _: None) -> dict[Path, str]:
    """A line for each file that has a fault. Jobs that failed for want of another start again."""
    unused = ("sample", "recording__tags", "recording__description")
    references, lines = Reference.objects.select_related("recording").defer(*unused), {}
    for done, reference in enumerate(references):
        progress(done / len(references))
        if fault := check_reference(reference):
            lines[reference.file] = f"{fault:8}{plain_text(str(reference.file))}: {FAULTS[fault]}"
    lacking = Recording.objects.filter(reference__fault__gt="")
    ids, jobs = (set(lacking.values_list(key, flat=True)) for key in ("pk", "analyses__job"))
    failed = Job.objects.filter(state=State.FAILED, error__in=FAULTS.values())
    if ids:
        # A job that names no recording, such as a training, may still lack its file.
        failed = failed.filter(arguments__has_any_keys=["analysis_id", "recording_id"])
    for job in failed:
        if job.pk not in jobs and job.arguments.get("recording_id") not in ids:
            failed.filter(pk=job.pk).update(**AFRESH)
    return lines


def check_references(run: Run) -> None:
    check_all(run.progress("Checking files"))
