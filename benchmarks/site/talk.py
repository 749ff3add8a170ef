"""Made-up talk shows without audio: the evidence and words from which the site derives the rest."""

import secrets
from collections.abc import Callable
from dataclasses import dataclass

import numpy as np
from django.conf import settings
from django.utils import timezone
from numpy.random import Generator

from aedweb.analyses.models import Analysis
from aedweb.analyses.rebuild import rebuild
from aedweb.detectors.models import Detector
from aedweb.jobs.models import Job, State
from aedweb.recordings import files
from aedweb.recordings.models import Recording
from aedweb.recordings.transcripts import add_piece
from detection.audio.sidecars import Peaks
from detection.core.events import LABELS, LAUGHTER, MUSIC, SAMPLE_RATE, SILENCE, SPEECH, Span, Word
from detection.core.evidence import LEVEL_HOP, VOICE_HOP, Evidence, Scores
from detection.core.transcript import Transcript
from detection.engines.neural.head import VOICE_SIZE

FEW_WORDS = ["the", "boat", "rain", "café", "we", "saw", "it.", *(f"word{n}" for n in range(40))]
SYLLABLES = [first + second for first in "bdfghklmnprstvwz" for second in "aeiou"]
VOCABULARY, SENTENCE_WORDS = 30_000, 12
ZIPF = np.cumsum(1 / np.arange(1, VOCABULARY + 1))


def word(rank: int) -> str:
    """The 80 commonest have two letters, the next 160 four, and the others six."""
    count = 1 if rank < 80 else 2 if rank < 240 else 3
    return "".join(SYLLABLES[rank // 80**place % 80] for place in range(count))


def _zipf_sentence(most: int, rng: Generator) -> list[str]:
    ranks = ZIPF.searchsorted(rng.uniform(0, ZIPF[-1], min(most, SENTENCE_WORDS)))
    return f"{' '.join(map(word, ranks.tolist())).capitalize()}.".split()


@dataclass(frozen=True)
class Style:
    """Someone talks in every five seconds, and `say` gives at most so many words for that."""

    voices: int
    seconds_between_laughs: int
    word_seconds: float
    say: Callable[[int, Generator], list[str]]


# Many hot spots, and words that recur, so that an edit changes much.
LIVELY = Style(4, 60, 0.4, lambda most, rng: rng.choice(FEW_WORDS, most).tolist())
# Words as unevenly common as in English, which is what a search's time depends on.
ZIPFIAN = Style(5, 180, 0.3, _zipf_sentence)


def talk_show(duration: float, style: Style, rng: Generator) -> tuple[Evidence, Transcript]:
    time = np.arange(round(duration / LEVEL_HOP)) * LEVEL_HOP
    laughing = time % style.seconds_between_laughs > style.seconds_between_laughs - 3
    active = {SPEECH: (time % 5 < 3.8) & ~laughing, LAUGHTER: laughing, MUSIC: time % 600 < 40}
    labels = tuple(label for label in LABELS if label != SILENCE)
    values = rng.uniform(0, 0.05, (len(time), len(labels))).astype(np.float32)
    for label, flags in active.items():
        values[:, labels.index(label)] += 0.94 * flags
    turns = (np.arange(round(duration / VOICE_HOP)) * VOICE_HOP // 10).astype(int) % style.voices
    voices = rng.normal(size=(style.voices, VOICE_SIZE))[turns]
    starts = time[active[SPEECH]][:: round(style.word_seconds / LEVEL_HOP)]
    words = tuple(
        Word(Span(round(start, 3), round(start + style.word_seconds, 3)), f" {text}")
        for stretch in np.split(starts, np.flatnonzero(np.diff(starts) > 1) + 1)
        for start, text in zip(stretch.tolist(), style.say(len(stretch), rng), strict=False)
    )
    evidence = Evidence(
        duration,
        Scores(labels, LEVEL_HOP, values),
        rng.normal(-22, 4, len(time)).astype(np.float32),
        voices=(voices + rng.normal(0, 0.5, voices.shape)).astype(np.float32),
    )
    return evidence, Transcript(words, (Span(0, duration),), "en")


def add_episode(duration: float, style: Style = LIVELY, number: int = 0) -> Recording:
    """Analysed and fully transcribed."""
    rng, draft = np.random.default_rng(number), settings.SCRATCH_DIR / "draft"
    evidence, transcript = talk_show(duration, style, rng)
    recording = Recording(
        title=f"Episode {number}", sha256=secrets.token_hex(32), size=0, duration=duration
    )
    peaks, second = Peaks(), rng.normal(0, 0.1, SAMPLE_RATE).astype(np.float32)
    for gain in rng.uniform(size=round(duration)).tolist():
        peaks.add(second * gain)
    peaks.save(draft)
    recording.peaks = files.keep(draft, recording, "peaks.npz")
    recording.save()
    analysis = Analysis(
        recording=recording,
        detector=Detector.objects.builtin(),
        job=Job.objects.create(state=State.DONE),
        is_current=True,
        finished_at=timezone.now(),
    )
    evidence.save(draft)
    analysis.evidence = files.keep(draft, recording, analysis.evidence_name)
    analysis.save()
    add_piece(recording, transcript)
    rebuild(recording)
    return recording
