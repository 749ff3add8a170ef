from django import forms
from django.contrib.auth.models import User
from django.core.exceptions import ValidationError

from aedweb.analyses.models import HotSpot
from aedweb.common.forms import LineField
from aedweb.episodes.changes.base import Change, SpanForm
from aedweb.episodes.episode import Episode
from detection.core.events import Span

LONGEST_CLIP_SECONDS = 3600
PASSAGE_SECONDS = (20, 30, 45, 60, 90, 120)


class ClipForm(SpanForm):
    title = LineField(required=False)

    def span_within(self, duration: float) -> Span:
        return _as_clip(super().span_within(duration))


def add_hot_spot(episode: Episode, span: Span, title: str = "") -> None:
    """Adding the same one again brings it back, if it was dismissed."""
    span = _as_clip(span)
    same = {"start": span.start, "end": span.end, "added": True}
    spot = episode.recording.hot_spots.filter(**same).first()
    spot = spot or HotSpot(recording=episode.recording, **same)
    spot.title, spot.dismissed = title or spot.title, False
    spot.save()


def _as_clip(span: Span) -> Span:
    if span.duration > LONGEST_CLIP_SECONDS:
        raise ValidationError("A clip can be at most an hour long.")
    return span


class AddHotSpot(Change, ClipForm):
    def apply(self, episode: Episode, user: User) -> None:
        add_hot_spot(episode, self.span_within(episode.duration), self.cleaned_data["title"])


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
        spot = self.spot_in(episode)
        for field in {"title", "starred", "dismissed"} & self.data.keys():
            setattr(spot, field, self.cleaned_data[field])
        spot.save()


class TrimHotSpot(_HotSpotChange, ClipForm):
    def apply(self, episode: Episode, user: User) -> None:
        spot, span = self.spot_in(episode), self.span_within(episode.duration)
        spot.start, spot.end, spot.trimmed = span.start, span.end, True
        spot.save()


class ResetEdges(_HotSpotChange):
    def apply(self, episode: Episode, user: User) -> None:
        spot = self.spot_in(episode)
        if spot.detected is None:
            raise ValidationError("The detector has no hot spot here to go back to.")
        (spot.start, spot.end), spot.trimmed = spot.detected, False
        spot.save()
