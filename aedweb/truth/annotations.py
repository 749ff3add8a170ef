"""The labels that the site has, and what we would make of an annotation file unasked."""

from collections import defaultdict
from collections.abc import Iterable
from dataclasses import dataclass, replace
from functools import cached_property
from itertools import islice
from typing import Self

from django.db.models import QuerySet
from django.db.models.fields.json import KT

from aedweb.analyses.models import Correction
from aedweb.detectors.models import Detector
from aedweb.recordings.models import Recording, Show
from aedweb.truth.models import GroundTruth, ShowMapping, is_past_end
from detection.annotations.mapping import IGNORED, LabelMapping, default_meaning, mapping_from_json
from detection.annotations.recordings import match_recording
from detection.annotations.rows import Annotations, Row, quoted, tidy
from detection.annotations.vocabulary import Meaning, usual_meaning
from detection.core.events import LABELS, SPEECH, Span, clock
from detection.core.labels import Spellings, label_key
from detection.evaluation.tracks import annotated_span

MAX_OFFERED_LABELS = 100
_FIRST_ROWS, _LATE_ROWS = 200, 50


def spellings_in_use(
    recording: Recording | None = None, *, ignoring: Iterable[int] = ()
) -> Spellings:
    """Where the site has two of one label, the `recording`'s own wins.

    `ignoring` has the ids of corrections that are about to be relabelled.
    """
    truths = GroundTruth.objects.all()
    corrections = Correction.objects.exclude(pk__in=ignoring).exclude(amends__in=ignoring)
    own = []
    if recording and recording.pk:
        own = _used(truths.filter(recording=recording), corrections.filter(recording=recording))
    learned = (label for detector in Detector.objects.available() for label in detector.labels)
    return Spellings([*LABELS, *own, *learned, *_used(truths, corrections)])


def _used(truths: QuerySet[GroundTruth], corrections: QuerySet[Correction]) -> list[str]:
    covered = truths.order_by().values_list("labels", flat=True).distinct()
    added = corrections.order_by().values_list(KT("added__label"), flat=True).distinct()
    return [*sorted({x for labels in covered for x in labels}), *sorted(filter(None, added))]


def remembered_mapping(show: Show | None) -> dict[str, Meaning]:
    stored = ShowMapping.objects.filter(show=show).first() if show else None
    return mapping_from_json(stored.mapping) if stored else {}


def labels_in(mapping: LabelMapping) -> list[str]:
    """Ours in their usual order, then those that are kept as written."""
    used = dict.fromkeys(label for meaning in mapping.values() for label in meaning.labels)
    return [*(label for label in LABELS if label in used), *(x for x in used if x not in LABELS)]


def typed_labels(names: Iterable[str], mapping: LabelMapping) -> list[str]:
    """`Laughs` is laughter, and a label that we do not know is kept as typed."""
    in_use = {label_key(label): Meaning((label,)) for label in labels_in(mapping)}
    known = {label_key(written): meaning for written, meaning in mapping.items()} | in_use
    labels: list[str] = []
    for name in filter(None, map(tidy, names)):
        meaning = known.get(label_key(name)) or usual_meaning(name)
        labels += meaning.labels if meaning else [name]
    return Spellings().of_labels(labels)


@dataclass(frozen=True)
class ParsedAnnotations:
    """`annotations` holds the rows of one recording only."""

    recording: Recording
    annotations: Annotations

    @classmethod
    def of(cls, recording: Recording, whole: Annotations, named: str | None) -> Self | None:
        """`None` if the file covers several recordings and nothing says which this is."""
        if len(whole.recordings) < 2:
            return cls(recording, whole)
        name = match_recording(whole.recordings, [named] if named else _names_of(recording))
        return None if name is None else cls(recording, whole.of_recording(name))

    @property
    def named(self) -> str:
        return next(iter(self.annotations.recordings), "")

    @cached_property
    def rows_by_label(self) -> dict[str, list[Row]]:
        rows = defaultdict(list)
        for row in self.annotations.rows:
            rows[row.key].append(row)
        return dict(rows)

    @cached_property
    def offered(self) -> list[str]:
        """The written labels that a person is asked about, the most frequent first."""
        rows = self.rows_by_label
        return sorted(rows, key=lambda key: -len(rows[key]))[:MAX_OFFERED_LABELS]

    @cached_property
    def spell(self) -> Spellings:
        return spellings_in_use(self.recording)

    def _respelled(self, meaning: Meaning) -> Meaning:
        return replace(meaning, labels=tuple(self.spell.of_labels(meaning.labels)))

    @cached_property
    def usual(self) -> dict[str, Meaning]:
        return {x: self._respelled(default_meaning(y[0])) for x, y in self.rows_by_label.items()}

    @cached_property
    def remembered(self) -> dict[str, Meaning]:
        """The show's answers, also for this file's other spellings of what they were about."""
        answers = remembered_mapping(self.recording.show)
        alike = {label_key(written): meaning for written, meaning in answers.items()}
        here = {x: alike[key] for x in self.rows_by_label if (key := label_key(x)) in alike}
        return {x: self._respelled(meaning) for x, meaning in (here | answers).items()}

    @cached_property
    def mapping(self) -> dict[str, Meaning]:
        known = self.usual | dict.fromkeys(self._rare_and_unknown, IGNORED)
        return {key: self.remembered.get(key, meaning) for key, meaning in known.items()}

    @cached_property
    def _rare_and_unknown(self) -> list[str]:
        """A column of free text would otherwise give thousands of labels."""
        rare = self.usual.keys() - set(self.offered) - self.remembered.keys()
        return [key for key in rare if not set(self.usual[key].labels) <= set(LABELS)]

    @cached_property
    def spans(self) -> list[Span]:
        """The time that the file seems to cover; none for the whole recording."""
        rows, duration = self.annotations.rows, self.recording.duration
        if duration is None or SPEECH not in labels_in(self.mapping):
            return []
        seeming = annotated_span([row.span for row in rows], duration)
        span = Span(seeming.start, min(seeming.end, duration))
        return [span] if 0 < span.duration < duration else []

    @property
    def warnings(self) -> list[str]:
        warnings = list(self.annotations.warnings)
        if self.named and not match_recording([self.named], _names_of(self.recording)):
            warnings.append(f"The file calls its recording {quoted(self.named[-40:])}.")
        if skipped := self.annotations.unannotated_spans:
            listed = ", ".join(f"{clock(x.start)} to {clock(x.end)}" for x in skipped[:5])
            more = f" and {len(skipped) - 5} more stretches" if len(skipped) > 5 else ""
            warnings.append(f"The file marks {listed}{more} as not annotated, so it is not scored.")
        if self._rare_and_unknown:
            warnings.append(
                f"Unknown labels beyond the {MAX_OFFERED_LABELS} most frequent, left out:"
                f" {len(self._rare_and_unknown)}."
            )
        return warnings

    def listed_rows(self) -> list[tuple[Row, bool]]:
        """The first rows and then those past the recording's end, each with whether it is."""
        rows, duration = self.annotations.rows, self.recording.duration
        late = (row for row in rows[_FIRST_ROWS:] if is_past_end(row.span.end, duration))
        listed = (*rows[:_FIRST_ROWS], *islice(late, _LATE_ROWS))
        return [(row, is_past_end(row.span.end, duration)) for row in listed]

    @property
    def span_note(self) -> str:
        if not self.spans:
            return ""
        span = self.spans[0]
        return f"The file has rows only from {clock(span.start)} to {clock(span.end)}."


def _names_of(recording: Recording) -> list[str]:
    return [recording.filename, recording.title]
