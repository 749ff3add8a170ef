"""The forms that upload ground truth and say what it means."""

import math
from collections.abc import Iterable, Iterator
from typing import Any

from django import forms
from django.core.exceptions import ValidationError

from aedweb.common.formatting import label_name, strip_path
from aedweb.truth.annotations import ParsedAnnotations, labels_in, typed_labels
from aedweb.truth.models import AnnotationFile, TruthPart, is_past_end
from detection.annotations.mapping import IGNORED, SPEAKER_NAME, mapping_from_json
from detection.annotations.times import parse_time
from detection.annotations.vocabulary import Meaning
from detection.core.events import FEMALE, LABELS, MALE, MUSIC, SPEECH, Span, clock, total_seconds
from detection.core.labels import Spellings

_MAX_SHARED_CHOICES = 50
_COUNTED = {"samples": "Samples", "frames": "Frames or timecodes"}
_UNITS = {"s": "Seconds", "ms": "Milliseconds", **_COUNTED}
_VOICES = (Meaning((SPEECH,), FEMALE), Meaning((SPEECH,), MALE), SPEAKER_NAME)
# The meanings that the preview offers for any written label.
_OURS = (*(Meaning((label,)) for label in LABELS), *_VOICES, Meaning((SPEECH, MUSIC)))


def _is_ours(meaning: Meaning) -> bool:
    return set(meaning.labels) <= set(LABELS)


def _value_of(meaning: Meaning) -> str:
    if meaning in (IGNORED, SPEAKER_NAME):
        return "ignore" if meaning == IGNORED else "speaker"
    if not _is_ours(meaning):
        # A browser would rewrite line breaks in a value.
        return f"keep:{meaning.labels[0]!a}"
    return ":".join(filter(None, ["+".join(meaning.labels), meaning.gender]))


def _describe(meaning: Meaning, written: str) -> str:
    if meaning == IGNORED:
        return "Ignore"
    if meaning == SPEAKER_NAME:
        return "A speaker’s name"
    if not _is_ours(meaning):
        return "Keep as written" if meaning.labels == (written,) else f"“{meaning.labels[0][:40]}”"
    names = " and ".join(map(label_name, meaning.labels)).capitalize()
    return f"{names}, {meaning.gender} voice" if meaning.gender else names


def shared_meanings(in_use: Iterable[Meaning], spell: Spellings) -> list[Meaning]:
    """People's own labels to choose from: those `in_use` here, and then the rest of the site's."""
    every = dict.fromkeys([*in_use, *(Meaning((label,)) for label in spell.labels)])
    return [meaning for meaning in every if not _is_ours(meaning)][:_MAX_SHARED_CHOICES]


class MeaningField(forms.ChoiceField):
    """Asks what a `written` label means. Keeping it gives the spelling that the site has."""

    def __init__(self, written: str, now: Meaning, shared: list[Meaning], spell: Spellings) -> None:
        meanings = [x for x in (*_OURS, now, *shared, Meaning((spell(written),))) if x != IGNORED]
        self.meanings = {_value_of(meaning): meaning for meaning in (*meanings, IGNORED)}
        super().__init__(
            label=written[:60],
            choices=[(value, _describe(each, written)) for value, each in self.meanings.items()],
            initial=_value_of(now),
            widget=forms.Select({"data-meaning": ""}),
        )

    def clean(self, value: Any) -> Meaning:
        return self.meanings[super().clean(value)]


class TimeField(forms.CharField):
    def to_python(self, value: Any) -> Any:
        if not (text := super().to_python(value)):
            return None
        seconds = parse_time(text)
        if seconds is None or seconds < 0:
            raise ValidationError("Write a time such as 90, 1:30 or 0:01:30.5.")
        return seconds

    def prepare_value(self, value: Any) -> Any:
        return clock(value, 3).removesuffix(".000") if isinstance(value, float) else value


class DeleteForm(forms.Form):
    version = forms.IntegerField()
    part = forms.IntegerField(required=False)


class OwnLabelsField(forms.CharField):
    """Labels of a person's own, between commas."""

    def __init__(self) -> None:
        super().__init__(label="Labels of your own", required=False, max_length=1000)
        self.widget.attrs["placeholder"] = "jingle, advert"

    def clean(self, value: Any) -> list[str]:
        return typed_labels(super().clean(value).split(","), {})


class UnitForm(forms.Form):
    unit = forms.ChoiceField(label="Unit", label_suffix="", choices=_UNITS)
    rate = forms.FloatField(
        label="Per second", label_suffix="", required=False, min_value=1, max_value=1e6
    )

    @classmethod
    def of(cls, file: AnnotationFile) -> "UnitForm":
        unit, _, rate = file.unit.partition("@")
        suggested = "frames" if "timecode" in file.question else "ms" if file.question else "s"
        return cls(initial={"unit": unit or suggested, "rate": rate})

    def clean(self) -> None:
        if self.cleaned_data.get("unit") in _COUNTED and not self.cleaned_data.get("rate", 1):
            self.add_error("rate", "Give the rate, such as 48000 for samples or 25 for frames.")

    @property
    def stated(self) -> str:
        unit, rate = self.cleaned_data["unit"], self.cleaned_data["rate"]
        return f"{unit}@{round(rate, 4):.10g}" if unit in _COUNTED else unit


class PreviewForm(forms.Form):
    """A meaning for each written label, and what the file covers."""

    # Of the ground truth that the page was drawn from; 0 if there was none.
    version = forms.IntegerField()
    labels = forms.MultipleChoiceField(
        choices=[(label, label_name(label)) for label in LABELS],
        required=False,
        widget=forms.CheckboxSelectMultiple,
    )
    own_labels = OwnLabelsField()
    replace = forms.BooleanField(required=False)
    start = TimeField(label="From", required=False)
    end = TimeField(label="To", required=False)

    def __init__(self, data: Any, parsed: ParsedAnnotations, saved: TruthPart | None) -> None:
        """`saved` holds earlier answers for the same file, which the form starts from."""
        mapping = parsed.mapping | (mapping_from_json(saved.mapping) if saved else {})
        spans = saved.coverage.spans if saved else parsed.spans
        covered = saved.labels if saved else labels_in(mapping)
        initial: dict[str, Any] = {"labels": [label for label in covered if label in LABELS]}
        initial["own_labels"] = ", ".join(
            x for x in covered if x not in (*LABELS, *labels_in(mapping))
        )
        if spans:
            start, end = float(spans[0].start), float(spans[-1].end)
            initial |= {"start": start or None, "end": end if end < math.inf else None}
        super().__init__(data, initial=initial, label_suffix="")
        self.parsed = parsed
        self.fields["start"].widget.attrs["placeholder"] = "the start"
        self.fields["end"].widget.attrs["placeholder"] = "the end"
        in_use = [*parsed.remembered.values(), *(mapping[key] for key in parsed.offered)]
        shared = shared_meanings(in_use, parsed.spell)
        for number, key in enumerate(parsed.offered):
            written = key.removesuffix(" (tier)") or key
            field = MeaningField(written, mapping[key], shared, parsed.spell)
            self.fields[f"meaning_{number}"] = field

    def written_labels(self) -> Iterator[dict[str, Any]]:
        """Each one's field and rows. `strip` is an SVG path of where they lie in the recording."""
        parsed = self.parsed
        ends = (row.span.end for row in parsed.annotations.rows)
        length = parsed.recording.duration or max(ends, default=0.0) or 1.0
        for number, key in enumerate(parsed.offered):
            spans = [row.span for row in parsed.rows_by_label[key]]
            yield {
                "key": key,
                "field": self[f"meaning_{number}"],
                "count": len(spans),
                "seconds": total_seconds(spans),
                "strip": strip_path(spans, length),
                "example": parsed.rows_by_label[key][0],
                "is_remembered": key in parsed.remembered,
            }

    @property
    def chosen(self) -> dict[str, Meaning]:
        return {x: self.cleaned_data[f"meaning_{i}"] for i, x in enumerate(self.parsed.offered)}

    @property
    def covered_labels(self) -> list[str]:
        """A label kept as written is covered by the file that brings it."""
        kept = [x for x in labels_in(self.parsed.mapping | self.chosen) if x not in LABELS]
        return [*self.cleaned_data["labels"], *kept, *self.cleaned_data["own_labels"]]

    @property
    def covered_span(self) -> Span:
        start, end = self.cleaned_data["start"], self.cleaned_data["end"]
        return Span(start or 0.0, math.inf if end is None else end)

    def clean(self) -> None:
        if self.errors:
            return
        if not self.covered_labels:
            self.add_error("labels", "Tick at least one label that the file covers.")
        if self.covered_span.duration <= 0:
            self.add_error("end", "The span must end after it starts.")
        elif is_past_end(self.covered_span.start, self.parsed.recording.duration):
            self.add_error("start", "The recording is over by then.")
