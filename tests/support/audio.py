"""Small sounds made on the spot, so that most tests need no corpus."""

import wave
from pathlib import Path

import numpy as np

from detection.core.events import SAMPLE_RATE


def tones(seconds: float, seed: int = 0) -> np.ndarray:
    """A plucked tune at 16 kHz. Each seed gives another one, and so another SHA-256."""
    random = np.random.default_rng(seed)
    time = np.arange(round(seconds * SAMPLE_RATE)) / SAMPLE_RATE
    pitches = 220 * 2 ** (random.integers(0, 24, int(seconds * 2) + 1) / 12)
    phase = 2 * np.pi * pitches[(time * 2).astype(int)] * time
    notes = (np.sin(phase) + 0.4 * np.sin(2 * phase)) * np.exp(-4 * (time % 0.5))
    return (0.3 * notes + random.normal(0, 0.002, len(time))).astype(np.float32)


def write_wav(path: Path, samples: np.ndarray, rate: int = SAMPLE_RATE, repeat: int = 1) -> Path:
    with wave.open(str(path), "wb") as file:
        file.setparams((1, 2, rate, 0, "NONE", ""))
        file.writeframes((np.clip(samples, -1, 1) * 32767).astype("<i2").tobytes() * repeat)
    return path
