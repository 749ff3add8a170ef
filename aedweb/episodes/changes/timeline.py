"""Corrections of the timeline: its events, the thresholds under them, and its speakers."""

from typing import Any

from django import forms
from django.contrib.auth.models import User
from django.core.exceptions import ValidationError
from django.db.models import F, Q

from aedweb.analyses import speaker_edits
from aedweb.analyses.models import NAME_LENGTH, Event, Speaker
from aedweb.analyses.models.analysis import set_by_hand
from aedweb.analyses.models.people import GENDERS
from aedweb.analyses.speakers import extra_voices_for
from aedweb.common.forms import LineField
from aedweb.episodes.changes.base import ID, SpanForm, change, require, span_within
from aedweb.episodes.episode import Episode
from aedweb.truth.annotations import spellings_in_use
from detection.core.events import SPEECH, Span
from detection.interpret.talk import BRIDGED

SAME_TIME = 0.002
_THRESHOLD = forms.FloatField(min_value=0.001, max_value=0.999)
_NEW = SpanForm.base_fields | {
    "label": LineField(max_length=NAME_LENGTH),
    "speaker": forms.IntegerField(required=False),
}
_OLD = {"old_start": forms.FloatField(), "old_label": forms.CharField(strip=False)}
MOST_SPEAKERS = 30
_COUNT = forms.IntegerField(required=False, min_value=1, max_value=MOST_SPEAKERS)


def _respell(episode: Episode, new: dict[str, Any]) -> None:
    if not episode.analysis.events.corrected().filter(label=new["label"]).exists():
        new["label"] = spellings_in_use(episode.recording)(" ".join(new["label"].split()))


@change(_respell, **_NEW)
def add_event(episode: Episode, user: User, **new: Any) -> None:
    _record(episode, user, None, _added(episode, **new))


@change(_respell, **_OLD, **_NEW)
def alter_event(episode: Episode, user: User, old_start: float, old_label: str, **new: Any) -> None:
    """Resize, relabel or give to another speaker."""
    old, added = _event(episode, old_start, old_label), _added(episode, **new)
    if added["label"] == SPEECH and old.speaker in (_voices(episode, new.get("speaker")) or [""]):
        added["gender"] = old.gender
    _record(episode, user, old, added)


@change(_respell, **_NEW)
def reassign_talk(episode: Episode, user: User, **new: Any) -> None:
    """Gives a sentence's time to a speaker, with the wordless ends of its turn."""
    added, said = _added(episode, **new), Span(new["start"], min(new["end"], episode.duration))
    room = episode.room_around(said, 0)
    start, end = max(room.start, said.start - BRIDGED), min(room.end, said.end + BRIDGED)
    _record(episode, user, None, added | {"start": start, "end": end, "exact": True})


@change(**_OLD)
def delete_event(episode: Episode, user: User, old_start: float, old_label: str) -> None:
    _record(episode, user, _event(episode, old_start, old_label), None)


@change()
def undo(episode: Episode, user: User) -> None:
    require(episode.last_step("corrections", user), "You have no correction to undo.").delete()


def _event(episode: Episode, start: float, label: str) -> Event:
    events = episode.analysis.events.corrected().filter(label=label)
    event = events.filter(start__range=(start - SAME_TIME, start + SAME_TIME)).last()
    return require(event, "That event is no longer there.")


def _added(
    episode: Episode, start: float, end: float, label: str, speaker: int | None = None
) -> dict[str, Any]:
    span = span_within(episode.duration, start, end)
    voices = _voices(episode, speaker) if label == SPEECH else []
    turns = episode.analysis.events.detected().filter(speaker__in=voices)
    sample = turns.order_by(F("start") - F("end")).first()
    voice, gender = ([sample.start, sample.end], sample.gender) if sample else (None, "")
    return {"start": span.start, "end": span.end, "label": label, "voice": voice, "gender": gender}


def _voices(episode: Episode, speaker: int | None) -> list[str]:
    if speaker is None:
        return []
    rows = episode.recording.speakers.filter(Q(pk=speaker) | Q(merged_into=speaker))
    return [row.voice for row in require(rows, "That speaker is no longer there.") if row.voice]


def _record(episode: Episode, user: User, old: Event | None, added: dict[str, Any] | None) -> None:
    removed = old and {"start": old.start, "end": old.end, "label": old.label}
    amends = _first_added_by(episode, old) if old else None
    steps = episode.recording.corrections
    steps.create(author=user, removed=removed, added=added, amends_id=amends)


def _first_added_by(episode: Episode, event: Event) -> int | None:
    """Found by the event's middle, since a neighbour may have cut its edges."""
    middle = (event.start + event.end) / 2
    for step in episode.recording.corrections.filter(added__label=event.label).reverse():
        if step.added and step.added["start"] <= middle <= step.added["end"]:
            return step.amends_id or step.pk
    return None


@change(label=forms.CharField(strip=False), threshold=_THRESHOLD)
def set_threshold(episode: Episode, user: User, label: str, threshold: float) -> None:
    if label not in episode.analysis.detector.rules.labels:
        raise ValidationError("This detector does not measure that label.")
    episode.analysis.require_evidence()
    set_by_hand(episode.recording, episode.analysis.detector, {label: threshold})


@change()
def reset_thresholds(episode: Episode, user: User) -> None:
    episode.analysis.require_evidence()
    detector = episode.analysis.detector
    set_by_hand(episode.recording, detector, detector.rules.thresholds)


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
    step = episode.last_step("speaker_edits", user)
    speaker_edits.undo(require(step, "The last change to the speakers is not yours to undo."))


def _speaker(episode: Episode, pk: int) -> Speaker:
    speaker = next((x for x in episode.speakers if x.pk == pk), None)
    return require(speaker, "That speaker is no longer there.")
