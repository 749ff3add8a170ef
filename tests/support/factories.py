"""Analysed recordings whose content a test chooses."""

import hashlib
import itertools
import tempfile
from functools import lru_cache
from pathlib import Path

import numpy as np
from django.conf import settings
from django.utils import timezone

from aedweb.analyses.models import Analysis
from aedweb.analyses.models import Event as EventRow
from aedweb.analyses.models.analysis import set_by_hand
from aedweb.analyses.rebuild import changing, rebuild
from aedweb.analyses.transcription import request_hot_spot_words
from aedweb.detectors.models import Detector
from aedweb.jobs.models import Job, Lane, State
from aedweb.recordings import files
from aedweb.recordings.models import Recording
from aedweb.recordings.transcripts import add_piece
from detection.audio.decode import AudioStream
from detection.audio.sidecars import Peaks, index_path
from detection.core.events import LABELS, SILENCE, Event, Span
from detection.core.evidence import LEVEL_HOP, VOICE_HOP, Evidence, Scores, frames_of
from detection.core.transcript import Transcript
from detection.engines.neural.head import VOICE_SIZE
from tests.support.audio import tones, write_wav

_serials = itertools.count()

# 0    5              20  23    26          40   44          52      60
# music-----
#      speech---------laugh     speech------applause  speech--
TALK_SHOW = (
    Event(Span(0, 8), "music", 0.9),
    Event(Span(5, 20), "speech", 0.95),
    Event(Span(20, 23), "laughter", 0.9),
    Event(Span(26, 40), "speech", 0.95),
    Event(Span(40, 44), "applause", 0.7),
    Event(Span(48, 58), "speech", 0.95),
)


def make_recording(title="Episode", *, duration=60.0, show=None):
    """A recording with a real original, seek index and waveform, but no analysis.

    Those of one duration play the same tune, though each has its own SHA-256.
    """
    wav, index, peaks = _tune_files(duration)
    # A serial number in the low bytes of the last samples, where nobody can hear it.
    original = bytearray(wav)
    original[-8::2] = next(_serials).to_bytes(4)
    recording = Recording(title=title, filename=f"{title}.wav", show=show, duration=duration)
    recording.sha256, recording.size = hashlib.sha256(original).hexdigest(), len(original)
    contents = {"original.wav": original, "peaks.npz": peaks}
    for name, content in contents.items():
        (draft := settings.SCRATCH_DIR / f"{recording.sha256}-{name}").write_bytes(content)
        setattr(recording, Path(name).stem, files.keep(draft, recording, name))
    index_path(recording.original_path()).write_bytes(index)
    recording.save()
    return recording


@lru_cache(maxsize=16)
def _tune_files(duration):
    with tempfile.TemporaryDirectory() as name:
        original = write_wav(Path(name) / "original.wav", tones(duration, seed=1000))
        peaks, stream = Peaks(), AudioStream(original)
        for block in stream:
            peaks.add(block)
        peaks.save(outline := Path(name) / "peaks.npz")
        stream.seek_index.save(index_path(original))
        return [path.read_bytes() for path in (original, index_path(original), outline)]


def evidence_of(events, duration):
    """Scores that equal each event's own while it lasts, and 0.02 elsewhere."""
    labels = tuple(dict.fromkeys([*LABELS, *(event.label for event in events)]))
    labels = tuple(label for label in labels if label != SILENCE)
    values = np.full((round(duration / LEVEL_HOP), len(labels)), 0.02, np.float32)
    loudness = np.full(len(values), -80, np.float32)
    for event in events:
        if event.label != SILENCE:
            values[frames_of(event.span, LEVEL_HOP), labels.index(event.label)] = event.score
            loudness[frames_of(event.span, LEVEL_HOP)] = -20
    return Evidence(
        duration, Scores(labels, LEVEL_HOP, values), loudness, voices=voices_of(events, duration)
    )


def voices_of(events, duration):
    """Each speaker has a direction of their own."""
    voices = np.zeros((round(duration / VOICE_HOP), VOICE_SIZE), np.float32)
    for event in events:
        if event.speaker:
            voices[frames_of(event.span, VOICE_HOP), int(event.speaker[1:])] = 1
    return voices if voices.any() else None


def make_analysis(events=TALK_SHOW, *, words=(), detector=None, recording=None, **recording_fields):
    """A finished, current analysis. `events` are stored as given, with evidence that agrees.

    Other keywords go to `make_recording`.
    """
    recording = recording or make_recording(**recording_fields)
    if words:
        add_piece(recording, Transcript(tuple(words), (Span(0, recording.duration),)))
    job = Job.objects.create(title="Analyse", lane=Lane.ANALYSIS, state=State.DONE, progress=1)
    analysis = Analysis.objects.create(
        recording=recording,
        detector=detector or Detector.objects.builtin(),
        job=job,
        finished_at=timezone.now(),
    )
    Job.objects.filter(pk=job.pk).update(arguments={"analysis_id": analysis.pk})
    evidence = evidence_of(events, recording.duration)
    evidence.save(draft := settings.SCRATCH_DIR / f"evidence-of-{analysis.pk}")
    analysis.evidence = files.keep(draft, recording, analysis.evidence_name)
    recording.refresh_from_db()
    analysis.events_from = analysis.inputs
    analysis.save()
    EventRow.objects.bulk_create(
        EventRow(
            analysis=analysis,
            start=x.span.start,
            end=x.span.end,
            label=x.label,
            score=x.score,
            speaker=x.speaker,
            gender=x.gender,
        )
        for x in events
    )
    rebuild(recording, analysis)
    analysis.refresh_from_db()
    return analysis


def run_jobs():
    """Run every queued job in this process, as a worker would."""
    from aedweb.jobs.queue import run_next

    while run_next("tests"):
        pass


def set_thresholds(analysis, thresholds):
    """As the Sensitivity tab does."""
    with changing(analysis.recording):
        set_by_hand(analysis.recording, analysis.detector, thresholds)
    analysis.refresh_from_db()
    request_hot_spot_words(analysis.recording)


def own_events(analysis):
    """The detector's, without people's corrections."""
    return analysis.load_detections()[1]
