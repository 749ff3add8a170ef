"""The 26 cepstral features of Sumi et al., section 4.1."""

from collections.abc import Iterable, Iterator

import librosa
import numpy as np

from detection.core.events import SAMPLE_RATE
from detection.features.loudness import levelled_chunks

FRAME = 400  # 25 ms
STEP = 160  # 10 ms
PRE_EMPHASIS = 0.97
MEL_BANDS = 26
# Higher up, microphones and codecs differ more than the classes do.
HIGHEST_HERTZ = 4000
DELTA_WIDTH = 13
DIMENSIONS = 26
# Frames are handled in groups, which set the resolution of change points and scores.
GROUP = 10
HOP = GROUP * STEP / SAMPLE_RATE
# Under the quietest sound that matters, so that every kind of deep silence looks the same.
POWER_FLOOR = 1e-6


def cepstral_features(samples: np.ndarray) -> np.ndarray:
    """Log energy and 12 MFCCs, then the slope of each, shaped (frames, 26)."""
    mel = POWER_FLOOR + librosa.feature.melspectrogram(
        y=samples - PRE_EMPHASIS * np.append(samples[0], samples[:-1]),
        sr=SAMPLE_RATE,
        n_fft=FRAME,
        hop_length=STEP,
        window="hamming",
        center=False,
        n_mels=MEL_BANDS,
        fmax=HIGHEST_HERTZ,
    )
    statics = librosa.feature.mfcc(S=librosa.power_to_db(mel, top_db=None), n_mfcc=13)
    statics[0] = librosa.power_to_db(mel.sum(axis=0), top_db=None)
    deltas = librosa.feature.delta(statics, width=DELTA_WIDTH, mode="nearest")
    return np.vstack([statics, deltas]).T.astype(np.float32)


def cepstral_stream(blocks: Iterable[np.ndarray]) -> Iterator[np.ndarray]:
    """Chunk by chunk, the features of the levelled audio, shaped (groups, GROUP, 26)."""
    spare = DELTA_WIDTH // 2 + 1
    margin = spare * STEP + (FRAME - STEP) // 2
    for samples, _ in levelled_chunks(blocks, margin=margin, unit=GROUP * STEP):
        yield cepstral_features(samples)[spare:-spare].reshape(-1, GROUP, DIMENSIONS)
