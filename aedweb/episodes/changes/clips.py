"""Whatever a person does to a suggestion makes it their clip."""

from django import forms
from django.contrib.auth.models import User
from django.core.exceptions import ValidationError

from aedweb.analyses.models import HotSpot
from aedweb.common.forms import LineField
from aedweb.episodes.changes.base import ID, SpanForm, change, span_within
from aedweb.episodes.episode import Episode
from aedweb.recordings.models import Recording
from detection.core.events import REACTION, Span

LONGEST_CLIP_SECONDS = 3600
PASSAGE_SECONDS = (20, 30, 45, 60, 90, 120)
_TICK = forms.BooleanField(required=False)


class ClipForm(SpanForm):
    title = LineField(required=False)

    def span_within(self, duration: float) -> Span:
        return _as_clip(super().span_within(duration))


def add_clip(recording: Recording, span: Span, title: str = "") -> None:
    """A card that has these edges already is kept, and comes back if it was dismissed."""
    span = _as_clip(span)
    same = recording.hot_spots.filter(start=span.start, end=span.end)
    if spot := same.shown().first() or same.first():
        spot.decide(title=title or spot.title, dismissed=False)
    else:
        # It takes the place of the best hot spot that it covers.
        covered = recording.hot_spots.filter(kind=REACTION, start__lt=span.end, end__gt=span.start)
        score = covered.values_list("score", flat=True).first() or 0
        recording.clips.create(parts=[[span.start, span.end]], title=title, score=score)


def _as_clip(span: Span) -> Span:
    if span.duration > LONGEST_CLIP_SECONDS:
        raise ValidationError("A clip can be at most an hour long.")
    return span


@change(**ClipForm.base_fields)
def add_hot_spot(episode: Episode, user: User, start: float, end: float, title: str = "") -> None:
    add_clip(episode.recording, span_within(episode.duration, start, end), title)


@change(seconds=forms.IntegerField(min_value=PASSAGE_SECONDS[0], max_value=PASSAGE_SECONDS[-1]))
def set_passage_length(episode: Episode, user: User, seconds: int) -> None:
    Recording.objects.filter(pk=episode.recording.pk).update(passage_seconds=seconds)


@change(key=ID, title=LineField(required=False), starred=_TICK, dismissed=_TICK)
def mark_hot_spot(episode: Episode, user: User, key: int, **marks: object) -> None:
    _spot(episode, key).decide(**marks)


@change(key=ID, **SpanForm.base_fields)
def trim_hot_spot(episode: Episode, user: User, key: int, start: float, end: float) -> None:
    spot, span = _spot(episode, key), _as_clip(span_within(episode.duration, start, end))
    spot.decide(parts=[[span.start, span.end]])


@change(key=ID)
def reset_edges(episode: Episode, user: User, key: int) -> None:
    spot = _spot(episode, key)
    if not (suggested := spot.as_clip().suggested):
        raise ValidationError("This clip was added by hand, so it has no edges to go back to.")
    spot.decide(parts=[suggested])


def _spot(episode: Episode, key: int) -> HotSpot:
    if spot := episode.recording.hot_spots.filter(pk=key).first():
        return spot
    raise ValidationError("That hot spot is no longer there.")
