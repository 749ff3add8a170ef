"""Corrections of the timeline, and the thresholds under them."""

from typing import Any

from django import forms
from django.contrib.auth.models import User
from django.core.exceptions import ValidationError
from django.db.models import F, Q

from aedweb.analyses.models import NAME_LENGTH, Event
from aedweb.common.forms import LineField
from aedweb.episodes.changes.base import Change, SpanForm, room_around, wordless
from aedweb.episodes.episode import Episode
from aedweb.truth.labels import spellings_in_use
from detection.core.events import SPEECH, Span
from detection.interpret.talk import BRIDGED

SAME_TIME = 0.002


class _NewEvent(Change, SpanForm):
    label = LineField(max_length=NAME_LENGTH)
    speaker = forms.IntegerField(required=False)

    def prepare(self, episode: Episode) -> None:
        label = self.cleaned_data["label"]
        if not episode.analysis.events.corrected().filter(label=label).exists():
            spell = spellings_in_use(episode.recording)
            self.cleaned_data["label"] = spell(" ".join(label.split()))

    def added_to(self, episode: Episode) -> dict[str, Any]:
        span = self.span_within(episode.duration)
        label = self.cleaned_data["label"]
        sample = self._voice_sample(episode) if label == SPEECH else None
        return {
            "start": span.start,
            "end": span.end,
            "label": label,
            "voice": sample and [sample.start, sample.end],
            "gender": sample.gender if sample else "",
        }

    def voices_in(self, episode: Episode) -> list[str]:
        if (pk := self.cleaned_data["speaker"]) is None:
            return []
        speakers = episode.recording.speakers.filter(Q(pk=pk) | Q(merged_into=pk))
        if not speakers:
            raise ValidationError("That speaker is no longer there.")
        return list(speakers.exclude(voice="").values_list("voice", flat=True))

    def _voice_sample(self, episode: Episode) -> Event | None:
        turns = episode.analysis.events.detected().filter(speaker__in=self.voices_in(episode))
        return turns.order_by(F("start") - F("end")).first()


class _OldEvent(Change):
    old_start = forms.FloatField()
    old_label = forms.CharField(strip=False)

    def event_in(self, episode: Episode) -> Event:
        start, label = self.cleaned_data["old_start"], self.cleaned_data["old_label"]
        events = episode.analysis.events.corrected().filter(label=label)
        if event := events.filter(start__range=(start - SAME_TIME, start + SAME_TIME)).last():
            return event
        raise ValidationError("That event is no longer there.")


class AddEvent(_NewEvent):
    def apply(self, episode: Episode, user: User) -> None:
        _record(episode, user, None, self.added_to(episode))


class AlterEvent(_NewEvent, _OldEvent):
    """Resize, relabel or give to another speaker."""

    def apply(self, episode: Episode, user: User) -> None:
        old, added = self.event_in(episode), self.added_to(episode)
        if added["label"] == SPEECH and old.speaker in (self.voices_in(episode) or [""]):
            added["gender"] = old.gender
        _record(episode, user, old, added)


class ReassignTalk(_NewEvent):
    """Gives a sentence's time to a speaker, with the wordless ends of its turn."""

    def apply(self, episode: Episode, user: User) -> None:
        added, data = self.added_to(episode), self.cleaned_data
        said = Span(data["start"], min(data["end"], episode.duration))
        room = room_around(said, wordless(episode, 0))
        start, end = max(room.start, said.start - BRIDGED), min(room.end, said.end + BRIDGED)
        _record(episode, user, None, added | {"start": start, "end": end, "exact": True})


class DeleteEvent(_OldEvent):
    def apply(self, episode: Episode, user: User) -> None:
        _record(episode, user, self.event_in(episode), None)


def _record(episode: Episode, user: User, old: Event | None, added: dict[str, Any] | None) -> None:
    removed = old and {"start": old.start, "end": old.end, "label": old.label}
    amends = _first_added_by(episode, old) if old else None
    episode.recording.corrections.create(
        author=user, removed=removed, added=added, amends_id=amends
    )


def _first_added_by(episode: Episode, event: Event) -> int | None:
    """Found by the event's middle, since a neighbour may have cut its edges."""
    middle = (event.start + event.end) / 2
    for step in episode.recording.corrections.filter(added__label=event.label).reverse():
        if step.added and step.added["start"] <= middle <= step.added["end"]:
            return step.amends_id or step.pk
    return None


class SetThreshold(Change):
    label = forms.CharField(strip=False)
    threshold = forms.FloatField(min_value=0.001, max_value=0.999)

    def apply(self, episode: Episode, user: User) -> None:
        analysis, label = episode.analysis, self.cleaned_data["label"]
        if label not in analysis.detector.rules.labels:
            raise ValidationError("This detector does not measure that label.")
        analysis.require_evidence()
        analysis.change_thresholds({label: self.cleaned_data["threshold"]})


class ResetThresholds(Change):
    def apply(self, episode: Episode, user: User) -> None:
        episode.analysis.require_evidence()
        episode.analysis.change_thresholds(episode.analysis.detector.rules.thresholds)
