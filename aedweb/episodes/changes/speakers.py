"""Names, merges and the count of speakers. Each leaves a `SpeakerEdit` by which to undo it."""

import re

from django import forms
from django.contrib.auth.models import User
from django.core.exceptions import ValidationError
from django.db.models import Q, QuerySet

from aedweb.analyses.models import NAME_LENGTH, Speaker
from aedweb.common.forms import LineField
from aedweb.episodes.changes.base import Change
from aedweb.episodes.episode import Episode

MOST_SPEAKERS = 30


class _SpeakerChange(Change):
    speaker = LineField()

    def speaker_in(self, episode: Episode) -> Speaker:
        if speaker := _titled(episode, self.cleaned_data["speaker"]):
            return speaker
        raise ValidationError("That speaker is no longer there.")


class NameSpeaker(_SpeakerChange):
    """Another speaker's name merges the two, and an empty one brings back the number."""

    name = LineField(required=False, max_length=NAME_LENGTH)

    def apply(self, episode: Episode, user: User) -> None:
        speaker, name = self.speaker_in(episode), self.cleaned_data["name"]
        other = _titled(episode, name)
        if other and other != speaker:
            _remember(episode, user, "merge", _with_merged(speaker))
            for row in (speaker, other):
                row.pin()
            _with_merged(speaker).update(merged_into=other)
        elif name != speaker.title:
            _rename(episode, user, speaker, "" if name == f"Speaker {speaker.number}" else name)


class SeparateSpeakers(_SpeakerChange):
    """Each gets back the name that it had."""

    def apply(self, episode: Episode, user: User) -> None:
        merged = self.speaker_in(episode).merged.all()
        _remember(episode, user, "separation", merged)
        merged.update(merged_into=None)


class HintSpeakers(Change):
    count = forms.IntegerField(required=False, min_value=1, max_value=MOST_SPEAKERS)

    def apply(self, episode: Episode, user: User) -> None:
        episode.analysis.require_evidence()
        _remember(episode, user, "count", Speaker.objects.none())
        _set_count(episode, self.cleaned_data["count"])


class UndoSpeakers(Change):
    """Later edits build on earlier ones, so only the last goes back, and only for its author."""

    def apply(self, episode: Episode, user: User) -> None:
        last = episode.recording.speaker_edits.last()
        if last is None or last.author_id != user.pk:
            raise ValidationError("The last change to the speakers is not yours to undo.")
        for pk, name, merged_into in last.speakers:
            Speaker.objects.filter(pk=pk).update(name=name, merged_into=merged_into)
        _set_count(episode, last.count)
        last.delete()


def _rename(episode: Episode, user: User, speaker: Speaker, name: str) -> None:
    if re.fullmatch(r"speaker [0-9]+", name, re.IGNORECASE):
        raise ValidationError(f"There is no {name} to merge into. Type a name instead.")
    # Two rows with one name would show as one speaker as soon as both were found.
    cleared = episode.recording.speakers.filter(name=name) if name else speaker.merged.all()
    _remember(episode, user, "name", cleared | _with_merged(speaker))
    cleared.update(name="")
    speaker.pin()
    speaker.name = name
    speaker.save(update_fields=["name"])


def _titled(episode: Episode, title: str) -> Speaker | None:
    return next((speaker for speaker in episode.speakers if speaker.title == title), None)


def _with_merged(speaker: Speaker) -> QuerySet[Speaker]:
    return Speaker.objects.filter(Q(pk=speaker.pk) | Q(merged_into=speaker))


def _remember(episode: Episode, user: User, action: str, speakers: QuerySet[Speaker]) -> None:
    episode.recording.speaker_edits.create(
        author=user,
        action=action,
        speakers=list(speakers.values_list("pk", "name", "merged_into")),
        count=episode.recording.speaker_count,
    )


def _set_count(episode: Episode, count: int | None) -> None:
    episode.recording.speaker_count = count
    episode.recording.save(update_fields=["speaker_count"])
