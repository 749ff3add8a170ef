"""How an edit of an episode states its fields, and the checks that several edits share."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass
from typing import Any, TypeVar

from django import forms
from django.core.exceptions import ValidationError

from aedweb.common.forms import valid
from aedweb.episodes.episode import Episode
from detection.core.events import Span, clock

Apply = Callable[..., None]
Prepare = Callable[[Episode, dict[str, Any]], None]
Found = TypeVar("Found")
ID = forms.IntegerField()


@dataclass(frozen=True)
class Change:
    """`apply(episode, user, **values)` raises `ValidationError` if they do not fit the episode.

    Before the episode is locked, `prepare` does any slow work, and adds its results to the values.
    """

    apply: Apply
    fields: dict[str, forms.Field]
    prepare: Prepare | None

    def values_in(self, data: Mapping[str, Any], episode: Episode) -> dict[str, Any]:
        """Of the fields that were sent."""
        form = forms.Form(data)
        form.fields = self.fields
        values = {x: y for x, y in valid(form, naming=True).cleaned_data.items() if x in data}
        if self.prepare:
            self.prepare(episode, values)
        return values


CHANGES: dict[str, Change] = {}


def change(prepare: Prepare | None = None, /, **fields: forms.Field) -> Callable[[Apply], Apply]:
    """Offers a function such as `add_event` to the page, as "add-event"."""

    def offer(apply: Apply) -> Apply:
        CHANGES[apply.__name__.replace("_", "-")] = Change(apply, fields, prepare)
        return apply

    return offer


def require(found: Found | None, refusal: str) -> Found:
    if not found:
        raise ValidationError(refusal)
    return found


def span_within(duration: float, start: float, end: float) -> Span:
    """An end past the recording's own is taken to mean that one."""
    span = Span(round(start, 3), round(min(end, duration), 3))
    if start >= duration:
        raise ValidationError(f"The recording ends at {clock(duration, 1)}.")
    if span.duration <= 0:
        raise ValidationError("The end must come after the start.")
    return span


class SpanForm(forms.Form):
    start = forms.FloatField(min_value=0)
    end = forms.FloatField(min_value=0)

    def span_within(self, duration: float) -> Span:
        return span_within(duration, self.cleaned_data["start"], self.cleaned_data["end"])
