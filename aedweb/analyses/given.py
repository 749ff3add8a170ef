"""Transcripts that come with a recording, from a person or from its feed."""

from dataclasses import replace
from functools import partial

from django.core.files import File

from aedweb.analyses import speaker_edits
from aedweb.analyses.models import NAME_LENGTH
from aedweb.analyses.rebuild import changing, locked
from aedweb.common.forms import plain_text
from aedweb.common.throttle import LARGE_BYTES, run_in_child
from aedweb.jobs.models import Job
from aedweb.recordings.models import Recording, TranscriptFile
from aedweb.recordings.transcripts import add_piece, load_transcript
from detection.annotations import MAX_BYTES
from detection.core.errors import AnnotationError
from detection.core.events import Span
from detection.core.transcript import Transcript
from detection.speech.given import GIVEN, GivenTranscript, aligned, read_transcript, speaker_names

NO_MATCH = "The transcript that came with it does not match the audio, so it is not used."


def content_of(file: File, duration: float | None = None) -> bytes:
    """Raises `AnnotationError` unless it is a transcript, and one for so long a recording."""
    transcript = _read(content := file.read(MAX_BYTES + 1)).transcript
    if duration and not transcript.words_in(Span(0, duration)):
        raise AnnotationError("This transcript starts after the end of the recording.")
    return content


def _read(content: bytes) -> GivenTranscript:
    work = partial(read_transcript, content)
    try:
        return run_in_child(work) if len(content) > LARGE_BYTES else work()
    except AnnotationError as error:
        raise AnnotationError(f"The transcript cannot be read. {error}") from error


def give_file(recording: Recording, content: bytes) -> None:
    """A person's file replaces the words at once, or when the first analysis is done."""
    with locked(recording):
        Job.objects.filter(name="transcribe", arguments__recording_id=recording.pk).delete()
        TranscriptFile.objects.filter(recording=recording).delete()
        TranscriptFile.objects.create(recording=recording, content=content)
    take_file(recording.pk, from_feed=False)


def take_file(recording_id: int, *, from_feed: bool) -> None:
    """If one of that kind waits. A feed's is moved onto our words: advertisements shift it."""
    waiting = TranscriptFile.objects.filter(recording=recording_id, from_feed=from_feed)
    if not (file := waiting.filter(recording__analyses__is_current=True).first()):
        return
    recording, written = file.recording, _read(bytes(file.content))
    given = aligned(written, load_transcript(recording)) if from_feed else written
    whole = Span(0, recording.duration or 0)
    words = given.transcript.words_in(whole) if given else ()
    with changing(recording):
        # Another job may have taken it, or another file its place.
        if not waiting.filter(pk=file.pk).delete()[0]:
            return
        if given and words:
            cut = ("The transcript runs past the end.",) if words != given.transcript.words else ()
            kept = replace(given.transcript, words=words, transcribed=(whole,), warnings=cut)
            recording.transcript_pieces.all().delete()
            add_piece(recording, replace(kept, language=recording.language or kept.language))
            _name_voices(recording, given)
        else:
            add_piece(recording, Transcript(warnings=(NO_MATCH,)))


def _name_voices(recording: Recording, given: GivenTranscript) -> None:
    """People's names stay. An earlier file's go, unless someone has built on them."""
    events = recording.analyses.current().get().events.corrected().as_events()
    if not (names := speaker_names(given, events)):
        return
    if (last := recording.speaker_edits.last()) and last.action == GIVEN:
        speaker_edits.undo(last)
    rows = recording.speakers
    named = set(rows.values_list("person", flat=True))
    speaker_edits.remember(recording, None, GIVEN, rows.all())
    for row in rows.filter(voice__in=names, person=None, merged_into=None, forgotten=False):
        name = plain_text(names[row.voice])[:NAME_LENGTH]
        if not name or speaker_edits.is_number(name.replace("_", " ")):
            continue
        person = speaker_edits.person_for(name, row)
        if person.pk in named or row.rejected.contains(person):
            continue
        if first := rows.filter(person=person).first():
            speaker_edits.join(row, first)
        else:
            row.pin()
            rows.filter(pk=row.pk).update(person=person)
