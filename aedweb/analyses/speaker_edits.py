"""Names and merges a recording's speakers, leaving a `SpeakerEdit` by which to undo each step.

The caller is `changing` the recording.
"""

import re

from django.contrib.auth.models import User
from django.core.exceptions import ValidationError
from django.db.models import Count, Q, QuerySet

from aedweb.analyses.models import Person, Speaker, SpeakerBefore, SpeakerEdit
from aedweb.analyses.models.people import name_key
from aedweb.analyses.rebuild import mark_stale
from aedweb.analyses.speakers import MOST_FOREIGN_SHARE
from aedweb.recordings.models import Recording
from detection.core.errors import DetectionError
from detection.core.events import Span, subtract_spans, total_seconds


def is_number(name: str) -> bool:
    return bool(re.fullmatch(r"speaker [0-9]+", name_key(name)))


def person_for(name: str, speaker: Speaker) -> Person:
    """The show's person of that name, or a new one; a label picks someone from anywhere.

    The name is spelled anew unless other speakers bear it.
    """
    if is_number(name):
        raise ValidationError(f"There is no {name} to merge into. Type a name instead.")
    called, recording = Person.objects.called(name), speaker.recording
    if picked := called.exclude(key=name_key(name)).first():
        return picked
    person = (
        called.filter(speakers__recording=recording).order_by("-speakers__title").first()
        or called.beside(recording).annotate(n=Count("speakers")).order_by("-n", "pk").first()
        or called.filter(speakers=None, undos__edit__recording=recording).first()
        or Person.objects.create(name=name)
    )
    if person.name != name and not person.speakers.exclude(pk=speaker.pk).exists():
        person.name = name
        person.save()
    return person


def name_speaker(speaker: Speaker, person: Person | None, user: User) -> None:
    """A person is one speaker in a recording, so a second voice of theirs joins the first."""
    if person == speaker.person:
        return
    rows = speaker.recording.speakers
    if person and (first := rows.shown().filter(person=person).first()):
        merge_speakers(speaker, first, user)
        return
    if person and (gender := speaker.corrected_gender):
        # Only someone new takes the correction, or a wrong name would change other programmes.
        Person.objects.filter(pk=person.pk, speakers=None).update(corrected_gender=gender)
    cleared = rows.filter(person=person) if person else speaker.merged.all()
    heard = _as_now_heard(speaker) if person else speaker
    remember(speaker.recording, user, "name", cleared | _with_merged(speaker) | _with_merged(heard))
    (cleared | rows.filter(pk=speaker.pk)).update(person=None)
    heard.pin()
    rows.filter(pk=heard.pk).update(person=person, corrected_gender=speaker.corrected_gender)
    refuse_namesakes(rows.all())


def correct_gender(speaker: Speaker, gender: str) -> None:
    """Also that of their person. Without a `gender`, the detector's counts again."""
    speaker.pin()
    if speaker.person:
        correct_person(speaker.person, gender)
    rows = Speaker.objects.filter(pk=speaker.pk) if gender else _with_merged(speaker)
    rows.update(corrected_gender=gender)
    _unpin_undecided(speaker.recording)


def correct_person(person: Person, gender: str) -> None:
    """It holds in all their programmes, in place of what was said of single voices."""
    own = person.speakers.all()
    # Locked, or a rebuild that is under way could store the old gender as up to date.
    mark_stale(Recording.objects.locked().filter(pk__in=own.values("recording")))
    Person.objects.filter(pk=person.pk).update(corrected_gender=gender)
    voices = own if gender else own | Speaker.objects.filter(merged_into__in=own)
    voices.update(corrected_gender="")


def refuse_namesakes(speakers: QuerySet[Speaker]) -> None:
    """After a change, in its transaction: an episode's lanes and exports know speakers by name."""
    named = speakers.filter(merged_into=None).exclude(person=None).order_by()
    uses = named.values("recording", "recording__title", "person__key").annotate(count=Count("pk"))
    for clash in uses.filter(count__gt=1)[:1]:
        raise DetectionError(
            f"Two people in “{clash['recording__title']}” would have the same name. "
            "Rename one first, or merge them if they are one person."
        )


def _as_now_heard(speaker: Speaker) -> Speaker:
    """A row that was pinned to several pooled voices would pass a new name on to any of them.

    The name goes to a new row for the voice that it now shows; the old one stays for undoing.
    """
    if not speaker.pinned or not speaker.voice or speaker.merged.exists():
        return speaker
    events = speaker.recording.analyses.current().get().events.detected()
    turns = [list(x) for x in events.filter(speaker=speaker.voice).values_list("start", "end")]
    pinned = [Span(*turn) for turn in speaker.turns]
    lost = total_seconds(subtract_spans(pinned, (Span(*turn) for turn in turns)))
    if lost <= MOST_FOREIGN_SHARE * total_seconds(pinned):
        return speaker
    return speaker.recording.speakers.create(number=speaker.number, turns=turns)


def merge_speakers(speaker: Speaker, target: Speaker, user: User) -> None:
    """They go by the target's name, or by the other's if the target has none."""
    if speaker.person_id and not target.person_id:
        speaker, target = target, speaker
    remember(speaker.recording, user, "merge", _with_merged(speaker))
    join(speaker, target)


def join(speaker: Speaker, target: Speaker) -> None:
    for row in (speaker, target):
        row.pin()
    _with_merged(speaker).update(merged_into=target)


def remember(
    recording: Recording, user: User | None, action: str, speakers: QuerySet[Speaker]
) -> None:
    counts = {"count": recording.speaker_count, "extra_voices": recording.extra_voices}
    edit = recording.speaker_edits.create(author=user, action=action, **counts)
    for pk, person, merged_into in speakers.values_list("pk", "person", "merged_into"):
        edit.before.create(speaker_id=pk, person_id=person, merged_into_id=merged_into)


def undo(edit: SpeakerEdit) -> None:
    before = list(edit.before.all())
    # A name that moves between two rows must leave one before it reaches the other.
    Speaker.objects.filter(pk__in=[row.speaker_id for row in before]).update(person=None)
    for row in before:
        speaker = Speaker.objects.filter(pk=row.speaker_id)
        speaker.update(person=row.person_id, merged_into=row.merged_into_id)
    recording = Recording.objects.filter(pk=edit.recording_id)
    recording.update(speaker_count=edit.count, extra_voices=edit.extra_voices)
    refuse_namesakes(edit.recording.speakers.all())
    edit.delete()
    _unpin_undecided(edit.recording)


def _unpin_undecided(recording: Recording) -> None:
    """Left pinned, they would hold on to their numbers and to voices as they once were."""
    undoable = SpeakerBefore.objects.filter(edit__recording=recording)
    kept = {pk for pair in undoable.values_list("speaker", "merged_into") for pk in pair if pk}
    rows = recording.speakers.filter(person=None, merged_into=None, merged=None, rejected=None)
    undecided = rows.filter(forgotten=False, corrected_gender="").exclude(pk__in=kept)
    undecided.update(pinned=False, others=[])


def _with_merged(speaker: Speaker) -> QuerySet[Speaker]:
    return Speaker.objects.filter(Q(pk=speaker.pk) | Q(merged_into=speaker))
