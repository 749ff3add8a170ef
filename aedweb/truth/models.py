"""A recording's ground truth: its saves, laid over each other, and their files."""

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import replace
from functools import cached_property, partial, reduce
from operator import or_

from django.db import models

from aedweb.common.throttle import LARGE_BYTES, run_in_child
from aedweb.recordings.models import TITLE_LENGTH, Recording, Show
from detection.annotations import parse_to_bytes
from detection.annotations.rows import Annotations
from detection.annotations.times import UnitError
from detection.core.coverage import Coverage
from detection.core.events import Event, Span, clock
from detection.core.labels import Spellings

# Tools round their times, and decoders differ by a frame or two.
END_TOLERANCE = 0.1


def is_past_end(time: float, duration: float | None) -> bool:
    return duration is not None and time > duration + END_TOLERANCE


def past_end_warnings(spans: Iterable[Span], duration: float | None) -> list[str]:
    ends = [span.end for span in spans if is_past_end(span.end, duration)]
    if duration is None or not ends:
        return []
    return [
        f"{len(ends)} {'row runs' if len(ends) == 1 else 'rows run'} past the end of the recording"
        f" ({clock(duration)}), as far as {clock(max(ends))}. The times are kept, but only the"
        " recording can be scored. Is this the right file, and is it in seconds?"
    ]


class Source(models.TextChoices):
    UPLOADED = "uploaded"
    CORRECTED = "corrected"


class AnnotationFile(models.Model):
    """A file as it was uploaded; a draft until a `TruthPart` points at it.

    It is small, so it lives in the database and changes in one transaction with its events.
    `parsed` holds what was read in `unit`, so that no later request parses it again, and
    `question` says why it cannot be read until a unit is stated.
    """

    recording = models.ForeignKey(Recording, models.CASCADE, related_name="annotation_files")
    name = models.CharField(max_length=TITLE_LENGTH)
    content = models.BinaryField()
    unit = models.CharField(max_length=40, blank=True)
    parsed = models.BinaryField(default=b"")
    question = models.TextField(blank=True)
    created_at = models.DateTimeField(auto_now_add=True)

    def __str__(self) -> str:
        return self.name

    def parse(self) -> None:
        """A large file is parsed in a process of its own, so that pages stay quick meanwhile."""
        work = partial(parse_to_bytes, bytes(self.content), self.unit, self.recording.duration)
        self.parsed = run_in_child(work) if len(self.content) > LARGE_BYTES else work()

    def annotations(self) -> Annotations:
        if self.question:
            raise UnitError(self.question)
        if not self.parsed:
            self.parse()
        return Annotations.from_bytes(bytes(self.parsed))


class GroundTruth(models.Model):
    """What really happens in a recording: its `parts`, each laid over those before it.

    `version` changes at every save. The other fields sum the parts up, for lists.
    """

    recording = models.OneToOneField(Recording, models.CASCADE, related_name="ground_truth")
    version = models.BigIntegerField()
    source = models.CharField(max_length=10, choices=Source)
    labels = models.JSONField(default=list)
    approximate = models.BooleanField(default=False)
    filename = models.CharField(max_length=TITLE_LENGTH, blank=True)
    updated = models.DateTimeField(auto_now=True)

    @cached_property
    def all_parts(self) -> list["TruthPart"]:
        """Read once, so that the events and the coverage are of one moment."""
        return list(self.parts.all())

    def respell(self, spell: Spellings) -> None:
        """In memory, before its events are read: recordings may spell one label differently."""
        self.labels = spell.of_labels(self.labels)
        for part in self.all_parts:
            part.coverage = spell.of_coverage(part.coverage)
            for row in part.event_rows:
                row[2] = spell(row[2])

    @cached_property
    def events(self) -> list[Event]:
        """As given, also where they are not covered: scorers merge and clip them."""
        return flatten([(part.coverage, part.events) for part in self.all_parts])

    @property
    def coverage(self) -> Coverage:
        """Cut to the audio. Until its length is known, the last time stated stands for the end."""
        covered = sum_up(part.coverage for part in self.all_parts)
        if self.recording.duration:
            return covered.cut(self.recording.duration)
        spans = (*covered.spans, *(event.span for event in self.events))
        return covered.cut(max((x.end for x in spans if x.end < float("inf")), default=0.0))

    @property
    def spans(self) -> list[Span]:
        return self.coverage.spans

    @property
    def parts_in_force(self) -> list[tuple["TruthPart", Coverage]]:
        """Each part with what it decides."""
        covered = self.spans
        left = deciding([part.coverage.within(covered) for part in self.all_parts])
        return list(zip(self.all_parts, left, strict=True))

    @property
    def warnings(self) -> list[str]:
        noted = dict.fromkeys(warning for part in self.all_parts for warning in part.warnings)
        spans = (event.span for event in self.events)
        return [*noted, *past_end_warnings(spans, self.recording.duration)]


class TruthPart(models.Model):
    """One save: a file, or a stretch of the corrected timeline.

    `covered` is a `Coverage`, open-ended where it reaches the end of the audio. `named` is the
    recording's name inside the file, and `mapping` gave its labels their meaning.
    """

    truth = models.ForeignKey(GroundTruth, models.CASCADE, related_name="parts")
    source = models.CharField(max_length=10, choices=Source)
    event_rows = models.JSONField(default=list)
    labels = models.JSONField(default=list)
    covered = models.JSONField(default=dict)
    approximate = models.BooleanField(default=False)
    file = models.OneToOneField(AnnotationFile, models.SET_NULL, null=True, related_name="part")
    filename = models.CharField(max_length=TITLE_LENGTH, blank=True)
    named = models.TextField(blank=True)
    mapping = models.JSONField(default=dict)
    warnings = models.JSONField(default=list)

    class Meta:
        ordering = ["pk"]

    def __str__(self) -> str:
        return self.filename if self.source == Source.UPLOADED else "Corrected on the timeline"

    @property
    def coverage(self) -> Coverage:
        # PostgreSQL does not keep the order of an object's keys.
        return Coverage.from_json({label: self.covered.get(label, []) for label in self.labels})

    @coverage.setter
    def coverage(self, coverage: Coverage) -> None:
        self.labels, self.covered = coverage.labels, coverage.to_json()

    @property
    def events(self) -> list[Event]:
        return [
            Event(Span(start, end), label, speaker=speaker, gender=gender)
            for start, end, label, speaker, gender in self.event_rows
        ]

    @events.setter
    def events(self, events: Iterable[Event]) -> None:
        self.event_rows = [[e.span.start, e.span.end, e.label, e.speaker, e.gender] for e in events]


class ShowMapping(models.Model):
    """The meanings that people chose for a show's labels, where they differ from the usual."""

    show = models.OneToOneField(Show, models.CASCADE, related_name="label_mapping")
    mapping = models.JSONField(default=dict)


def flatten(layers: Sequence[tuple[Coverage, list[Event]]]) -> list[Event]:
    """For each label and moment, the last layer that covers it decides."""
    if len(layers) == 1:
        return layers[0][1]
    events: list[Event] = []
    seams: set[tuple[str, float]] = set()
    decided = deciding([coverage for coverage, _ in layers])
    everything = sum_up(decided)
    for (_, given), own in zip(layers, decided, strict=True):
        left = Coverage.of({event.label for event in given}) - (everything - own)
        events += left.clip(given)
        seams |= {(label, span.end) for label, lane in own.lanes.items() for span in lane}
    return _rejoined(sorted(events), seams)


def sum_up(coverages: Iterable[Coverage]) -> Coverage:
    return reduce(or_, coverages, Coverage())


def deciding(coverages: Sequence[Coverage]) -> list[Coverage]:
    """What is left of each under those after it."""
    later, left = Coverage(), []
    for coverage in reversed(coverages):
        left.append(coverage - later)
        later |= coverage
    return left[::-1]


def _rejoined(events: list[Event], seams: set[tuple[str, float]]) -> list[Event]:
    """A sound that goes on where one stretch meets the next is one event."""
    joined: list[Event] = []
    ending: dict[tuple[float, str, str, str], int] = {}
    for event in events:
        kind = event.label, event.speaker, event.gender
        index = ending.pop((event.span.start, *kind), len(joined))
        if index < len(joined):
            joined[index] = replace(event, span=Span(joined[index].span.start, event.span.end))
        else:
            joined.append(event)
        if (event.label, event.span.end) in seams:
            ending[event.span.end, *kind] = index
    return joined


def renamed(events: Iterable[Event], names: Mapping[str, str]) -> list[Event]:
    return [replace(event, speaker=names.get(event.speaker, event.speaker)) for event in events]
