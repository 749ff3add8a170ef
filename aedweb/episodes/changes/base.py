"""The one way to change an episode, and only for someone who has seen its latest state."""

from django import forms
from django.contrib.auth.models import User
from django.core.exceptions import ValidationError

from aedweb.episodes.episode import Episode
from aedweb.recordings.models import Recording
from aedweb.recordings.transcripts import transcribed
from detection.core.clock import clock
from detection.core.events import SPEECH, Span, merge_spans, spans_of, subtract_spans
from detection.interpret.talk import BRIDGED


class StaleEdit(Exception):
    """The episode has changed since its editor last saw it."""


def locked_episode(recording: Recording, seen: str) -> Episode:
    """The episode at revision `seen`, which nobody else can change until the transaction ends."""
    list(Recording.objects.locked().filter(pk=recording.pk))
    episode = Episode.of(recording)
    if episode is None or str(episode.summary.revision) != seen:
        raise StaleEdit
    return episode


def wordless(episode: Episode, pause: float = BRIDGED) -> list[Span]:
    """The speech that was transcribed and has no words, across pauses of up to `pause`."""
    said = [Span(*row) for row in episode.recording.sentences.values_list("start", "end")]
    speech = merge_spans([*spans_of(episode.events, SPEECH), *said], gap=pause)
    return subtract_spans(speech, [*said, *subtract_spans(speech, transcribed(episode.recording))])


def room_around(said: Span, free: list[Span]) -> Span:
    return merge_spans([said, *(x for x in free if x.start <= said.end and x.end >= said.start)])[0]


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
