"""Names, merges and the count of speakers."""

from django import forms
from django.contrib.auth.models import User
from django.core.exceptions import ValidationError

from aedweb.analyses import naming
from aedweb.analyses.models import NAME_LENGTH, Speaker
from aedweb.analyses.speakers import extra_voices_for
from aedweb.common.forms import LineField
from aedweb.episodes.changes.base import Change
from aedweb.episodes.episode import Episode

MOST_SPEAKERS = 30


class _SpeakerChange(Change):
    speaker = forms.IntegerField()

    def speaker_in(self, episode: Episode, field: str = "speaker") -> Speaker:
        if speaker := next((x for x in episode.speakers if x.pk == self.cleaned_data[field]), None):
            return speaker
        raise ValidationError("That speaker is no longer there.")


class NameSpeaker(_SpeakerChange):
    """Another speaker's name merges the two, and an empty one brings back the number."""

    name = LineField(required=False, max_length=NAME_LENGTH)

    def apply(self, episode: Episode, user: User) -> None:
        speaker, name = self.speaker_in(episode), self.cleaned_data["name"]
        other = next((x for x in episode.speakers if x.title == name), None)
        if other and other != speaker:
            naming.merge_speakers(speaker, other, user)
        elif name in {"", f"Speaker {speaker.number}"}:
            naming.name_speaker(speaker, None, user)
        else:
            naming.name_speaker(speaker, naming.person_for(name, speaker), user)


class MergeSpeakers(_SpeakerChange):
    into = forms.IntegerField()

    def apply(self, episode: Episode, user: User) -> None:
        speaker, other = self.speaker_in(episode), self.speaker_in(episode, "into")
        if speaker != other:
            naming.merge_speakers(speaker, other, user)


class SeparateSpeakers(_SpeakerChange):
    """Each gets back the name that it had."""

    def apply(self, episode: Episode, user: User) -> None:
        merged = self.speaker_in(episode).merged.all()
        naming.remember(episode.recording, user, "separation", merged)
        merged.update(merged_into=None)


class HintSpeakers(Change):
    count = forms.IntegerField(required=False, min_value=1, max_value=MOST_SPEAKERS)

    def prepare(self, episode: Episode) -> None:
        episode.analysis.require_evidence()
        count = self.cleaned_data["count"]
        self.extra_voices = extra_voices_for(episode.analysis, count) if count else 0

    def apply(self, episode: Episode, user: User) -> None:
        naming.remember(episode.recording, user, "count", Speaker.objects.none())
        episode.recording.speaker_count = self.cleaned_data["count"]
        episode.recording.extra_voices = self.extra_voices
        episode.recording.save(update_fields=["speaker_count", "extra_voices"])


class UndoSpeakers(Change):
    """Later edits build on earlier ones, so only the last goes back, and only for its author."""

    def apply(self, episode: Episode, user: User) -> None:
        last = episode.recording.speaker_edits.last()
        if last is None or last.author_id != user.pk:
            raise ValidationError("The last change to the speakers is not yours to undo.")
        naming.undo(last)
