"""Analysed episodes without audio: four voices, fully transcribed, with a reaction every minute."""

import secrets
from pathlib import Path

import numpy as np
from django.conf import settings
from django.db import transaction
from django.utils import timezone

from aedweb.analyses.models import Analysis, HotSpot, Summary
from aedweb.analyses.rebuild import rebuild
from aedweb.detectors.models import Detector
from aedweb.jobs.models import Job, State
from aedweb.recordings import files
from aedweb.recordings.models import Recording, Show
from aedweb.recordings.transcripts import add_piece
from aedweb.search.index import update_index
from detection.audio.peaks import Peaks
from detection.core.events import LABELS, LAUGHTER, MUSIC, SAMPLE_RATE, SILENCE, SPEECH, Span, Word
from detection.core.evidence import LEVEL_HOP, VOICE_HOP, Evidence, Scores
from detection.core.transcript import Transcript
from detection.engines.neural.head import VOICE_SIZE

VOCABULARY = ["the", "boat", "rain", "café", "we", "saw", "it.", *(f"word{n}" for n in range(40))]
WORD_SECONDS = 0.4


def talk_show(duration: float) -> tuple[Evidence, Transcript]:
    random = np.random.default_rng(0)
    time = np.arange(round(duration / LEVEL_HOP)) * LEVEL_HOP
    laughing = time % 60 > 57
    active = {SPEECH: (time % 5 < 3.8) & ~laughing, LAUGHTER: laughing, MUSIC: time % 600 < 40}
    labels = tuple(label for label in LABELS if label != SILENCE)
    values = random.uniform(0, 0.05, (len(time), len(labels))).astype(np.float32)
    for label, flags in active.items():
        values[:, labels.index(label)] += 0.94 * flags
    turns = (np.arange(round(duration / VOICE_HOP)) * VOICE_HOP // 10).astype(int) % 4
    voices = random.normal(size=(4, VOICE_SIZE))[turns]
    words = tuple(
        Word(Span(round(start, 3), round(start + WORD_SECONDS, 3)), f" {random.choice(VOCABULARY)}")
        for start in time[active[SPEECH]][:: round(WORD_SECONDS / LEVEL_HOP)].tolist()
    )
    evidence = Evidence(
        duration,
        Scores(labels, LEVEL_HOP, values),
        random.normal(-22, 4, len(time)).astype(np.float32),
        voices=(voices + random.normal(0, 0.5, voices.shape)).astype(np.float32),
    )
    return evidence, Transcript(words, (Span(0, duration),), "en")


def add_episode(duration: float) -> Analysis:
    (evidence, transcript), analysis = talk_show(duration), _add_analysis(duration)
    recording = analysis.recording
    peaks, random = Peaks(), np.random.default_rng(0)
    second = random.normal(0, 0.1, SAMPLE_RATE).astype(np.float32)
    for gain in random.uniform(size=round(duration)).tolist():
        peaks.add(second * gain)
    draft: Path = settings.SCRATCH_DIR / "draft"
    peaks.save(draft)
    recording.peaks = files.keep(draft, recording, "peaks.npz")
    recording.save()
    evidence.save(draft)
    analysis.evidence = files.keep(draft, recording, analysis.evidence_name)
    analysis.save()
    add_piece(recording, transcript)
    rebuild(recording)
    analysis.refresh_from_db()
    return analysis


@transaction.atomic
def add_copies(original: Analysis, count: int) -> Show:
    """A show of episodes with the original's hot spots and totals."""
    show, spots = Show.objects.create(name="Talk"), list(original.recording.hot_spots.all())
    summary = Summary.objects.get(pk=original.recording_id)
    for _ in range(count):
        copy = _add_analysis(original.recording.duration, show)
        summary.recording = copy.recording
        summary.save()
        for spot in spots:
            spot.pk, spot.recording = None, copy.recording
        HotSpot.objects.bulk_create(spots)
        update_index(copy.recording)
    return show


def _add_analysis(duration: float | None, show: Show | None = None) -> Analysis:
    recording = Recording.objects.create(
        title="Talk show", sha256=secrets.token_hex(32), size=0, duration=duration, show=show
    )
    return Analysis.objects.create(
        recording=recording,
        detector=Detector.objects.builtin(),
        job=Job.objects.create(state=State.DONE),
        is_current=True,
        finished_at=timezone.now(),
    )
