"""The jobs that find words: for the hot spots, or for the whole recording."""

from collections.abc import Sequence
from dataclasses import replace

from aedweb.analyses.models import Analysis, Event
from aedweb.analyses.rebuild import changing, locked, rebuild, stale_recordings
from aedweb.detectors.runtime import runtime
from aedweb.jobs import queue
from aedweb.jobs.models import Job, Lane, State
from aedweb.jobs.run import Run, Superseded
from aedweb.recordings.models import Recording
from aedweb.recordings.transcripts import add_piece, heard_language, transcribed
from detection.core.events import (
    SPEECH,
    TOKEN,
    Span,
    intersect_spans,
    subtract_spans,
    total_seconds,
)
from detection.core.runtime import Progress
from detection.core.transcript import NO_WORDS

# Words are stored after each piece, so they appear early and a restart goes on from there.
PIECE_SECONDS = 300
SHORTEST_SECONDS = 0.2
# A new threshold finds scraps of talk that have no words, in a transcript that is whole.
UNTRANSCRIBED_SHARE = 0.02


def is_transcribed(recording: Recording) -> bool:
    events = Event.objects.shown().filter(analysis__recording=recording, label=SPEECH)
    talk = [Span(*edges) for edges in events.order_by().values_list("start", "end")]
    missing = subtract_spans(talk, transcribed(recording))
    return total_seconds(missing) <= UNTRANSCRIBED_SHARE * total_seconds(talk)


def request_transcript(recording: Recording, *, again: bool = False, bulk: bool = False) -> Job:
    """Queue words for all talk. With `again`, they replace those that it has, piece by piece."""
    with locked(recording):
        recording.refresh_from_db(fields=["words_job", "transcript_job"])
        job = recording.transcript_job
        if again:
            # They may be hearing a piece in the language that is to go.
            for earlier in filter(None, (job, recording.words_job)):
                queue.cancel(earlier)
            recording.transcript_pieces.update(outdated=True)
        elif job and job.active:
            return job
        return _enqueue(recording, whole=True, lane=Lane.LONG, bulk=bulk)


def request_hot_spot_words(recording: Recording, *, bulk: bool = False) -> None:
    """Queue words for whatever talk in the hot spots has none yet."""
    analysis = _current(recording.pk)
    if not analysis or not _missing(analysis, whole=False):
        return
    with locked(recording):
        recording.refresh_from_db(fields=["words_job"])
        job = recording.words_job
        if job is None or job.state != State.QUEUED:
            _enqueue(recording, whole=False, lane=Lane.WORDS, bulk=bulk)
        elif not bulk:
            queue.hurry(job)


def _enqueue(recording: Recording, *, whole: bool, lane: Lane, bulk: bool = False) -> Job:
    title = f"Transcribe {'' if whole else 'the hot spots of '}{recording}"
    job = queue.enqueue(
        transcribe, title=title, lane=lane, bulk=bulk, recording_id=recording.pk, whole=whole
    )
    field = "transcript_job" if whole else "words_job"
    setattr(recording, field, job)
    recording.save(update_fields=[field])
    return job


def transcribe(run: Run, recording_id: int, whole: bool) -> None:
    """It looks again after each piece, since the words, an edit or an analysis move the goal."""
    for recording in stale_recordings().filter(pk=recording_id):
        rebuild(recording)
    progress, done = run.progress("Transcribing"), 0.0
    while (analysis := _current(recording_id)) and (missing := _missing(analysis, whole)):
        piece = _first_piece(missing)
        total, seconds = done + total_seconds(missing), total_seconds(piece)
        _hear(run, analysis, piece, _part_of(progress, done / total, seconds / total))
        done += seconds
    if analysis is None:
        raise Superseded
    if whole and (outdated := analysis.recording.transcript_pieces.filter(outdated=True)).exists():
        with changing(analysis.recording), run.committing():
            outdated.delete()


def _hear(run: Run, analysis: Analysis, spans: list[Span], progress: Progress) -> None:
    from detection.transcript.words import add_words

    recording = analysis.recording
    heard = add_words(
        NO_WORDS,
        analysis.load_evidence(),
        recording.original_path(),
        spans,
        runtime(on_download=run.progress("Downloading the model"), threads=run.threads),
        language=heard_language(recording) or recording.language,
        progress=progress,
    )
    with changing(recording), run.committing():
        add_piece(recording, replace(heard, transcribed=tuple(spans)))


def _current(recording_id: int) -> Analysis | None:
    analyses = Analysis.objects.current().select_related("recording__show", "detector")
    return analyses.filter(recording=recording_id).first()


def _missing(analysis: Analysis, whole: bool) -> list[Span]:
    recording = analysis.recording
    talk = analysis.events.corrected().filter(label=SPEECH).order_by()
    wanted = [Span(*edges) for edges in talk.values_list("start", "end")]
    if not whole:
        spots = recording.hot_spots.shown().order_by().values_list("start", "end")
        wanted = intersect_spans(wanted, (Span(*edges) for edges in spots))
    missing = subtract_spans([*wanted, *_possible_tokens(analysis)], transcribed(recording))
    return [span for span in missing if span.duration >= SHORTEST_SECONDS]


def _possible_tokens(analysis: Analysis) -> list[Span]:
    from detection.pipeline import token_candidates

    evidence, rules = analysis.find_evidence(), analysis.rules
    if evidence is None or TOKEN not in rules.labels:
        return []
    needed = {TOKEN, *rules.exclusive} if TOKEN in rules.exclusive else {TOKEN}
    return token_candidates(evidence, replace(rules, labels={x: rules.labels[x] for x in needed}))


def _first_piece(spans: Sequence[Span]) -> list[Span]:
    piece, seconds = [], 0.0
    for span in spans:
        piece.append(span)
        if (seconds := seconds + span.duration) >= PIECE_SECONDS:
            break
    return piece


def _part_of(progress: Progress, start: float, share: float) -> Progress:
    return lambda fraction: progress(start + fraction * share)
