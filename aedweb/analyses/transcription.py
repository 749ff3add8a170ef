"""The jobs that find words: for the hot spots, or for the whole recording."""

from collections.abc import Sequence
from dataclasses import replace

from aedweb.analyses.models import Analysis, Summary
from aedweb.analyses.rebuild import changing, locked, rebuild_all
from aedweb.detectors.models import runtime
from aedweb.jobs import queue
from aedweb.jobs.models import Job, Lane, State
from aedweb.jobs.run import Run, Superseded
from aedweb.recordings.models import Recording
from aedweb.recordings.transcripts import add_piece, heard_language, transcribed
from detection.core.events import (
    REACTION,
    SPEECH,
    Span,
    merge_spans,
    subtract_spans,
    total_seconds,
)
from detection.core.runtime import Progress
from detection.core.transcript import Transcript, TranscriptOptions
from detection.pipeline import spans_to_transcribe

# Words are stored after each piece, so they appear early and a restart goes on from there.
PIECE_SECONDS = 300
SHORTEST_SECONDS = 0.2


def is_transcribed(recording: Recording) -> bool:
    return Summary.objects.filter(pk=recording.pk, transcribed=True).exists()


def request_words(recording: Recording, *, bulk: bool = False) -> None:
    """Queue what follows an analysis: the hot spots' words and then, if it is wanted, the rest."""
    request_hot_spot_words(recording, bulk=bulk)
    if recording.wants_transcript and not is_transcribed(recording):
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
            serves = automatic or (
                job.lane in (lane, Lane.LONG) and not job.arguments.get("automatic")
            )
            if serves and not again:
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
    analysis = _current(recording.pk)
    if not analysis or not _missing(analysis, whole=False):
        return
    with locked(recording):
        recording.refresh_from_db(fields=["words_job"])
        job = recording.words_job
        if job is None or job.state != State.QUEUED:
            recording.words_job = queue.enqueue(
                transcribe,
                title=f"Transcribe the hot spots of {recording}",
                lane=Lane.WORDS,
                bulk=bulk,
                recording_id=recording.pk,
                whole=False,
            )
            recording.save(update_fields=["words_job"])
        elif not bulk:
            queue.hurry(job)


def transcribe(run: Run, recording_id: int, whole: bool, automatic: bool = False) -> None:
    """It looks again after each piece, since the words, an edit or an analysis move the goal."""
    rebuild_all(Recording.objects.filter(pk=recording_id))
    progress, done = run.progress("Transcribing"), 0.0
    while (analysis := _current(recording_id)) and (missing := _missing(analysis, whole)):
        if automatic and not analysis.recording.wants_transcript:
            return
        piece = _first_piece(missing)
        total, seconds = done + total_seconds(missing), total_seconds(piece)
        _transcribe_piece(run, analysis, piece, _part_of(progress, done / total, seconds / total))
        done += seconds
    if analysis is None:
        raise Superseded
    if whole and (outdated := analysis.recording.transcript_pieces.filter(outdated=True)).exists():
        with changing(analysis.recording), run.committing():
            outdated.delete()


def _transcribe_piece(run: Run, analysis: Analysis, spans: list[Span], progress: Progress) -> None:
    from detection.speech.words import add_words

    recording = analysis.recording
    piece = add_words(
        Transcript(transcribed=tuple(transcribed(recording)), language=heard_language(recording)),
        analysis.load_evidence(),
        recording.original_path(),
        spans,
        runtime(on_download=run.progress("Downloading the model"), threads=run.threads),
        TranscriptOptions(recording.language, names=tuple(recording.names)),
        progress=progress,
    )
    with changing(recording), run.committing():
        # It runs on to the next pause, and that margin must not be transcribed again.
        covered = merge_spans([*spans, *piece.transcribed])
        add_piece(recording, replace(piece, transcribed=tuple(covered)))


def _current(recording_id: int) -> Analysis | None:
    analyses = Analysis.objects.current().select_related("recording__show", "detector")
    return analyses.filter(recording=recording_id).first()


def _missing(analysis: Analysis, whole: bool) -> list[Span]:
    recording, talk = analysis.recording, analysis.events.corrected().filter(label=SPEECH)
    spots = list(recording.hot_spots.shown().filter(kind=REACTION).defer("text", "reactions"))
    wanted = spans_to_transcribe(
        analysis.find_evidence(),
        analysis.rules,
        talk.as_events(),
        around=None if whole else [spot.span for spot in spots if not spot.clip],
        clips=[spot.span for spot in spots if spot.clip],
    )
    missing = subtract_spans(wanted, transcribed(recording))
    return [span for span in missing if span.duration >= SHORTEST_SECONDS]


def _first_piece(spans: Sequence[Span]) -> list[Span]:
    piece, seconds = [], 0.0
    for span in spans:
        piece.append(span)
        if (seconds := seconds + span.duration) >= PIECE_SECONDS:
            break
    return piece


def _part_of(progress: Progress, start: float, share: float) -> Progress:
    return lambda fraction: progress(start + fraction * share)
