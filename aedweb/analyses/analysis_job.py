"""The jobs that stream a recording: through its detector, or into its playback copy and indexes."""

import logging
import time
import zipfile
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from pathlib import Path

import numpy as np
from django.conf import settings
from django.utils import timezone

from aedweb.analyses.models import Analysis
from aedweb.analyses.models.thresholds import inherit_thresholds
from aedweb.analyses.rebuild import locked, rebuild
from aedweb.analyses.status import save_partial
from aedweb.analyses.transcription import request_words
from aedweb.detectors.models import runtime
from aedweb.jobs.models import ACTIVE, Lane
from aedweb.jobs.queue import enqueue
from aedweb.jobs.run import Run, Superseded
from aedweb.recordings import files
from aedweb.recordings.files import FINGERPRINTS, load_fingerprints
from aedweb.recordings.models import Recording
from aedweb.recordings.playback import COPY, find_copy, trim_cache
from detection.annotations import clean_chapters
from detection.audio.peaks import Peaks
from detection.audio.seek_index import SeekIndex, index_path
from detection.core.errors import AudioError
from detection.core.evidence import Evidence
from detection.core.rules import Rules
from detection.engines import load_engine
from detection.interpret.events import detect
from detection.pipeline import measure

logger = logging.getLogger(__name__)

EVIDENCE = "evidence.npz"
PREVIEW_SECONDS = 2.0
# A long recording's previews grow slower; they may take this share of the time.
PREVIEW_SHARE = 0.02
COPY_BYTES_A_SECOND = 9500
PEAKS = "peaks.npz"
SEEK_INDEX = "seek-index"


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
    files.flush_to_disk(run.folder / EVIDENCE)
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
    _draft_indexes(run.folder, stream.seek_index, fingerprinter.frames())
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
    recording.refresh_from_db(fields=["given_chapters"])
    recording.given_chapters = clean_chapters(recording.given_chapters, evidence.duration)
    recording.duration = evidence.duration
    recording.save(update_fields=["duration", "given_chapters"])
    _keep_indexes(folder, recording)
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
        if recording.analyses.current().filter(pk=analysis.pk).exists():
            request_words(recording, bulk=run.job.bulk)


def request_playback(recording: Recording, *, copy: bool = False, bulk: bool = False) -> None:
    """A `copy` for the cache, or else a lost waveform, unless it is there or on its way."""
    fits = (recording.duration or 0) * COPY_BYTES_A_SECOND < settings.PLAYBACK_BYTES
    if (find_copy(recording) or not fits) if copy else files.is_whole(recording.peaks):
        return
    with locked(recording):
        row = Recording.objects.filter(pk=recording.pk)
        if row.exclude(playback_job__state__in=ACTIVE).exists():
            title, pk = f"Prepare the playback of {recording}", recording.pk
            job = enqueue(make_playback, title, Lane.RENDER, bulk=bulk, recording_id=pk, copy=copy)
            row.update(playback_job=job)


def make_playback(run: Run, recording_id: int, copy: bool = False) -> None:
    """The waveform and the indexes. The original has then shown that an old copy can go."""
    from detection.audio.decode import AudioStream
    from detection.features.fingerprints import Fingerprinter

    if not (recording := Recording.objects.filter(pk=recording_id).first()):
        return
    stream = AudioStream(recording.original_path(), run.folder / COPY if copy else None)
    peaks, fingerprinter = Peaks(), Fingerprinter()
    progress = run.progress("Making the playback copy" if copy else "Indexing a recording")
    for block in stream:
        peaks.add(block)
        fingerprinter.add(block)
        progress(stream.duration / (recording.duration or stream.duration))
    peaks.save(run.folder / files.draft_name(recording))
    _draft_indexes(run.folder, stream.seek_index, fingerprinter.frames())
    with locked(recording), run.committing():
        if Recording.objects.filter(pk=recording.pk, folder=recording.folder).exists():
            _keep_indexes(run.folder, recording)
            if copy:
                files.keep(run.folder / COPY, recording, COPY)
    if copy:
        trim_cache()


def _draft_indexes(folder: Path, seek_index: SeekIndex, fingerprints: np.ndarray) -> None:
    seek_index.save(folder / SEEK_INDEX)
    np.save(folder / FINGERPRINTS, fingerprints)
    for path in folder.iterdir():
        files.flush_to_disk(path)


def _keep_indexes(folder: Path, recording: Recording) -> None:
    """Refused if the original has changed or gone while it was read."""
    files.keep(folder / SEEK_INDEX, recording, index_path(recording.original_path()).name)
    files.keep(folder / FINGERPRINTS, recording, FINGERPRINTS)
    if recording.playback.name:
        files.delete_on_commit(recording.playback.name)
    peaks = files.keep(folder / files.draft_name(recording), recording, PEAKS)
    Recording.objects.filter(pk=recording.pk).update(peaks=peaks, playback="")


def index_recordings(run: Run) -> None:
    """Those from an earlier version or a backup, newest first."""
    trim_cache()
    for recording in list(Recording.objects.exclude(summary=None).defer("description", "tags")):
        try:
            if recording.has_original and (recording.playback or not _is_indexed(recording)):
                make_playback(run, recording.pk)
                run.let_others_in()
        except (AudioError, FileNotFoundError) as error:
            logger.warning("Recording %d could not be indexed: %s", recording.pk, error)


def _is_indexed(recording: Recording) -> bool:
    seeks = zipfile.is_zipfile(index_path(recording.original_path()))
    return seeks and load_fingerprints(recording.folder) is not None
