from django.contrib.auth.models import User
from django.core.exceptions import ValidationError

from aedweb.common.forms import LineField
from aedweb.episodes.changes.base import Change
from aedweb.episodes.episode import Episode
from aedweb.episodes.models import NAME_LENGTH
from aedweb.episodes.speakers import speaker_title


class NameSpeaker(Change):
    """Another speaker's name merges the two; an empty name undoes naming and merging."""

    speaker = LineField()
    name = LineField(required=False, max_length=NAME_LENGTH)

    def apply(self, episode: Episode, user: User) -> None:
        speaker, name = self.cleaned_data["speaker"], speaker_title(self.cleaned_data["name"])
        titles = {voice: speaker_title(episode.name_of(voice)) for voice in episode.turns}
        if speaker not in titles.values():
            raise ValidationError("That speaker is no longer there.")
        for voice in (voice for voice, title in titles.items() if title in {speaker, name}):
            if voice in episode.names:
                episode.names[voice].delete()
            if name:
                turns = [[turn.start, turn.end] for turn in episode.turns[voice]]
                episode.recording.speaker_names.create(name=name, turns=turns)
