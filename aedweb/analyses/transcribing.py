"""The second-stage jobs: words for the hot spots, or for the whole recording."""

from collections.abc import Iterator, Sequence
from dataclasses import replace
from pathlib import Path

from django.db import transaction

from aedweb.analyses.findings import lock, store_findings
from aedweb.analyses.models import Analysis
from aedweb.detectors.runtime import runtime
from aedweb.jobs.models import Job, Lane, State
from aedweb.jobs.queue import enqueue
from aedweb.jobs.run import Run, Superseded, job_transaction
from aedweb.recordings import files
from detection.core.events import Span, intersect_spans, merge_spans, subtract_spans, total_seconds
from detection.core.evidence import Evidence
from detection.core.runtime import Progress
from detection.core.transcript import NO_WORDS, Transcript

# Words are stored after each batch, so they appear early and a restart goes on from there.
BATCH_SECONDS = 300
SHORTEST_SECONDS = 0.2


@transaction.atomic
def request_transcript(
    analysis: Analysis, *, whole: bool = False, spans: Sequence[Span] = ()
) -> Job:
    """Queue words for the hot spots and the speech within `spans`, or for all speech."""
    field = "transcript_job" if whole else "words_job"
    job: Job | None = getattr(lock(analysis.pk), field)
    extra = [[span.start, span.end] for span in spans]
    covered = job and (job.active if whole else job.state == State.QUEUED and not extra)
    if job is None or not covered:
        job = enqueue(
            transcribe,
            title=f"Transcribe {'' if whole else 'the hot spots of '}{analysis.recording}",
            lane=Lane.LONG if whole else Lane.WORDS,
            bulk=analysis.job.bulk and not whole and not extra,
            analysis_id=analysis.pk,
            whole=whole,
            extra=extra,
        )
        Analysis.objects.filter(pk=analysis.pk).update(**{field: job})
    setattr(analysis, field, job)
    return job


def queue_hot_spot_words(analysis: Analysis, evidence: Evidence) -> None:
    evidence = in_language(evidence, analysis.recording.language)
    if _missing(analysis, evidence, whole=False, extra=()):
        request_transcript(analysis)


def in_language(evidence: Evidence, language: str) -> Evidence:
    """Words heard in another language than the show's count as missing."""
    if language in {"", evidence.transcript.language}:
        return evidence
    return replace(evidence, transcript=NO_WORDS)


def transcribe(run: Run, analysis_id: int, whole: bool, extra: list[list[float]]) -> None:
    from detection.transcript.words import add_words

    analysis = Analysis.objects.select_related("recording__show").filter(pk=analysis_id).first()
    if analysis is None:
        raise Superseded
    evidence = in_language(analysis.load_evidence(), analysis.recording.language)
    spans = _missing(analysis, evidence, whole, [Span(*pair) for pair in extra])
    machine = runtime(on_download=run.progress("Downloading the model"), threads=run.threads)
    for batch, progress in _batches(spans, run.progress("Transcribing")):
        heard = add_words(
            evidence.transcript,
            evidence,
            Path(analysis.recording.original.path),
            batch,
            machine,
            language=analysis.recording.language,
            progress=progress,
        )
        evidence = _store_words(run, analysis_id, heard)


def _missing(
    analysis: Analysis, evidence: Evidence, whole: bool, extra: Sequence[Span]
) -> list[Span]:
    from detection.pipeline import spans_to_transcribe, token_candidates

    wanted = spans_to_transcribe(evidence, analysis.rules, whole=True)
    if not whole:
        # From the rows, because finding the hot spots again would double the cost of new rules.
        spots = [Span(*edges) for edges in analysis.hot_spots.values_list("start", "end")]
        tokens = token_candidates(evidence, analysis.rules)
        wanted = intersect_spans(wanted, [*spots, *tokens, *extra])
    missing = subtract_spans(wanted, evidence.transcript.transcribed)
    return [span for span in missing if span.duration >= SHORTEST_SECONDS]


def _batches(spans: list[Span], progress: Progress) -> Iterator[tuple[list[Span], Progress]]:
    total, done = total_seconds(spans), 0.0
    batch: list[Span] = []
    for span in spans:
        batch.append(span)
        if (seconds := total_seconds(batch)) >= BATCH_SECONDS or span is spans[-1]:
            yield batch, _part_of(progress, done / total, seconds / total)
            batch, done = [], done + seconds


def _part_of(progress: Progress, start: float, share: float) -> Progress:
    return lambda fraction: progress(start + fraction * share)


@job_transaction()
def _store_words(run: Run, analysis_id: int, found: Transcript) -> Evidence:
    from detection.pipeline import interpret

    try:
        analysis = lock(analysis_id)
    except Analysis.DoesNotExist:
        raise Superseded from None
    with run.committing():
        stored = in_language(analysis.load_evidence(), analysis.recording.language)
        evidence = replace(stored, transcript=_merge_words(stored.transcript, found))
        findings = interpret(evidence, analysis.rules, evidence.transcript)
        store_findings(analysis, analysis.rules, findings.events, findings.hot_spots)
        evidence.save(draft := run.folder / analysis.evidence_name)
        files.flush_to_disk(draft)
        files.keep(draft, analysis.recording, analysis.evidence_name)
    return evidence


def _merge_words(stored: Transcript, found: Transcript) -> Transcript:
    """Another job may have stored words meanwhile; where both have some, those stay."""
    known = set(stored.words)
    fresh = [
        word
        for word in found.words
        if word not in known
        and not any(span.start <= word.span.middle < span.end for span in stored.transcribed)
    ]
    return replace(
        stored,
        words=tuple(sorted([*stored.words, *fresh], key=lambda word: word.span.start)),
        transcribed=tuple(merge_spans([*stored.transcribed, *found.transcribed])),
        language=found.language or stored.language,
    )
