from django import forms
from django.contrib.auth.models import User
from django.core.exceptions import ValidationError

from aedweb.episodes.episode import Episode
from detection.core.clock import clock
from detection.core.events import Span


class Change(forms.Form):
    def prepare(self, episode: Episode) -> None:
        """Slow work for `apply`, done before the episode is locked."""

    def apply(self, episode: Episode, user: User) -> None:
        """Runs once the form is valid. Raises `ValidationError` if it does not fit the episode."""
        raise NotImplementedError


class SpanForm(forms.Form):
    start = forms.FloatField(min_value=0)
    end = forms.FloatField(min_value=0)

    def span_within(self, duration: float) -> Span:
        """An end past the recording's own is taken to mean that one."""
        start, end = self.cleaned_data["start"], self.cleaned_data["end"]
        span = Span(round(start, 3), round(min(end, duration), 3))
        if start >= duration:
            raise ValidationError(f"The recording ends at {clock(duration, 1)}.")
        if span.duration <= 0:
            raise ValidationError("The end must come after the start.")
        return span
