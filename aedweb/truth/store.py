"""Every change to a recording's ground truth. Whatever takes time is done before the lock."""

import math
import time
from collections import Counter
from collections.abc import Iterable, Sequence
from datetime import timedelta

from django.db import transaction
from django.utils import timezone

from aedweb.common.errors import Refusal
from aedweb.common.forms import plain_text
from aedweb.recordings.models import Recording
from aedweb.truth import annotations, models
from aedweb.truth.annotations import ParsedAnnotations, labels_in, typed_labels
from aedweb.truth.forms import PreviewForm
from aedweb.truth.models import AnnotationFile, GroundTruth, ShowMapping, Source, TruthPart, renamed
from detection.annotations.mapping import LabelMapping, mapping_to_json, to_events
from detection.annotations.rows import quoted
from detection.annotations.times import UnitError
from detection.core.coverage import ALL_TIME, Coverage
from detection.core.errors import AnnotationError
from detection.core.events import Event, Span, clock, intersect_spans, total_seconds
from detection.evaluation.time_based import speech_by

DRAFT_LIFETIME = timedelta(days=1)
_CHANGED = "Someone else has changed this recording's ground truth meanwhile."
_CORRECTED = "This recording has corrected ground truth, which the file would replace."


class StaleTruth(Refusal):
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
    unit: str = "",
    version: int | None = None,
    replace: bool = True,
) -> GroundTruth:
    """Save a file with the answers that its preview would start from.

    No `spans` means the whole recording, and `None` the time that the file seems to cover.
    `named` picks one of several recordings in the file. Without `version`, uploaded ground truth
    may be overwritten but corrected ground truth may not.
    """
    file = _new_file(recording, filename, data, unit)
    whole = file.annotations()
    parsed = ParsedAnnotations.of(recording, whole, named)
    if parsed is None:
        names = ", ".join(quoted(name[-40:]) for name in whole.recordings[:5])
        raise AnnotationError(
            f"The file covers {len(whole.recordings)} recordings, such as {names}, and no single"
            f" one is named like {quoted(named or recording.filename)}. Say which to use."
        )
    labels = labels_in(parsed.mapping) if labels is None else typed_labels(labels, parsed.mapping)
    if not labels:
        raise AnnotationError("The file holds no events. Say which labels it covers.")
    part = uploaded_part(parsed, labels, parsed.spans if spans is None else spans)
    if parsed.spans and spans is None:
        part.warnings.append(f"{parsed.span_note} Only that time is covered.")
    with transaction.atomic():
        file.save()
        part.file, part.filename = file, file.name
        return _lay(_claim(recording), part, version, replace=replace)


def keep_draft(recording: Recording, filename: str, data: bytes, unit: str = "") -> AnnotationFile:
    """Parses the file, once. One that only lacks a unit is kept, so that the preview can ask."""
    file = _new_file(recording, filename, data, unit)
    try:
        file.parse()
    except UnitError as error:
        file.question = str(error)
    abandoned = timezone.now() - DRAFT_LIFETIME
    AnnotationFile.objects.filter(part=None, created_at__lt=abandoned).only("pk").delete()
    file.save()
    return file


def _new_file(recording: Recording, filename: str, data: bytes, unit: str) -> AnnotationFile:
    name = plain_text(filename) or "annotations"
    return AnnotationFile(recording=recording, name=name, content=data, unit=plain_text(unit)[:40])


def save_upload(file: AnnotationFile, form: PreviewForm) -> GroundTruth:
    """Save a file with a person's answers, which the recording's show remembers."""
    parsed, answers = form.parsed, form.cleaned_data
    part = uploaded_part(parsed, form.covered_labels, [form.covered_span], form.chosen)
    part.file, part.filename = file, file.name
    with transaction.atomic():
        truth = _claim(parsed.recording)
        if not AnnotationFile.objects.filter(pk=file.pk).exists():
            raise StaleTruth(_CHANGED, 409)
        held = TruthPart.objects.filter(file=file)
        # New answers for a saved file change it where it lies, under any later corrections.
        part.pk = held.filter(source=Source.UPLOADED).values_list("pk", flat=True).first()
        held.filter(source=Source.CORRECTED).update(file=None)
        _remember(parsed, form.chosen)
        return _lay(truth, part, answers["version"], replace=answers["replace"])


def uploaded_part(
    parsed: ParsedAnnotations,
    labels: Sequence[str],
    spans: Sequence[Span],
    chosen: LabelMapping | None = None,
) -> TruthPart:
    """What a file says, as a part that is not yet saved."""
    given, duration, chosen = parsed.annotations, parsed.recording.duration, dict(chosen or {})
    part = TruthPart(source=Source.UPLOADED, named=parsed.named, warnings=parsed.warnings)
    labels = parsed.spell.of_labels(labels)
    part.coverage = _coverage(labels, spans, duration).without(given.unannotated_spans)
    if not part.coverage.cut(duration or math.inf):
        raise AnnotationError("None of the covered time is both in the recording and annotated.")
    if duration and any(models.is_past_end(x.end, duration) and x.end < math.inf for x in spans):
        part.warnings.append(f"The covered time is cut to the recording's end, {clock(duration)}.")
    part.mapping, part.approximate = mapping_to_json(chosen), given.approximate
    part.events = parsed.spell.of_events(to_events(given.rows, parsed.mapping | chosen))
    return part


def _coverage(labels: Sequence[str], spans: Sequence[Span], duration: float | None) -> Coverage:
    """What reaches the end stays open, as another analysis may find the audio a frame longer."""
    end = (duration or math.inf) - models.END_TOLERANCE
    opened = [Span(span.start, math.inf) if span.end >= end else span for span in spans]
    return Coverage.of(labels, opened or [ALL_TIME])


def save_corrections(
    recording: Recording,
    events: Iterable[Event],
    *,
    labels: Sequence[str],
    spans: Sequence[Span],
    version: int,
) -> GroundTruth:
    """Adds a stretch of the timeline. `version` is the one that the editor loaded, or 0."""
    spell = annotations.spellings_in_use(recording)
    timeline, part = sorted(spell.of_events(events)), TruthPart(source=Source.CORRECTED)
    part.coverage = coverage = _coverage(spell.of_labels(labels), spans, recording.duration)
    with transaction.atomic():
        truth = _claim(recording)
        names = _align_speakers(truth, timeline, coverage)
        part.events = renamed(coverage.clip(timeline), names)
        return _lay(truth, part, version, replace=False)


def _align_speakers(truth: GroundTruth, timeline: list[Event], new: Coverage) -> dict[str, str]:
    """One voice keeps one name, though it was renamed on the page since the last save.

    Earlier corrections take the timeline's names. The result renames the timeline to a file's.
    """
    parts = list(truth.parts.all())
    left = models.deciding([*(part.coverage for part in parts), new])
    kept = [(part, list(own.clip(part.events))) for part, own in zip(parts, left, strict=False)]
    in_files: dict[str, str] = {}
    for part, events in kept:
        if part.source == Source.UPLOADED:
            in_files |= {ours: name for name, ours in _same_voices(events, timeline).items()}
    for part, events in kept:
        if part.source == Source.CORRECTED:
            names = _same_voices(events, timeline)
            part.events = renamed(part.events, {x: in_files.get(y, y) for x, y in names.items()})
            part.save(update_fields=["event_rows"])
    return in_files


def _lay(truth: GroundTruth, part: TruthPart, version: int | None, *, replace: bool) -> GroundTruth:
    """Puts the part over the others, or with `replace` in their place."""
    others = [each for each in _light_parts(truth) if each.pk != part.pk]
    coverage = part.coverage
    touched = [x for x in others if replace or x.coverage - coverage != x.coverage]
    if version is None and any(each.source == Source.CORRECTED for each in touched):
        raise StaleTruth(_CORRECTED, 409)
    if version not in (None, truth.version) and (touched or part.pk or replace):
        raise StaleTruth(_CHANGED, 409)
    part.truth = truth
    part.save()
    for each in others:
        is_beneath = each.pk < part.pk and not each.coverage - coverage
        # A file outlasts the corrections over it, so that removing them brings it back.
        if replace or (is_beneath and not (each.file_id and part.source == Source.CORRECTED)):
            _delete(each)
    return _summed_up(truth)


@transaction.atomic
def delete_truth(recording: Recording, version: int, part_id: int | None = None) -> None:
    """All of it, or one part."""
    truth = _claim(recording)
    if version != truth.version:
        raise StaleTruth(_CHANGED, 409)
    for part in _light_parts(truth):
        if part_id in (None, part.pk):
            _delete(part)
    if _light_parts(truth):
        _summed_up(truth)
    else:
        truth.delete()


def _light_parts(truth: GroundTruth) -> list[TruthPart]:
    return list(truth.parts.defer("event_rows", "mapping"))


def _delete(part: TruthPart) -> None:
    part.delete()
    if part.file_id is not None:
        AnnotationFile.objects.filter(pk=part.file_id).only("pk").delete()


def _claim(recording: Recording) -> GroundTruth:
    """The row to change, locked. The lock is the recording's, as the row may not exist yet."""
    if not Recording.objects.select_for_update().filter(pk=recording.pk).first():
        raise StaleTruth("This recording has been deleted.", 409)
    truth, _ = GroundTruth.objects.get_or_create(recording=recording, defaults={"version": 0})
    truth.recording = recording
    return truth


def _summed_up(truth: GroundTruth) -> GroundTruth:
    parts = _light_parts(truth)
    left = models.deciding([part.coverage for part in parts])
    in_use = [part for part, own in zip(parts, left, strict=True) if own]
    is_corrected = any(part.source == Source.CORRECTED for part in in_use)
    truth.source = Source.CORRECTED if is_corrected else Source.UPLOADED
    truth.labels = models.sum_up(part.coverage for part in parts).labels
    truth.approximate = any(part.approximate for part in in_use)
    truth.filename = next((part.filename for part in reversed(parts) if part.filename), "")
    # Counted from the clock, so that a version never comes back after a deletion.
    truth.version = max(truth.version + 1, time.time_ns() // 1000)
    truth.save()
    return truth


def _remember(parsed: ParsedAnnotations, chosen: LabelMapping) -> None:
    if not (show := parsed.recording.show) or not chosen:
        return
    stored, _ = ShowMapping.objects.select_for_update().get_or_create(show=show)
    mapping = annotations.remembered_mapping(show) | dict(chosen)
    unusual = {key: meaning for key, meaning in mapping.items() if meaning != parsed.usual.get(key)}
    stored.mapping = mapping_to_json(unusual)
    stored.save()


def _same_voices(these: Iterable[Event], those: Iterable[Event]) -> dict[str, str]:
    """For each speaker of `these`, the one of `those` who holds most of their time, if any does."""
    others, matches = speech_by(those, "speaker"), {}
    for name, turns in speech_by(these, "speaker").items():
        shared = Counter({x: total_seconds(intersect_spans(turns, others[x])) for x in others})
        for other, seconds in shared.most_common(1):
            if seconds * 2 > total_seconds(turns):
                matches[name] = other
    return matches
