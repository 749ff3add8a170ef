"""What is decided about people across the library."""

from collections.abc import Collection, Iterator
from contextlib import contextmanager

from django.contrib.auth.models import User
from django.db import transaction
from django.db.models import Q, QuerySet

from aedweb.analyses import speaker_edits
from aedweb.analyses.actions import reanalyse
from aedweb.analyses.models import Person, Speaker, SpeakerBefore, SpeakerEdit
from aedweb.analyses.models.people import name_key
from aedweb.analyses.rebuild import mark_stale, rebuild_all
from aedweb.detectors.models import Detector
from aedweb.jobs.run import Run
from aedweb.recordings.models import Recording
from detection.core.errors import DetectionError

# More recordings than this would hold up the request, so a job rebuilds them.
MOST_REBUILT_AT_ONCE = 5
MOST_DECIDED_AT_ONCE = 100
# So many of a person's programmes are analysed again to learn their voice anew.
RELEARNED_FROM = 3


def decide(person: Person, decision: str, ids: Collection[int], user: User) -> int:
    """Returns how many of these speakers the decision held for.

    "confirm" names those that are still unnamed or bear a namesake's name. After "reject" they lose
    the name, and are never suggested as the person again; "reconsider" takes that back.
    """
    if decision == "reconsider":
        return Speaker.rejected.through.objects.filter(person=person, speaker__in=ids).delete()[0]
    speakers = Speaker.objects.shown().filter(pk__in=ids)
    if decision == "confirm":
        speakers = speakers.filter(Q(person=None) | Q(person__in=person.namesakes()))
    with _changing(speakers, person):
        ids = list(speakers.values_list("pk", flat=True))
        for pk in ids:
            # Read afresh, since deciding on one may have changed another of its recording.
            speaker = Speaker.objects.get(pk=pk)
            if decision == "confirm":
                speaker.rejected.remove(person)
                speaker_edits.name_speaker(speaker, person, user)
            else:
                if speaker.person_id == person.pk:
                    speaker_edits.name_speaker(speaker, None, user)
                speaker.pin()
                speaker.rejected.add(person)
    return len(ids)


def rename(person: Person, name: str) -> None:
    if speaker_edits.is_number(name):
        raise DetectionError(f"“{name}” is what an unnamed voice is called. Type a name instead.")
    with _changing(person.speakers.all(), person):
        shows = person.speakers.exclude(recording__show=None).values("recording__show")
        taken = Person.objects.listed().filter(key=name_key(name)).exclude(key=person.key)
        if taken.filter(speakers__recording__show__in=shows).exists():
            raise DetectionError(f"This show has a {name}. If they are one person, merge them.")
        person.name = name
        person.save()


def merge(person: Person, target: Person) -> None:
    """`target` takes over all that is known of `person`."""
    if person == target:
        raise DetectionError("Choose someone else to merge with.")
    with _changing(person.speakers.all(), target, person):
        # An undo from before would give one person two speakers in a recording.
        SpeakerEdit.objects.filter(_has_had(person), _has_had(target)).delete()
        for own in person.speakers.filter(recording__speakers__person=target):
            # Of two rows of a recording that turn out to be one person, one keeps the name.
            other = target.speakers.get(recording=own.recording_id)
            if own.merged_into_id is None and other.merged_into_id is None:
                speaker_edits.join(own, other)
            spare = other if other.merged_into_id and not own.merged_into_id else own
            Speaker.objects.filter(pk=spare.pk).update(person=None)
        person.speakers.update(person=target)
        person.undos.update(person=target)
        if person.corrected_gender and not target.corrected_gender:
            speaker_edits.correct_person(target, person.corrected_gender)
        target.rejections.add(*person.rejections.values_list("pk", flat=True))
        person.delete()


def separate(person: Person, recording: Recording) -> Person:
    """Returns a namesake, who takes over their programmes in the recording's show."""
    show = recording.show
    recordings = Recording.objects.filter(Q(show=show) if show else Q(pk=recording.pk))
    moved = person.speakers.filter(recording__in=recordings)
    with _changing(moved, person):
        if not 0 < moved.count() < person.speakers.count():
            raise DetectionError(f"{person} does not speak both there and elsewhere.")
        namesake = Person.objects.create(name=person.name, corrected_gender=person.corrected_gender)
        moved.update(person=namesake)
        person.undos.filter(edit__recording__in=recordings).update(person=namesake)
        namesake.rejections.add(*person.rejections.values_list("pk", flat=True))
    return namesake


def delete(person: Person) -> None:
    """Their speakers are numbered again, and the embeddings that identify them are erased."""
    own = person.speakers.all()
    with _changing(own, person):
        voices = Speaker.objects.filter(Q(pk__in=own) | Q(merged_into__in=own))
        voices.update(embedding=b"", detector=None, forgotten=True)
        person.delete()


@transaction.atomic
def relearn(person: Person) -> int:
    """Analyses the programmes in which they say most with today's detector. Returns how many."""
    longest = person.speakers.shown().select_related("recording").order_by("-seconds")
    chosen = list(longest[:RELEARNED_FROM])
    for speaker in chosen:
        reanalyse(speaker.recording, Detector.objects.builtin())
    return len(chosen)


def drop_unused_people(run: Run) -> None:
    """Those whose last recording was deleted, or whose name was undone."""
    Person.objects.filter(speakers=None, undos=None).delete()


def _has_had(person: Person) -> Q:
    before = SpeakerBefore.objects.filter(person=person).values("edit__recording")
    return Q(recording__in=person.speakers.values("recording")) | Q(recording__in=before)


@contextmanager
def _changing(speakers: QuerySet[Speaker], *people: Person) -> Iterator[None]:
    """Like `rebuild.changing`, for all the speakers' recordings."""
    recordings = Recording.objects.filter(pk__in=speakers.values("recording"))
    with transaction.atomic():
        ids = list(recordings.locked().order_by("pk").values_list("pk", flat=True))
        found = Person.objects.select_for_update().filter(pk__in=[x.pk for x in people])
        if len(found) < len(people):
            raise DetectionError("That person has just been merged or deleted.")
        mark_stale(recordings)
        yield
        speaker_edits.refuse_namesakes(Speaker.objects.filter(recording__in=ids))
    if len(ids) <= MOST_REBUILT_AT_ONCE:
        rebuild_all(Recording.objects.filter(pk__in=ids))
