"""The first-stage job: streams a recording through its detector and stores the timeline."""

import time
from collections.abc import Callable
from dataclasses import replace
from pathlib import Path

from django.utils import timezone

from aedweb.analyses.findings import store_findings
from aedweb.analyses.models import Analysis
from aedweb.analyses.partial import Partial
from aedweb.analyses.removal import delete_analyses
from aedweb.analyses.transcribing import in_language, queue_hot_spot_words
from aedweb.detectors.runtime import runtime
from aedweb.jobs.run import Run, Superseded, job_transaction
from aedweb.recordings import files, waveform
from aedweb.recordings.models import Recording
from detection.audio.peaks import Peaks
from detection.core.evidence import Evidence
from detection.core.rules import Rules

PLAYBACK = "playback.m4a"
EVIDENCE = "evidence.npz"
PREVIEW_SECONDS = 2.0
# A long recording's previews grow slower; they may take this share of the time.
PREVIEW_SHARE = 0.02


def analyse(run: Run, analysis_id: int) -> None:
    from detection.pipeline import interpret

    analysis = Analysis.objects.select_related("recording__show").filter(pk=analysis_id).first()
    if analysis is None:
        raise Superseded
    if analysis.detector.is_outdated:
        # It was queued before an upgrade.
        analysis.detector = analysis.detector.latest
        analysis.save(update_fields=["detector"])
    rules = _starting_rules(analysis)
    evidence = _with_earlier_words(_measure(run, analysis, rules), analysis.recording)
    run.progress("Finding speakers and hot spots")(1)
    findings = interpret(evidence, rules, evidence.transcript)
    evidence.save(run.folder / EVIDENCE)
    for path in run.folder.iterdir():
        files.flush_to_disk(path)
    with job_transaction():
        # Always before the job's row, so that this cannot deadlock with a deletion.
        recording = Recording.objects.locked().filter(pk=analysis.recording_id).first()
        if recording is None:
            raise Superseded
        with run.finishing():
            recording.duration = evidence.duration
            analysis.recording = recording
            _mark_finished(analysis, evidence)
            store_findings(analysis, rules, findings.events, findings.hot_spots)
            if analysis.is_current:
                queue_hot_spot_words(analysis, evidence)
            _keep_files(run.folder, analysis)


def _starting_rules(analysis: Analysis) -> Rules:
    """The detector's own, with what the user has set on this recording before."""
    rules = analysis.detector.weights().rules
    for earlier in analysis.recording.analyses.finished():
        if earlier.detector_id == analysis.detector_id:
            rules = rules.with_thresholds(earlier.rules.thresholds)
        if earlier.is_current:
            rules = replace(rules, speaker_count=earlier.rules.speaker_count)
    return rules


def _measure(run: Run, analysis: Analysis, rules: Rules) -> Evidence:
    from detection.audio.decode import AudioStream
    from detection.engines import load_engine
    from detection.pipeline import measure

    recording = analysis.recording
    run.progress("Loading the model")(0)
    machine = runtime(on_download=run.progress("Downloading the model"), threads=run.threads)
    engine = load_engine(analysis.detector.weights(), machine)
    playback = None if recording.playback else run.folder / PLAYBACK
    preview = _Preview(run.folder, recording, rules)
    evidence = measure(
        AudioStream(Path(recording.original.path), playback),
        engine,
        progress=run.progress("Analysing"),
        on_block=preview.peaks.add,
        on_partial=preview.offer,
    )
    preview.save_peaks()
    return evidence


class _Preview:
    def __init__(self, folder: Path, recording: Recording, rules: Rules) -> None:
        self.peaks = Peaks()
        self._folder = folder
        self._peaks_path = folder / waveform.draft_name(recording)
        self._expected_duration = recording.duration
        self._rules = rules
        self._due = 0.0

    def offer(self, evidence_so_far: Callable[[], Evidence]) -> None:
        from detection.interpret.decisions import detect

        if (started := time.monotonic()) < self._due:
            return
        evidence = evidence_so_far()
        self.save_peaks()
        partial = Partial(evidence.duration, detect(evidence, self._rules))
        partial.save(self._folder, self._expected_duration)
        self._due = started + max(PREVIEW_SECONDS, (time.monotonic() - started) / PREVIEW_SHARE)

    def save_peaks(self) -> None:
        draft = self._peaks_path.with_suffix(".new")
        self.peaks.save(draft)
        draft.replace(self._peaks_path)


def _with_earlier_words(evidence: Evidence, recording: Recording) -> Evidence:
    """Words are slow to find and the same for every detector."""
    current = recording.analyses.current().first()
    if current is None or not current.evidence.storage.exists(current.evidence.name or ""):
        return evidence
    earlier = in_language(current.load_evidence(), recording.language)
    return replace(evidence, transcript=earlier.transcript)


def _mark_finished(analysis: Analysis, evidence: Evidence) -> None:
    others = analysis.recording.analyses.finished()
    # Carried on, so that a page which watches the revision notices the new analysis.
    analysis.revision = max((other.revision for other in others), default=0)
    delete_analyses(others.filter(detector=analysis.detector))
    analysis.refresh_from_db(fields=["takes_over"])
    if analysis.takes_over:
        others.update(is_current=False)
    analysis.is_current = not others.current().exists()
    analysis.finished_at = timezone.now()
    analysis.warnings = list(evidence.warnings)


def _keep_files(folder: Path, analysis: Analysis) -> None:
    recording = analysis.recording
    if not recording.playback:
        recording.playback = files.keep(folder / PLAYBACK, recording, PLAYBACK)
        recording.peaks = files.keep(
            folder / waveform.draft_name(recording), recording, "peaks.npz"
        )
    recording.save(update_fields=["duration", "playback", "peaks"])
    analysis.evidence = files.keep(folder / EVIDENCE, recording, analysis.evidence_name)
    analysis.save(update_fields=["evidence"])
