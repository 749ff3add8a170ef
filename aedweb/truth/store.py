"""Every change to a recording's ground truth."""

import time
from collections.abc import Iterable, Sequence
from datetime import timedelta

from django.db import transaction
from django.utils import timezone

from aedweb.common.text import plain_text
from aedweb.recordings.models import Recording
from aedweb.truth.models import END_TOLERANCE, AnnotationFile, GroundTruth, ShowMapping
from aedweb.truth.reading import Reading, labels_in, remembered_mapping
from detection.annotations import parse_annotations
from detection.annotations.collector import quoted
from detection.annotations.mapping import LabelMapping, mapping_to_json, to_events
from detection.core.errors import AnnotationError, DetectionError
from detection.core.events import Event, Span, merge_spans

DRAFT_LIFETIME = timedelta(days=1)


class StaleTruth(DetectionError):
    """Saving would overwrite work that the caller has not seen."""


def truth_of(recording: Recording) -> GroundTruth | None:
    return GroundTruth.objects.filter(recording=recording).first()


def attach_file(
    recording: Recording,
    filename: str,
    data: bytes,
    *,
    labels: Sequence[str] | None = None,
    spans: Sequence[Span] | None = None,
    named: str | None = None,
    version: int | None = None,
) -> GroundTruth:
    """Save a file with the answers that its preview would start from.

    `named` picks one of several recordings in the file. Without `version`, an uploaded ground
    truth is replaced but a corrected one is not.
    """
    whole = parse_annotations(data)
    reading = Reading.of(recording, whole, named)
    if reading is None:
        names = ", ".join(quoted(name[-40:]) for name in whole.recordings[:5])
        raise AnnotationError(
            f"The file covers {len(whole.recordings)} recordings, such as {names}, and no single"
            f" one is named like {quoted(named or recording.filename)}. Say which to use."
        )
    labels = labels_in(reading.mapping) if labels is None else labels
    if not labels:
        raise AnnotationError("The file holds no events. Say which labels it covers.")
    with transaction.atomic():
        draft = keep_draft(recording, filename, data)
        spans = reading.spans if spans is None else spans
        return save_upload(draft, reading, {}, labels=labels, spans=spans, version=version)


def keep_draft(recording: Recording, filename: str, data: bytes) -> AnnotationFile:
    abandoned = timezone.now() - DRAFT_LIFETIME
    AnnotationFile.objects.filter(truth=None, created_at__lt=abandoned).only("pk").delete()
    name = plain_text(filename) or "annotations"
    return AnnotationFile.objects.create(recording=recording, name=name, content=data)


@transaction.atomic
def save_upload(
    file: AnnotationFile,
    reading: Reading,
    chosen: LabelMapping,
    *,
    labels: Sequence[str],
    spans: Sequence[Span],
    version: int | None,
) -> GroundTruth:
    """`chosen` holds a person's answers, which the recording's show remembers."""
    truth = _claim(reading.recording, version)
    replaced = truth.file_id
    mapping = reading.mapping | dict(chosen)
    truth.source, truth.file, truth.filename = GroundTruth.Source.UPLOADED, file, file.name
    truth.named, truth.mapping = reading.named, mapping_to_json(chosen)
    truth.approximate, truth.file_warnings = reading.annotations.approximate, reading.warnings
    _save(truth, to_events(reading.annotations.rows, mapping), labels, spans)
    if replaced != file.pk:
        _delete_file(replaced)
    _remember(reading, chosen)
    return truth


@transaction.atomic
def save_corrections(
    recording: Recording,
    events: Iterable[Event],
    *,
    labels: Sequence[str],
    spans: Sequence[Span],
    version: int,
) -> GroundTruth:
    """`version` is the one that the editor loaded, or 0 for none. An uploaded file stays."""
    truth = _claim(recording, version)
    truth.source, truth.approximate, truth.file_warnings = GroundTruth.Source.CORRECTED, False, []
    _save(truth, sorted(events), labels, spans)
    return truth


@transaction.atomic
def delete_truth(recording: Recording, version: int) -> None:
    truth = _claim(recording, version)
    if truth.pk:
        truth.delete()
        _delete_file(truth.file_id)


def _delete_file(pk: int | None) -> None:
    if pk is not None:
        AnnotationFile.objects.filter(pk=pk).only("pk").delete()


def _claim(recording: Recording, version: int | None) -> GroundTruth:
    """The row to change, locked. The lock is the recording's, as the row may not exist yet."""
    if not Recording.objects.select_for_update().filter(pk=recording.pk).first():
        raise StaleTruth("This recording has been deleted.")
    truth = truth_of(recording) or GroundTruth(version=0)
    if version is None and truth.source == GroundTruth.Source.CORRECTED:
        raise StaleTruth("This recording has corrected ground truth, which the file would replace.")
    if version is not None and version != truth.version:
        raise StaleTruth("Someone else has changed this recording's ground truth meanwhile.")
    truth.recording = recording
    return truth


def _save(
    truth: GroundTruth, events: Iterable[Event], labels: Sequence[str], spans: Sequence[Span]
) -> None:
    truth.event_rows = [[e.span.start, e.span.end, e.label, e.speaker, e.gender] for e in events]
    truth.labels = list(dict.fromkeys(labels))
    truth.span_rows = _span_rows(merge_spans(spans), truth.recording.duration)
    # Counted from the clock, so that a version never comes back after a deletion.
    truth.version = max(truth.version + 1, time.time_ns() // 1000)
    truth.save()


def _span_rows(spans: list[Span], duration: float | None) -> list[list[float]]:
    if duration and spans and spans[0].start <= 0 and spans[0].end >= duration - END_TOLERANCE:
        return []
    return [[span.start, span.end] for span in spans]


def _remember(reading: Reading, chosen: LabelMapping) -> None:
    if not (show := reading.recording.show) or not chosen:
        return
    stored, _ = ShowMapping.objects.select_for_update().get_or_create(show=show)
    mapping = remembered_mapping(show) | dict(chosen)
    unusual = {
        key: meaning for key, meaning in mapping.items() if meaning != reading.usual.get(key)
    }
    stored.mapping = mapping_to_json(unusual)
    stored.save()
