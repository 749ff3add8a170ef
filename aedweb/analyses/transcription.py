"""How a recording gets its words, transcribed or from a given file, and their embeddings."""

from collections.abc import Sequence
from contextlib import suppress
from dataclasses import replace
from functools import partial

from django.core.files import File
from django.db.models import F, Max, Q, QuerySet

from aedweb.analyses import speaker_edits
from aedweb.analyses.models import NAME_LENGTH, Analysis
from aedweb.analyses.rebuild import changing, locked, rebuild_all
from aedweb.common.forms import plain_text
from aedweb.common.throttle import LARGE_BYTES, run_in_child
from aedweb.detectors.models import Detector, runtime
from aedweb.jobs import queue
from aedweb.jobs.models import ACTIVE, Job, Lane, State
from aedweb.jobs.run import Run, Superseded
from aedweb.recordings.models import Recording, Show, TranscriptEmbeddings, TranscriptFile
from aedweb.recordings.transcripts import add_piece, heard_language, load_transcript, transcribed
from detection.annotations import MAX_BYTES
from detection.core import events
from detection.core.errors import AnnotationError, ModelError
from detection.core.events import Span, intersect_spans, merge_spans, subtract_spans, total_seconds
from detection.core.evidence import Evidence
from detection.core.runtime import Progress, Runtime
from detection.core.transcript import Transcript, TranscriptOptions
from detection.pipeline import spans_to_transcribe, speech_evidence
from detection.speech.embeddings import Encoder, embed_sentences
from detection.speech.given import GIVEN, GivenTranscript, aligned, read_transcript, speaker_names

# Words are stored after each batch, so they appear early and a restart goes on from there.
BATCH_SECONDS = 300
SHORTEST_SECONDS = 0.2
NO_MATCH = "The transcript that came with it does not match the audio, so it is not used."


def request_words(recording: Recording, *, bulk: bool = False) -> None:
    """Queue what follows an analysis: the hot spots' words and then, if it is wanted, the rest."""
    request_hot_spot_words(recording, bulk=bulk)
    if recording.wants_transcript and _has_work(recording, whole=True):
        request_transcript(recording, automatic=True)


def request_transcript(
    recording: Recording, *, again: bool = False, bulk: bool = False, automatic: bool = False
) -> Job:
    """Queue words for all talk. With `again`, they replace those that it has, piece by piece.

    One that is `automatic` stops if its show turns whole transcripts off. It and a `bulk` one
    have the lowest priority.
    """
    lane = Lane.BACKGROUND if bulk or automatic else Lane.LONG
    with locked(recording):
        recording.refresh_from_db(fields=["words_job", "transcript_job"])
        job, words_job = recording.transcript_job, recording.words_job
        if job and job.active:
            as_asked = job.lane in (lane, Lane.LONG) and not job.arguments.get("automatic")
            if (automatic or as_asked) and not again:
                return job
            queue.cancel(job)
        if again:
            # It may be transcribing a piece in the language that is to go.
            if words_job:
                Job.objects.filter(pk=words_job.pk).delete()
            recording.transcript_pieces.update(outdated=True)
        recording.transcript_job = queue.enqueue(
            transcribe,
            title=f"Transcribe {recording}",
            lane=lane,
            bulk=lane == Lane.BACKGROUND,
            after=[words_job] if words_job and not again else [],
            recording_id=recording.pk,
            whole=True,
            automatic=automatic,
        )
        recording.save(update_fields=["transcript_job"])
        return recording.transcript_job


def request_hot_spot_words(recording: Recording, *, bulk: bool = False) -> None:
    """Queue words for whatever talk in the hot spots has none yet."""
    if not _has_work(recording, whole=False):
        return
    with locked(recording):
        recording.refresh_from_db(fields=["words_job"])
        job = recording.words_job
        if job is None or job.state != State.QUEUED:
            title = f"Transcribe the hot spots of {recording}"
            recording.words_job = queue.enqueue(
                transcribe, title, Lane.WORDS, bulk=bulk, recording_id=recording.pk, whole=False
            )
            recording.save(update_fields=["words_job"])
        elif not bulk:
            queue.hurry(job)


def cancel_words(recording: Recording) -> None:
    """Both jobs, since the second would start the first one's download again."""
    for job in filter(None, (recording.transcript_job, recording.words_job)):
        queue.cancel(job)


def transcribe(run: Run, recording_id: int, whole: bool, automatic: bool = False) -> None:
    """It looks again after each batch, since the words, an edit or an analysis move the goal."""
    from detection.speech.words import add_words

    rebuild_all(Recording.objects.filter(pk=recording_id))
    _take_file(recording_id, from_feed=False)
    machine = runtime(on_download=run.progress("Downloading the model"), threads=run.threads)
    progress, seconds, evidence = run.progress("Transcribing"), 0.0, None
    done: list[Span] = []
    while (analysis := _current(recording_id)) and (missing := _missing(analysis, whole, done)):
        recording, show = analysis.recording, analysis.recording.show or Show()
        if automatic and not recording.wants_transcript:
            return
        reach = Span(0, events.Parts(missing).source_time(BATCH_SECONDS))
        batch, total = intersect_spans(missing, [reach]), seconds + total_seconds(missing)
        progress(seconds / total)
        evidence = evidence or _speech_evidence(recording, machine)
        known = tuple(merge_spans([*transcribed(recording), *done]))
        heard = add_words(
            Transcript(transcribed=known, language=show.language or heard_language(recording)),
            evidence,
            recording.original_path(),
            batch,
            machine,
            TranscriptOptions(show.language, show.language_hint, show.quality),
            progress=_part_of(progress, seconds / total, total_seconds(batch) / total),
        )
        Recording.objects.get(pk=recording_id).original_path()  # It may have changed meanwhile.
        done, seconds = merge_spans([*batch, *heard.transcribed]), seconds + total_seconds(batch)
        # Hours of music are not worth a rebuild for each batch.
        if heard.words or not _missing(analysis, whole, done):
            # The file may have grown since it was measured.
            covered = intersect_spans(done, [Span(0, evidence.duration)])
            with changing(recording), run.committing():
                add_piece(recording, replace(heard, transcribed=tuple(covered)))
    if analysis is None:
        raise Superseded
    if whole and (outdated := analysis.recording.transcript_pieces.filter(outdated=True)).exists():
        with changing(analysis.recording), run.committing():
            outdated.delete()
    _take_file(recording_id, from_feed=whole)
    # The words are worth having without; `embed_library` tries again, and shows the cause.
    with suppress(ModelError):
        embed_words(run, recording_id)


def _current(recording_id: int) -> Analysis | None:
    analyses = Analysis.objects.current().select_related("recording__show", "detector")
    return analyses.filter(recording=recording_id).first()


def _has_work(recording: Recording, *, whole: bool) -> bool:
    file = TranscriptFile.objects.filter(recording=recording, from_feed=whole)
    return bool((shown := _current(recording.pk)) and (file.exists() or _missing(shown, whole)))


def _speech_evidence(recording: Recording, machine: Runtime) -> Evidence:
    sha256 = Detector.objects.builtin().sha256
    analysis = recording.analyses.finished().filter(detector__sha256=sha256).first()
    stored = analysis.find_evidence() if analysis else None
    return speech_evidence(recording.original_path(), machine, (sha256, stored) if stored else None)


def _missing(analysis: Analysis, whole: bool, done: Sequence[Span] = ()) -> list[Span]:
    recording, talk = analysis.recording, analysis.events.corrected().filter(label=events.SPEECH)
    wanted = [Span(0, recording.duration or 0)]
    if not whole:
        spots = recording.hot_spots.shown().filter(kind=events.REACTION).defer("text", "reactions")
        around, clips = [x.span for x in spots if not x.clip], [x.span for x in spots if x.clip]
        evidence, rules = analysis.find_evidence(), analysis.rules
        wanted = spans_to_transcribe(evidence, rules, talk.as_events(), around, clips)
    missing = subtract_spans(wanted, [*transcribed(recording), *done])
    return [span for span in missing if span.duration >= SHORTEST_SECONDS]


def _part_of(progress: Progress, start: float, share: float) -> Progress:
    return lambda fraction: progress(start + fraction * share)


def transcript_in(file: File, duration: float | None = None) -> bytes:
    """Raises `AnnotationError` unless it is a transcript, and one for so long a recording."""
    transcript = _read_file(content := file.read(MAX_BYTES + 1)).transcript
    if duration and not transcript.words_in(Span(0, duration)):
        raise AnnotationError("This transcript starts after the end of the recording.")
    return content


def _read_file(content: bytes) -> GivenTranscript:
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
    _take_file(recording.pk, from_feed=False)
    title = f"Read the words of {recording}"
    queue.enqueue(embed_words, title, Lane.WORDS, recording_id=recording.pk)


def _take_file(recording_id: int, *, from_feed: bool) -> None:
    """If one of that kind waits. A feed's is moved onto our words: advertisements shift it."""
    waiting = TranscriptFile.objects.filter(recording=recording_id, from_feed=from_feed)
    if not (file := waiting.filter(recording__analyses__is_current=True).first()):
        return
    recording, written = file.recording, _read_file(bytes(file.content))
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
    heard = recording.analyses.current().get().events.corrected().as_events()
    if not (names := speaker_names(given, heard)):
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


def embed_words(run: Run, recording_id: int) -> None:
    """If it has words that are newer than its embeddings."""
    if not (recording := _unembedded().filter(pk=recording_id).first()):
        return
    machine = runtime(on_download=run.progress("Downloading the model"))
    found = embed_sentences(load_transcript(recording), machine, run.progress("Reading the words"))
    stored = {"times": found.times.tobytes(), "vectors": found.vectors.tobytes()}
    with changing(recording), run.committing():
        # Newer words have a job of their own.
        if _unembedded().filter(pk=recording_id, last_piece=recording.last_piece).exists():
            TranscriptEmbeddings(recording.pk, last_piece=recording.last_piece, **stored).save()


def embed_library(run: Run) -> None:
    """Transcripts from an earlier version, or made while the model could not be had."""
    idle = _unembedded().exclude(transcript_job__state__in=ACTIVE)
    for pk in idle.values_list("pk", flat=True):
        embed_words(run, pk)
        run.let_others_in()
    if TranscriptEmbeddings.objects.exists():
        # A search needs the model and will not fetch it, as after a restore on another machine.
        Encoder(runtime(on_download=run.progress("Downloading the model")))


def _unembedded() -> QuerySet:
    worded = Recording.objects.annotate(last_piece=Max("transcript_pieces"))
    behind = Q(embeddings=None, last_piece__gt=0) | Q(embeddings__last_piece__lt=F("last_piece"))
    return worded.filter(behind)
