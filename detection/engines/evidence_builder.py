"""Collects an engine's scores, and what no engine measures, into `Evidence`."""

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view

from detection.core.events import LEAST_TOKEN_SCORE, SAMPLE_RATE, TOKEN
from detection.core.evidence import LEVEL_HOP, Evidence, Scores, moving_average, runs
from detection.engines import ScoreChunk
from detection.features.loudness import FRAME_SAMPLES, loudness

# Audio is measured in parts, since fresh memory for minutes of it costs more than the sums.
_PART = 100 * FRAME_SAMPLES
# For held vowels.
HOP_SAMPLES, WINDOW_SAMPLES, FFT_SIZE = 160, 640, 1024
PERIODS = range(SAMPLE_RATE // 600, SAMPLE_RATE // 70)
BAND_EDGES = np.round(np.array([100, 500, 1000, 1600, 2400, 4000]) * FFT_SIZE / SAMPLE_RATE)
MIN_PERIODICITY = 0.4
MAX_OCTAVES_A_FRAME = 0.06
MAX_DECIBELS_A_FRAME = 2.5
MIN_FRAMES = 15


class EvidenceBuilder:
    """Keeps only the audio that the engine has been given and has not yet reported on."""

    def __init__(self) -> None:
        self.samples = 0
        self._unread: dict[int, np.ndarray] = {}
        self._chunks: list[ScoreChunk] = []
        self._loudness: list[np.ndarray] = []
        self._held_vowels: list[np.ndarray] = []
        self._scored_frames = self._scored_samples = 0

    def add_audio(self, block: np.ndarray) -> None:
        self._unread[self.samples] = block
        self.samples += len(block)

    def add_scores(self, chunk: ScoreChunk) -> None:
        scores = chunk.scores
        if not len(scores):
            return
        self._scored_frames += len(scores)
        end = min(round(self._scored_frames * scores.hop * SAMPLE_RATE), self.samples)
        start, self._scored_samples = self._scored_samples, end
        self._chunks.append(chunk)
        self._loudness += [loudness(self._audio(at, at + _PART)) for at in range(start, end, _PART)]
        self._held_vowels.append(self._held_near_tokens(start, scores))
        self._unread = {at: block for at, block in self._unread.items() if at + len(block) > end}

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

    def _audio(self, start: int, end: int) -> np.ndarray:
        """The samples between two places in the recording, as far as they have been scored."""
        end, blocks = min(end, self._scored_samples), self._unread.items()
        return np.concatenate([x[max(start - at, 0) : end - at] for at, x in blocks if at < end])

    def _held_near_tokens(self, start: int, scores: Scores) -> np.ndarray:
        """Held vowels cost too much to seek everywhere."""
        held = np.zeros(-((start - self._scored_samples) // FRAME_SAMPLES), bool)
        if TOKEN in scores.labels:
            likely = np.repeat(scores[TOKEN] >= LEAST_TOKEN_SCORE, round(scores.hop / LEVEL_HOP))
            for run in runs(moving_average(likely[: len(held)], 5) > 0):
                flags = held_vowels(self._audio(*start + run * FRAME_SAMPLES))
                held[slice(*run)] = np.logical_or.reduceat(flags, np.arange(0, len(flags), 10))
        return held


def _joined(parts: list[np.ndarray | None]) -> np.ndarray | None:
    arrays = [part for part in parts if part is not None]
    return np.concatenate(arrays) if arrays else None


def held_vowels(samples: np.ndarray) -> np.ndarray:
    """A flag for every 10 ms, by the filled-pause detection of Goto, Itou and Hayamizu (1999).

    A vowel is held where, for a while, the sound is voiced, its pitch glides slowly and its
    spectral envelope barely changes. Fillers and sung notes pass too, so this is only a gate.
    """
    count = -(-len(samples) // HOP_SAMPLES)
    padded = np.pad(samples, WINDOW_SAMPLES // 2)
    frames = sliding_window_view(padded, WINDOW_SAMPLES)[::HOP_SAMPLES][:count]
    taper = np.hanning(WINDOW_SAMPLES)
    power = np.abs(np.fft.rfft(frames * taper, FFT_SIZE)) ** 2 + 1e-20
    periodicity, octaves = _pitch(power, taper)
    bands = 10 * np.log10(np.add.reduceat(power, BAND_EDGES.astype(int), axis=1)[:, :-1])
    envelope = bands - bands.mean(axis=1, keepdims=True)
    # A pitch tracker slips by whole octaves; the voice does not.
    glide = np.abs((np.diff(octaves, prepend=octaves[:1]) + 0.5) % 1 - 0.5)
    change = np.abs(np.diff(envelope, axis=0, prepend=envelope[:1])).mean(axis=1)
    voiced = periodicity > MIN_PERIODICITY
    steady = voiced & (glide < MAX_OCTAVES_A_FRAME) & (change < MAX_DECIBELS_A_FRAME)
    held = np.zeros(count, bool)
    for first, end in runs(steady):
        held[first:end] = end - first >= MIN_FRAMES
    return held


def _pitch(power: np.ndarray, taper: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """The strength and the log2 period of each frame's autocorrelation peak."""
    correlation = np.fft.irfft(power)
    of_taper = np.fft.irfft(np.abs(np.fft.rfft(taper, FFT_SIZE)) ** 2)
    lags = np.array(PERIODS)
    normalised = correlation[:, lags] / correlation[:, :1] / (of_taper[lags] / of_taper[0])
    # The slope prefers a period to its multiples.
    best = np.argmax(normalised * (1 - 0.2 * lags / lags[-1]), axis=1)
    return normalised[np.arange(len(best)), best], np.log2(lags[best])
