from typing import Any

from django import forms
from django.core.exceptions import ValidationError

from aedweb.common.formatting import label_name
from aedweb.truth.choices import choices_for, describe, value_of
from aedweb.truth.models import GroundTruth, runs_past_end
from aedweb.truth.reading import Reading, labels_in
from detection.annotations.mapping import mapping_from_json
from detection.annotations.spellings import Meaning
from detection.annotations.times import format_clock, parse_time
from detection.core.events import LABELS, Span

_MAX_SHARED_CHOICES = 12


class TimeField(forms.CharField):
    def to_python(self, value: Any) -> Any:
        if not (text := super().to_python(value)):
            return None
        seconds = parse_time(text)
        if seconds is None or seconds < 0:
            raise ValidationError("Write a time such as 90, 1:30 or 0:01:30.5.")
        return seconds

    def prepare_value(self, value: Any) -> Any:
        return format_clock(value).removesuffix(".000") if isinstance(value, float) else value


class VersionForm(forms.Form):
    """The version of the ground truth that the page was drawn from; 0 if there was none."""

    version = forms.IntegerField()


class PreviewForm(VersionForm):
    """A meaning for each written label, and what the file covers."""

    labels = forms.MultipleChoiceField(
        choices=[(label, label_name(label)) for label in LABELS],
        required=False,
        widget=forms.CheckboxSelectMultiple,
    )
    start = TimeField(label="From", required=False)
    end = TimeField(label="To", required=False)

    def __init__(self, data: Any, reading: Reading, saved: GroundTruth | None) -> None:
        """`saved` holds earlier answers for the same file, which the form starts from."""
        mapping = reading.mapping | (mapping_from_json(saved.mapping) if saved else {})
        spans = [Span(*row) for row in saved.span_rows] if saved else reading.spans
        covered = saved.labels if saved else labels_in(mapping)
        initial: dict[str, Any] = {"labels": [label for label in covered if label in LABELS]}
        if spans:
            initial |= {"start": float(spans[0].start), "end": float(spans[-1].end)}
        super().__init__(data, initial=initial, label_suffix="")
        self.reading = reading
        self.fields["start"].widget.attrs["placeholder"] = "the start"
        self.fields["end"].widget.attrs["placeholder"] = "the end"
        self.choices = self._add_meanings(mapping)

    def _add_meanings(self, mapping: dict[str, Meaning]) -> dict[str, dict[str, Meaning]]:
        in_use = [
            *self.reading.remembered.values(),
            *map(mapping.__getitem__, self.reading.offered),
        ]
        shared = [*dict.fromkeys(each for each in in_use if not set(each.labels) <= set(LABELS))]
        choices = {}
        for number, key in enumerate(self.reading.offered):
            written = key.removesuffix(" (tier)") or key
            choices[key] = choices_for(written, [mapping[key], *shared[:_MAX_SHARED_CHOICES]])
            self.fields[f"meaning_{number}"] = forms.ChoiceField(
                choices=[(value, describe(each, written)) for value, each in choices[key].items()],
                initial=value_of(mapping[key]),
                widget=forms.Select({"data-meaning": ""}),
            )
        return choices

    @property
    def chosen(self) -> dict[str, Meaning]:
        return {
            key: options[self.cleaned_data[f"meaning_{number}"]]
            for number, (key, options) in enumerate(self.choices.items())
        }

    @property
    def covered_labels(self) -> list[str]:
        """A label kept as written is covered by the file that brings it."""
        kept = [x for x in labels_in(self.reading.mapping | self.chosen) if x not in LABELS]
        return [*self.cleaned_data["labels"], *kept]

    @property
    def covered_spans(self) -> list[Span]:
        start, end = self.cleaned_data["start"] or 0.0, self.cleaned_data["end"]
        if not start and end is None:
            return []
        last = max((row.span.end for row in self.reading.annotations.rows), default=0.0)
        return [Span(start, self.reading.recording.duration or last if end is None else end)]

    def clean(self) -> None:
        if self.errors:
            return
        if not self.covered_labels:
            self.add_error("labels", "Tick at least one label that the file covers.")
        for span in self.covered_spans:
            if span.duration <= 0:
                self.add_error("end", "The span must end after it starts.")
            elif runs_past_end(Span(0, span.start), self.reading.recording.duration):
                self.add_error("start", "The recording is over by then.")
