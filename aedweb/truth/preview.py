"""What the pages show of a reading, and of saved ground truth."""

from collections import defaultdict
from dataclasses import dataclass
from itertools import islice

from django.forms import BoundField

from aedweb.truth.forms import PreviewForm
from aedweb.truth.layers import deciding
from aedweb.truth.models import GroundTruth, TruthPart, runs_past_end
from aedweb.truth.reading import ParsedAnnotations
from detection.annotations.rows import Row
from detection.core.coverage import Stretch
from detection.core.events import Span, merge_spans, total_seconds

STRIP_WIDTH = 400
_FIRST_ROWS = 200
_LATE_ROWS = 50


@dataclass(frozen=True)
class WrittenLabel:
    """`strip` is an SVG path of where the label lies in the recording."""

    key: str
    field: BoundField
    count: int
    seconds: float
    strip: str
    example: Row
    is_remembered: bool


def written_labels(form: PreviewForm) -> list[WrittenLabel]:
    reading = form.reading
    rows = defaultdict(list)
    for row in reading.annotations.rows:
        rows[row.key].append(row)
    length = reading.recording.duration or max(
        (row.span.end for row in reading.annotations.rows), default=0.0
    )
    return [
        WrittenLabel(
            key=key,
            field=form[f"meaning_{number}"],
            count=len(spans),
            seconds=total_seconds(spans),
            strip=_strip(spans, length or 1.0),
            example=rows[key][0],
            is_remembered=key in reading.remembered,
        )
        for number, key in enumerate(reading.offered)
        for spans in [[row.span for row in rows[key]]]
    ]


def _strip(spans: list[Span], length: float) -> str:
    step = length / STRIP_WIDTH
    shown = (span for span in merge_spans(spans, gap=step) if span.start < length)
    bars = ((span.start / step, max(1.0, span.duration / step)) for span in shown)
    return "".join(f"M{left:.1f} 0h{width:.1f}v1H{left:.1f}z" for left, width in bars)


def listed_parts(truth: GroundTruth) -> list[tuple[TruthPart, list[Stretch]]]:
    """Each part with the stretches for which it counts."""
    covered = truth.spans
    left = deciding([part.coverage.within(covered) for part in truth.all_parts])
    return [(part, own.stretches) for part, own in zip(truth.all_parts, left, strict=True)]


def listed_rows(reading: ParsedAnnotations) -> list[tuple[Row, bool]]:
    """The first rows and then those past the recording's end, each with whether it is."""
    rows, duration = reading.annotations.rows, reading.recording.duration
    late = (row for row in rows[_FIRST_ROWS:] if runs_past_end(row.span, duration))
    listed = (*rows[:_FIRST_ROWS], *islice(late, _LATE_ROWS))
    return [(row, runs_past_end(row.span, duration)) for row in listed]
