"""Collects an engine's readings, and what no engine measures, into `Evidence`."""

import numpy as np

from detection.core.events import LEAST_TOKEN_SCORE, SAMPLE_RATE, TOKEN
from detection.core.evidence import LEVEL_HOP, Evidence, Scores, moving_average, runs
from detection.engines.base import Reading
from detection.features.held_vowels import held_vowels
from detection.features.loudness import FRAME_SAMPLES, loudness


class EvidenceBuilder:
    """Keeps only the audio that the engine has been given and has not yet reported on."""

    def __init__(self) -> None:
        self.samples = 0
        self._unread: list[np.ndarray] = []
        self._readings: list[Reading] = []
        self._loudness: list[np.ndarray] = []
        self._held_vowels: list[np.ndarray] = []
        self._scored_frames = 0
        self._scored_samples = 0

    def add_audio(self, block: np.ndarray) -> None:
        self._unread.append(block)
        self.samples += len(block)

    def add_reading(self, reading: Reading) -> None:
        scores = reading.scores
        if not len(scores):
            return
        self._scored_frames += len(scores)
        end = min(round(self._scored_frames * scores.hop * SAMPLE_RATE), self.samples)
        audio, rest = np.split(np.concatenate(self._unread), [end - self._scored_samples])
        self._unread, self._scored_samples = [rest], end
        self._readings.append(reading)
        self._loudness.append(loudness(audio))
        self._held_vowels.append(_held_near_tokens(audio, scores))

    def evidence(self, warnings: tuple[str, ...] = ()) -> Evidence:
        readings = self._readings
        features = [reading.features for reading in readings if reading.features is not None]
        return Evidence(
            duration=self._scored_samples / SAMPLE_RATE,
            scores=Scores.concatenate([reading.scores for reading in readings]),
            loudness=np.concatenate(self._loudness),
            held_vowels=np.concatenate(self._held_vowels),
            female=_joined([reading.female for reading in readings]),
            voices=_joined([reading.voices for reading in readings]),
            session_embeddings=_joined([reading.session_embeddings for reading in readings]),
            features=Scores.concatenate(features) if features else None,
            change_points=tuple(time for reading in readings for time in reading.change_points),
            warnings=warnings,
        )


def _joined(parts: list[np.ndarray | None]) -> np.ndarray | None:
    arrays = [part for part in parts if part is not None]
    return np.concatenate(arrays) if arrays else None


def _held_near_tokens(audio: np.ndarray, scores: Scores) -> np.ndarray:
    """Held vowels cost too much to seek everywhere."""
    held = np.zeros(-(-len(audio) // FRAME_SAMPLES), bool)
    if TOKEN in scores.labels:
        likely = np.repeat(scores[TOKEN] >= LEAST_TOKEN_SCORE, round(scores.hop / LEVEL_HOP))
        for first, end in runs(moving_average(likely[: len(held)], 5) > 0):
            flags = held_vowels(audio[first * FRAME_SAMPLES : end * FRAME_SAMPLES])
            held[first:end] = np.logical_or.reduceat(flags, np.arange(0, len(flags), 10))
    return held
