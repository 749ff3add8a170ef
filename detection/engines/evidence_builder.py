"""Collects an engine's scores, and what no engine measures, into `Evidence`."""

import numpy as np

from detection.core.events import LEAST_TOKEN_SCORE, SAMPLE_RATE, TOKEN
from detection.core.evidence import LEVEL_HOP, Evidence, Scores, moving_average, runs
from detection.engines.base import ScoreChunk
from detection.features.held_vowels import held_vowels
from detection.features.loudness import FRAME_SAMPLES, loudness


class EvidenceBuilder:
    """Keeps only the audio that the engine has been given and has not yet reported on."""

    def __init__(self) -> None:
        self.samples = 0
        self._unread: list[np.ndarray] = []
        self._chunks: list[ScoreChunk] = []
        self._loudness: list[np.ndarray] = []
        self._held_vowels: list[np.ndarray] = []
        self._scored_frames = 0
        self._scored_samples = 0

    def add_audio(self, block: np.ndarray) -> None:
        self._unread.append(block)
        self.samples += len(block)

    def add_scores(self, chunk: ScoreChunk) -> None:
        scores = chunk.scores
        if not len(scores):
            return
        self._scored_frames += len(scores)
        end = min(round(self._scored_frames * scores.hop * SAMPLE_RATE), self.samples)
        audio, rest = np.split(np.concatenate(self._unread), [end - self._scored_samples])
        self._unread, self._scored_samples = [rest], end
        self._chunks.append(chunk)
        self._loudness.append(loudness(audio))
        self._held_vowels.append(_held_near_tokens(audio, scores))

    def evidence(self, warnings: tuple[str, ...] = ()) -> Evidence:
        chunks = self._chunks
        features = [chunk.features for chunk in chunks if chunk.features is not None]
        return Evidence(
            duration=self._scored_samples / SAMPLE_RATE,
            scores=Scores.concatenate([chunk.scores for chunk in chunks]),
            loudness=np.concatenate(self._loudness),
            held_vowels=np.concatenate(self._held_vowels),
            female=_joined([chunk.female for chunk in chunks]),
            voices=_joined([chunk.voices for chunk in chunks]),
            session_embeddings=_joined([chunk.session_embeddings for chunk in chunks]),
            features=Scores.concatenate(features) if features else None,
            change_points=tuple(time for chunk in chunks for time in chunk.change_points),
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
