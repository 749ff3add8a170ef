"""Originals that were imported in place. They are only ever read."""

import hashlib
import os
from functools import lru_cache
from pathlib import Path

import numpy as np

from aedweb.common.forms import plain_text
from aedweb.jobs.models import Job, State
from aedweb.jobs.queue import AFRESH
from aedweb.jobs.run import Run
from aedweb.recordings import files
from aedweb.recordings.models import FAULTS, Recording, Reference, fingerprint_of
from detection.core.errors import AudioError
from detection.core.runtime import Progress

# A recorder goes back to its header to write lengths and an index: this share, up to these bytes.
HEADER_SHARE, HEADER_BYTES = 0.01, 2**14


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
    with path.open("rb") as file:
        return hashlib.file_digest(file, "sha256").hexdigest()


def sample_of(path: Path, size: int) -> bytes:
    """Bytes from all over the first `size`, without the header or an unwritten end of zeros."""
    places = np.linspace(min(HEADER_BYTES, HEADER_SHARE * size), max(size - 4, 0), 1024, dtype=int)
    with path.open("rb") as file:
        return b"".join(os.pread(file.fileno(), 4, place) for place in places).rstrip(b"\0")


def check(reference: Reference) -> str:
    """Notes and returns its fault, after hashing the file if only that can tell."""
    row = Reference.objects.filter(pk=reference.pk, fingerprint=reference.fingerprint)
    if (fault := reference.find_fault()) == "touched":
        try:
            found = refer_to(reference.file, reference.share)
            if found.sha256 == reference.recording.sha256:
                files.restore_original(reference.recording, found)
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
        if fault := check(reference):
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
