"""Names, merges and the count of speakers."""

from django import forms
from django.contrib.auth.models import User
from django.core.exceptions import ValidationError

from aedweb.analyses import speaker_edits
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
            speaker_edits.merge_speakers(speaker, other, user)
        elif name in {"", f"Speaker {speaker.number}"}:
            speaker_edits.name_speaker(speaker, None, user)
        else:
            speaker_edits.name_speaker(speaker, speaker_edits.person_for(name, speaker), user)


class MergeSpeakers(_SpeakerChange):
    into = forms.IntegerField()

    def apply(self, episode: Episode, user: User) -> None:
        speaker, other = self.speaker_in(episode), self.speaker_in(episode, "into")
        if speaker != other:
            speaker_edits.merge_speakers(speaker, other, user)


class SeparateSpeakers(_SpeakerChange):
    """Each gets back the name that it had."""

    def apply(self, episode: Episode, user: User) -> None:
        merged = self.speaker_in(episode).merged.all()
        speaker_edits.remember(episode.recording, user, "separation", merged)
        merged.update(merged_into=None)
        speaker_edits.refuse_namesakes(episode.recording.speakers.all())


class HintSpeakers(Change):
    count = forms.IntegerField(required=False, min_value=1, max_value=MOST_SPEAKERS)

    def prepare(self, episode: Episode) -> None:
        episode.analysis.require_evidence()
        count = self.cleaned_data["count"]
        self.extra_voices = extra_voices_for(episode.analysis, count) if count else 0

    def apply(self, episode: Episode, user: User) -> None:
        speaker_edits.remember(episode.recording, user, "count", Speaker.objects.none())
        episode.recording.speaker_count = self.cleaned_data["count"]
        episode.recording.extra_voices = self.extra_voices
        episode.recording.save(update_fields=["speaker_count", "extra_voices"])
