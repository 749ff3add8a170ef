"""Names, genders, merges and the count of speakers."""

from typing import Any

from django import forms
from django.contrib.auth.models import User
from django.core.exceptions import ValidationError

from aedweb.analyses import speaker_edits
from aedweb.analyses.models import NAME_LENGTH, Speaker
from aedweb.analyses.models.people import GENDERS
from aedweb.analyses.speakers import extra_voices_for
from aedweb.common.forms import LineField
from aedweb.episodes.changes.base import ID, change, last_step
from aedweb.episodes.episode import Episode

MOST_SPEAKERS = 30
_COUNT = forms.IntegerField(required=False, min_value=1, max_value=MOST_SPEAKERS)


@change(speaker=ID, name=LineField(required=False, max_length=NAME_LENGTH))
def name_speaker(episode: Episode, user: User, speaker: int, name: str = "") -> None:
    """Another speaker's name merges the two, and an empty one brings back the number."""
    row = _speaker(episode, speaker)
    other = next((x for x in episode.speakers if x.title == name), None)
    if other and other != row:
        speaker_edits.merge_speakers(row, other, user)
    elif name in {"", f"Speaker {row.number}"}:
        speaker_edits.name_speaker(row, None, user)
    else:
        speaker_edits.name_speaker(row, speaker_edits.person_for(name, row), user)


@change(speaker=ID, gender=forms.ChoiceField(choices=GENDERS, required=False))
def correct_speaker_gender(episode: Episode, user: User, speaker: int, gender: str = "") -> None:
    speaker_edits.correct_gender(_speaker(episode, speaker), gender)


@change(speaker=ID, into=ID)
def merge_speakers(episode: Episode, user: User, speaker: int, into: int) -> None:
    row, other = _speaker(episode, speaker), _speaker(episode, into)
    if row != other:
        speaker_edits.merge_speakers(row, other, user)


@change(speaker=ID)
def separate_speakers(episode: Episode, user: User, speaker: int) -> None:
    """Each gets back the name that it had."""
    merged = _speaker(episode, speaker).merged.all()
    speaker_edits.remember(episode.recording, user, "separation", merged)
    merged.update(merged_into=None)
    speaker_edits.refuse_namesakes(episode.recording.speakers.all())


def _find_extra_voices(episode: Episode, values: dict[str, Any]) -> None:
    episode.analysis.require_evidence()
    count = values.setdefault("count", None)
    values["extra"] = extra_voices_for(episode.analysis, count) if count else 0


@change(_find_extra_voices, count=_COUNT)
def hint_speakers(episode: Episode, user: User, count: int | None, extra: int) -> None:
    speaker_edits.remember(episode.recording, user, "count", Speaker.objects.none())
    episode.recording.speaker_count, episode.recording.extra_voices = count, extra
    episode.recording.save(update_fields=["speaker_count", "extra_voices"])


@change()
def undo_speakers(episode: Episode, user: User) -> None:
    if not (step := last_step(episode.recording, "speaker_edits", user)):
        raise ValidationError("The last change to the speakers is not yours to undo.")
    speaker_edits.undo(step)


def _speaker(episode: Episode, pk: int) -> Speaker:
    if speaker := next((x for x in episode.speakers if x.pk == pk), None):
        return speaker
    raise ValidationError("That speaker is no longer there.")
