from typing import Any

from django import forms
from django.contrib.auth.models import User
from django.core.exceptions import ValidationError

from aedweb.common.forms import LineField
from aedweb.episodes.changes.base import Change, SpanForm
from aedweb.episodes.changes.hot_spots import request_words
from aedweb.episodes.episode import Episode
from aedweb.episodes.models import NAME_LENGTH
from aedweb.episodes.speakers import speaker_title
from detection.core.events import REACTIONS, SPEECH, Event

SAME_TIME = 0.002


class _NewEvent(Change, SpanForm):
    label = LineField(max_length=NAME_LENGTH)
    speaker = LineField(required=False)

    def added_to(self, episode: Episode) -> dict[str, Any]:
        span = self.span_within(episode.duration)
        label = self.cleaned_data["label"]
        sample = self._voice_sample(episode) if label == SPEECH else None
        return {
            "start": span.start,
            "end": span.end,
            "label": label,
            "voice": sample and [sample.span.start, sample.span.end],
            "gender": sample.gender if sample else "",
        }

    def _voice_sample(self, episode: Episode) -> Event | None:
        turns = [
            event
            for event in episode.detected
            if event.speaker
            and speaker_title(episode.name_of(event.speaker)) == self.cleaned_data["speaker"]
        ]
        return max(turns, key=lambda turn: turn.span.duration, default=None)


class _OldEvent(Change):
    old_start = forms.FloatField()
    old_label = forms.CharField(strip=False)

    def event_in(self, episode: Episode) -> Event:
        start, label = self.cleaned_data["old_start"], self.cleaned_data["old_label"]
        for event in episode.events:
            if event.label == label and abs(event.span.start - start) < SAME_TIME:
                return event
        raise ValidationError("That event is no longer there.")


class AddEvent(_NewEvent):
    def apply(self, episode: Episode, user: User) -> None:
        _record(episode, user, None, self.added_to(episode))


class AlterEvent(_NewEvent, _OldEvent):
    """Resize, relabel or give to another speaker."""

    def apply(self, episode: Episode, user: User) -> None:
        old, added = self.event_in(episode), self.added_to(episode)
        if added["label"] == SPEECH and speaker_title(old.speaker) == self.cleaned_data["speaker"]:
            added["gender"] = old.gender
        _record(episode, user, old, added)


class DeleteEvent(_OldEvent):
    def apply(self, episode: Episode, user: User) -> None:
        _record(episode, user, self.event_in(episode), None)


class Undo(Change):
    """Takes back the user's own last correction, never a colleague's."""

    def apply(self, episode: Episode, user: User) -> None:
        last = episode.recording.corrections.filter(author=user).last()
        if last is None:
            raise ValidationError("You have no correction to undo.")
        last.delete()


def _record(episode: Episode, user: User, old: Event | None, added: dict[str, Any] | None) -> None:
    removed = old and {"start": old.span.start, "end": old.span.end, "label": old.label}
    episode.recording.corrections.create(author=user, removed=removed, added=added)
    if added and added["label"] in REACTIONS:
        corrected = Episode(episode.analysis)
        moved = [pick.spot.span for pick in corrected.hot_spots]
        request_words(corrected, [span for span in moved if span.start < added["end"] <= span.end])
