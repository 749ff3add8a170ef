"""Whatever a person does to a suggestion makes it their clip."""

from django import forms
from django.contrib.auth.models import User
from django.core.exceptions import ValidationError

from aedweb.analyses.models import HotSpot
from aedweb.common.forms import LineField
from aedweb.episodes.changes.base import Change, SpanForm
from aedweb.episodes.episode import Episode
from aedweb.recordings.models import Recording
from detection.core.events import REACTION, Span

LONGEST_CLIP_SECONDS = 3600
PASSAGE_SECONDS = (20, 30, 45, 60, 90, 120)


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


class AddHotSpot(Change, ClipForm):
    def apply(self, episode: Episode, user: User) -> None:
        span = self.span_within(episode.duration)
        add_clip(episode.recording, span, self.cleaned_data["title"])


class SetPassageLength(Change):
    seconds = forms.IntegerField(min_value=PASSAGE_SECONDS[0], max_value=PASSAGE_SECONDS[-1])

    def apply(self, episode: Episode, user: User) -> None:
        episode.recording.passage_seconds = self.cleaned_data["seconds"]
        episode.recording.save(update_fields=["passage_seconds"])


class _HotSpotChange(Change):
    key = forms.IntegerField()

    def spot_in(self, episode: Episode) -> HotSpot:
        if spot := episode.recording.hot_spots.filter(pk=self.cleaned_data["key"]).first():
            return spot
        raise ValidationError("That hot spot is no longer there.")


class MarkHotSpot(_HotSpotChange):
    """Sets only the fields that were sent."""

    title = LineField(required=False)
    starred = forms.BooleanField(required=False)
    dismissed = forms.BooleanField(required=False)

    def apply(self, episode: Episode, user: User) -> None:
        sent = {"title", "starred", "dismissed"} & self.data.keys()
        self.spot_in(episode).decide(**{field: self.cleaned_data[field] for field in sent})


class TrimHotSpot(_HotSpotChange, ClipForm):
    def apply(self, episode: Episode, user: User) -> None:
        spot, span = self.spot_in(episode), self.span_within(episode.duration)
        spot.decide(parts=[[span.start, span.end]])


class ResetEdges(_HotSpotChange):
    def apply(self, episode: Episode, user: User) -> None:
        spot = self.spot_in(episode)
        if not (suggested := spot.as_clip().suggested):
            raise ValidationError("This clip was added by hand, so it has no edges to go back to.")
        spot.decide(parts=[suggested])
