"""The jobs that stream a recording: through its detector, or only into its indexes."""

import logging
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from pathlib import Path

import numpy as np
from django.utils import timezone

from aedweb.analyses.models import Analysis
from aedweb.analyses.models.analysis import inherit_thresholds
from aedweb.analyses.rebuild import locked, rebuild
from aedweb.analyses.status import save_partial
from aedweb.analyses.transcription import request_words
from aedweb.detectors.models import runtime
from aedweb.jobs.run import Run, Superseded
from aedweb.recordings import files
from aedweb.recordings.models import Recording
from detection.audio.sidecars import Peaks, SeekIndex, index_path
from detection.core.errors import AudioError
from detection.core.evidence import Evidence
from detection.engines import load_engine
from detection.interpret.chapters import clean_chapters
from detection.interpret.events import detect
from detection.pipeline import measure

logger = logging.getLogger(__name__)

EVIDENCE = "evidence.npz"
PREVIEW_SECONDS = 2.0
# A long recording's previews grow slower; they may take this share of the time.
PREVIEW_SHARE = 0.02
PEAKS = "peaks.npz"
SEEK_INDEX = "seek-index"


def analyse(run: Run, analysis_id: int) -> None:
    if not (analysis := Analysis.objects.filter(pk=analysis_id).first()):
        raise Superseded
    if analysis.detector.is_outdated:
        # It was queued before an upgrade.
        analysis.detector = analysis.detector.latest
        analysis.save(update_fields=["detector"])
    recording, evidence = analysis.recording, _measure(run, analysis)
    run.progress("Finding speakers and hot spots")(1)
    with locked(recording), run.committing():
        _keep(run.folder, analysis, evidence)
        inherit_thresholds(recording, analysis.detector)
        analysis.refresh_from_db(fields=["takes_over"])
        others = recording.analyses.current().exclude(detector=analysis.detector)
        if not analysis.takes_over and others.exists():
            with _finishing(run, analysis):
                return
    rebuild(recording, analysis, storing=lambda: _finishing(run, analysis))


def _measure(run: Run, analysis: Analysis) -> Evidence:
    from detection.audio.decode import AudioStream
    from detection.features.fingerprints import Fingerprinter

    run.progress("Loading the model")(0)
    machine = runtime(on_download=run.progress("Downloading the model"), threads=run.threads)
    engine = load_engine(analysis.detector.weights(), machine)
    recording, rules = analysis.recording, analysis.rules
    stream = AudioStream(recording.original_path())
    peaks, fingerprinter, due = Peaks(), Fingerprinter(), 0.0

    def on_block(block: np.ndarray) -> None:
        peaks.add(block)
        fingerprinter.add(block)

    def preview(evidence_so_far: Callable[[], Evidence]) -> None:
        nonlocal due
        if (started := time.monotonic()) < due:
            return
        evidence = evidence_so_far()
        peaks.save(run.folder / PEAKS)
        (run.folder / PEAKS).replace(run.folder / files.draft_name(recording))
        save_partial(run.folder, evidence.duration, detect(evidence, rules), recording.duration)
        due = started + max(PREVIEW_SECONDS, (time.monotonic() - started) / PREVIEW_SHARE)

    progress = run.progress("Analysing")
    evidence = measure(stream, engine, progress=progress, on_block=on_block, on_partial=preview)
    peaks.save(run.folder / PEAKS)
    evidence.save(run.folder / EVIDENCE)
    _draft_indexes(run.folder, stream.seek_index, fingerprinter.frames())
    return evidence


def _keep(folder: Path, analysis: Analysis, evidence: Evidence) -> None:
    """A detector version always measures the same, so its earlier result can use this file too."""
    recording = analysis.recording
    recording.refresh_from_db(fields=["given_chapters"])
    recording.given_chapters = clean_chapters(recording.given_chapters, evidence.duration)
    recording.duration = evidence.duration
    recording.peaks = files.keep(folder / PEAKS, recording, PEAKS)
    recording.save(update_fields=["duration", "peaks", "given_chapters"])
    _keep_indexes(folder, recording)
    analysis.evidence = files.keep(folder / EVIDENCE, recording, analysis.evidence_name)
    analysis.warnings = list(evidence.warnings)
    analysis.save(update_fields=["evidence", "warnings"])


@contextmanager
def _finishing(run: Run, analysis: Analysis) -> Iterator[None]:
    """The job is done together with its result, and with the jobs that follow from it."""
    recording = analysis.recording
    with run.finishing():
        recording.analyses.finished().filter(detector=analysis.detector).delete_with_jobs()
        recording.analyses.filter(pk=analysis.pk).update(finished_at=timezone.now())
        yield
        recording.refresh_from_db()
        if recording.analyses.current().filter(pk=analysis.pk).exists():
            request_words(recording, bulk=run.job.bulk)


def _draft_indexes(folder: Path, seek_index: SeekIndex, fingerprints: np.ndarray) -> None:
    seek_index.save(folder / SEEK_INDEX)
    np.save(folder / files.FINGERPRINTS, fingerprints)
    for path in folder.iterdir():
        files.flush_to_disk(path)


def _keep_indexes(folder: Path, recording: Recording) -> None:
    """Refused if the original has changed or gone while it was read."""
    files.keep(folder / SEEK_INDEX, recording, index_path(recording.original_path()).name)
    files.keep(folder / files.FINGERPRINTS, recording, files.FINGERPRINTS)
    # The original has just been read, so an earlier release's copy is needless.
    if recording.playback.name:
        files.delete_on_commit(recording.playback.name)
        Recording.objects.filter(pk=recording.pk).update(playback="")


def index_recordings(run: Run) -> None:
    """Those from an earlier version or a backup, newest first."""
    for recording in list(Recording.objects.exclude(summary=None).defer("description", "tags")):
        try:
            if recording.has_original and (recording.playback or not _is_indexed(recording)):
                _index(run, recording)
                run.let_others_in()
        except (AudioError, FileNotFoundError) as error:
            logger.warning("Recording %d could not be indexed: %s", recording.pk, error)


def _is_indexed(recording: Recording) -> bool:
    index = SeekIndex.beside(recording.original_path())
    is_present = index is not None and index.media_type is not None
    return is_present and files.load_fingerprints(recording.folder) is not None


def _index(run: Run, recording: Recording) -> None:
    from detection.audio.decode import AudioStream
    from detection.features.fingerprints import Fingerprinter

    stream, fingerprinter = AudioStream(recording.original_path()), Fingerprinter()
    progress = run.progress("Indexing a recording")
    for block in stream:
        fingerprinter.add(block)
        progress(stream.duration / (recording.duration or stream.duration))
    _draft_indexes(run.folder, stream.seek_index, fingerprinter.frames())
    with locked(recording), run.committing():
        if Recording.objects.filter(pk=recording.pk, folder=recording.folder).exists():
            _keep_indexes(run.folder, recording)
