"""The first-stage job: streams a recording through its detector and stores the timeline."""

import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from pathlib import Path

import numpy as np
from django.utils import timezone

from aedweb.analyses.media_files import PEAKS, draft_indexes, keep_indexes, request_playback
from aedweb.analyses.models import Analysis
from aedweb.analyses.models.thresholds import inherit_thresholds
from aedweb.analyses.rebuild import locked, rebuild
from aedweb.analyses.status import save_partial
from aedweb.analyses.transcription import request_words
from aedweb.detectors.models import runtime
from aedweb.jobs.run import Run, Superseded
from aedweb.recordings import files
from aedweb.recordings.models import Recording
from detection.audio.peaks import Peaks
from detection.core.evidence import Evidence
from detection.core.rules import Rules
from detection.engines import load_engine
from detection.interpret.events import detect
from detection.pipeline import measure

EVIDENCE = "evidence.npz"
PREVIEW_SECONDS = 2.0
# A long recording's previews grow slower; they may take this share of the time.
PREVIEW_SHARE = 0.02


def analyse(run: Run, analysis_id: int) -> None:
    analysis = Analysis.objects.select_related("recording").filter(pk=analysis_id).first()
    if analysis is None:
        raise Superseded
    if analysis.detector.is_outdated:
        # It was queued before an upgrade.
        analysis.detector = analysis.detector.latest
        analysis.save(update_fields=["detector"])
    recording, evidence = analysis.recording, _measure(run, analysis)
    run.progress("Finding speakers and hot spots")(1)
    evidence.save(run.folder / EVIDENCE)
    for path in run.folder.iterdir():
        files.flush_to_disk(path)
    with locked(recording), run.committing():
        _keep(run.folder, analysis, evidence)
        inherit_thresholds(recording, analysis.detector)
        if not _takes_over(analysis):
            with _finishing(run, analysis):
                return
    rebuild(recording, analysis, storing=lambda: _finishing(run, analysis))


def _measure(run: Run, analysis: Analysis) -> Evidence:
    from detection.audio.decode import AudioStream
    from detection.features.fingerprints import Fingerprinter

    recording = analysis.recording
    run.progress("Loading the model")(0)
    machine = runtime(on_download=run.progress("Downloading the model"), threads=run.threads)
    engine = load_engine(analysis.detector.weights(), machine)
    preview = _Preview(run.folder, recording, analysis.rules)
    stream = AudioStream(recording.original_path())
    fingerprinter = Fingerprinter()

    def on_block(block: np.ndarray) -> None:
        preview.peaks.add(block)
        fingerprinter.add(block)

    evidence = measure(
        stream,
        engine,
        progress=run.progress("Analysing"),
        on_block=on_block,
        on_partial=preview.offer,
    )
    preview.save_peaks()
    draft_indexes(run.folder, stream.seek_index, fingerprinter.frames())
    return evidence


class _Preview:
    def __init__(self, folder: Path, recording: Recording, rules: Rules) -> None:
        self.peaks = Peaks()
        self._folder = folder
        self._peaks_path = folder / files.draft_name(recording)
        self._expected_duration = recording.duration
        self._rules = rules
        self._due = 0.0

    def offer(self, evidence_so_far: Callable[[], Evidence]) -> None:
        if (started := time.monotonic()) < self._due:
            return
        evidence = evidence_so_far()
        self.save_peaks()
        events = detect(evidence, self._rules)
        save_partial(self._folder, evidence.duration, events, self._expected_duration)
        self._due = started + max(PREVIEW_SECONDS, (time.monotonic() - started) / PREVIEW_SHARE)

    def save_peaks(self) -> None:
        draft = self._peaks_path.with_suffix(".new")
        self.peaks.save(draft)
        draft.replace(self._peaks_path)


def _keep(folder: Path, analysis: Analysis, evidence: Evidence) -> None:
    """A detector version always measures the same, so its earlier result can use this file too."""
    recording = analysis.recording
    recording.duration = evidence.duration
    recording.peaks = files.keep(folder / files.draft_name(recording), recording, PEAKS)
    recording.save(update_fields=["duration", "peaks"])
    keep_indexes(folder, recording)
    analysis.evidence = files.keep(folder / EVIDENCE, recording, analysis.evidence_name)
    analysis.warnings = list(evidence.warnings)
    analysis.save(update_fields=["evidence", "warnings"])


def _takes_over(analysis: Analysis) -> bool:
    analysis.refresh_from_db(fields=["takes_over"])
    stays = analysis.recording.analyses.current().exclude(detector=analysis.detector)
    return analysis.takes_over or not stays.exists()


@contextmanager
def _finishing(run: Run, analysis: Analysis) -> Iterator[None]:
    """The job is done together with its result, and with the jobs that follow from it."""
    recording = analysis.recording
    with run.finishing():
        recording.analyses.finished().filter(detector=analysis.detector).delete_with_jobs()
        recording.analyses.filter(pk=analysis.pk).update(finished_at=timezone.now())
        yield
        recording.refresh_from_db()
        request_playback(recording, bulk=run.job.bulk)
        if recording.analyses.current().filter(pk=analysis.pk).exists():
            request_words(recording, bulk=run.job.bulk)
