"""Uploading another system's output, and pairing it with the library's recordings."""

import hashlib
import json
from collections.abc import Sequence

from django.core.files import File
from django.db import transaction
from django.db.models import Count, QuerySet

from aedweb.common.forms import plain_text
from aedweb.jobs.models import Job, Lane
from aedweb.jobs.queue import enqueue
from aedweb.jobs.run import Run, Superseded
from aedweb.recordings.models import Recording
from aedweb.reports.models import ReportError, SystemFile, SystemOutput, UploadedSystem
from aedweb.truth.annotations import typed_labels
from aedweb.truth.models import GroundTruth, runs_past_end
from detection.annotations.recordings import namesakes
from detection.core.errors import DetectionError
from detection.evaluation.evaluate import has_scores
from detection.evaluation.metrics import in_label_order
from detection.evaluation.tracks import MAX_ZIP_BYTES, Track, read_files, single, unpacked_size
from detection.evaluation.wording import some

# Up to this size the answer comes at once; more is left to a job.
MOST_READ_AT_ONCE = 2**20
MOST_WARNINGS = 20
Files = Sequence[tuple[str, bytes]]


def upload_system(
    name: str, output: Sequence[File], labels: str = "", unit: str = ""
) -> UploadedSystem:
    """`labels` adds those, between commas, that the system knows and never detected."""
    limit = f"An upload may hold {MAX_ZIP_BYTES // 2**20} MB, also when unzipped."
    if sum(file.size for file in output) > MAX_ZIP_BYTES:
        raise ReportError(limit)
    files = [(plain_text(file.name or ""), file.read()) for file in output]
    if (size := sum(unpacked_size(*file) for file in files)) > MAX_ZIP_BYTES:
        raise ReportError(limit)
    system = UploadedSystem(name=name, labels=typed_labels(labels.split(","), {}))
    if size <= MOST_READ_AT_ONCE:
        outputs = _read(system, files, unit)
        twin = UploadedSystem.objects.filter(name=name, sha256=system.sha256).first()
        return twin or _store(system, outputs)
    with transaction.atomic():
        system.save()
        SystemFile.objects.bulk_create(
            SystemFile(system=system, name=x, content=y) for x, y in files
        )
        title = f"Read the output of {name}"
        system.job = enqueue(
            read_system, title=title, lane=Lane.REPORT, system_id=system.pk, unit=unit
        )
        system.save()
    return system


def counted() -> QuerySet[UploadedSystem]:
    """Newest first, each with the number of `recordings` that it has output for."""
    systems = UploadedSystem.objects.select_related("job")
    return systems.annotate(recordings=Count("outputs")).order_by("-id")


def read_system(run: Run, system_id: int, unit: str) -> None:
    if not (system := UploadedSystem.objects.filter(pk=system_id).first()):
        raise Superseded
    run.progress("Reading")(0)
    try:
        outputs = _read(system, [(x.name, bytes(x.content)) for x in system.files.all()], unit)
    except DetectionError:
        system.files.all().delete()
        raise
    with run.finishing():
        system.files.all().delete()
        _store(system, outputs)


@transaction.atomic
def delete_system(system: UploadedSystem) -> None:
    """Reports keep their figures."""
    jobs = Job.objects.filter(pk=system.job_id or 0)
    list(jobs.select_for_update())
    system.delete()
    jobs.delete()


def _read(system: UploadedSystem, files: Files, unit: str) -> dict[int, list]:
    """Fills in the system, and gives the rows of each recording by its id."""
    read = read_files(files, unit or None)
    if not read.tracks:
        raise ReportError(" ".join(["There is no annotation file here.", *read.warnings[:1]]))
    paired, warnings = _pair(read.tracks)
    events = [track.events for track in paired.values()]
    system.labels = in_label_order([*system.labels, *(e.label for x in events for e in x)])
    if not system.labels:
        raise ReportError("The files hold no events.")
    system.has_scores = has_scores(events)
    system.warnings = [plain_text(text) for text in (*warnings, *read.warnings)[:MOST_WARNINGS]]
    outputs = {
        pk: [
            [e.span.start, e.span.end, e.label, e.score, e.speaker, e.gender] for e in track.events
        ]
        for pk, track in paired.items()
    }
    content = json.dumps([system.labels, sorted(outputs.items())])
    system.sha256 = hashlib.sha256(content.encode()).hexdigest()
    return outputs


@transaction.atomic
def _store(system: UploadedSystem, outputs: dict[int, list]) -> UploadedSystem:
    system.save()
    left = set(Recording.objects.values_list("pk", flat=True))
    rows = (
        SystemOutput(system=system, recording_id=pk, event_rows=outputs[pk])
        for pk in outputs.keys() & left
    )
    SystemOutput.objects.bulk_create(rows, batch_size=200)
    return system


def _pair(tracks: list[Track]) -> tuple[dict[int, Track], list[str]]:
    """Of recordings that share a name, the one with ground truth is meant."""
    rows = Recording.objects.values_list("pk", "filename", "title", "duration")
    names, durations = {pk: names for pk, *names, _ in rows}, {row[0]: row[3] for row in rows}
    annotated = set(GroundTruth.objects.values_list("recording", flat=True))
    paired, ambiguous = {}, []
    for found, ids in namesakes({track: (track.name, track.stated) for track in tracks}, names):
        track, meant = single(found), [pk for pk in ids if pk in annotated] or ids
        if len(meant) == 1:
            paired[meant[0]] = track
        else:
            ambiguous.append(track)
    placed = {*paired.values(), *ambiguous}
    late = [
        x for pk, x in paired.items() if any(runs_past_end(e.span, durations[pk]) for e in x.events)
    ]
    problems = {
        "No recording has this file name or title": [x for x in tracks if x not in placed],
        "Several recordings have this name": ambiguous,
        "Events run past the end of the recording, where nothing is scored": late,
    }
    warnings = [
        f"{text}: {some([x.name for x in found])}." for text, found in problems.items() if found
    ]
    if not paired:
        raise ReportError(" ".join([*warnings, "Name each file after its recording."]))
    return paired, warnings
