"""Random changes that keep a sound what it is: rooms, microphones, channels and codecs."""

import io

import av
import numpy as np
import soxr
from numpy.random import Generator
from scipy import fft, signal

from detection.core.events import SAMPLE_RATE


def amplitude(decibels: float) -> float:
    return float(10 ** (decibels / 20))


def rms(samples: np.ndarray) -> float:
    return float(np.sqrt(np.mean(np.square(samples)))) + 1e-9


def unit(samples: np.ndarray) -> np.ndarray:
    return (samples / rms(samples)).astype(np.float32)


def change_speed(samples: np.ndarray, factor: float) -> np.ndarray:
    """Faster and higher, as a tape would play it."""
    return np.asarray(soxr.resample(samples, SAMPLE_RATE * factor, SAMPLE_RATE, "LQ"))


def random_curve(rng: Generator, depth: float) -> np.ndarray:
    """Gains in decibels for `equalise`: a tilt and some bumps."""
    return rng.normal(0, depth, 9) + np.linspace(-1, 1, 9) * rng.normal(0, depth * 1.3)


def equalise(samples: np.ndarray, curve: np.ndarray) -> np.ndarray:
    """`curve` holds decibels at pitches spaced evenly from 30 Hz to 8 kHz."""
    size = fft.next_fast_len(len(samples), real=True)
    hertz = fft.rfftfreq(size, 1 / SAMPLE_RATE)
    gains = np.interp(hertz, np.geomspace(30, 8000, len(curve)), 10 ** (curve / 20))
    return fft.irfft(fft.rfft(samples, size) * gains.astype(np.float32), size)[: len(samples)]


def reverberate(samples: np.ndarray, rng: Generator, *, decay: float, wet: float) -> np.ndarray:
    """`decay` is the seconds to fall 60 dB, and `wet` the tail's decibels over the direct sound."""
    time = np.arange(round(decay * SAMPLE_RATE)) / SAMPLE_RATE
    tail = rng.standard_normal(len(time)) * 10 ** (-3 * time / decay) * (time > 0.004)
    # The first reflections come one by one, and colour the sound.
    tail[rng.integers(20, 500, 6)] += rng.normal(0, rng.uniform(0, 9), 6)
    response = signal.lfilter([1], [1, -rng.uniform(0, 0.7)], tail)
    response *= amplitude(wet) / np.linalg.norm(response)
    response[0] = 1
    response = (response / np.linalg.norm(response)).astype(np.float32)
    return signal.oaconvolve(samples, response)[: len(samples)]


def echo(samples: np.ndarray, rng: Generator) -> np.ndarray:
    """As from far loudspeakers and walls."""
    echoed = samples.copy()
    for delay in rng.integers(SAMPLE_RATE // 20, SAMPLE_RATE // 2, rng.integers(1, 4)):
        echoed[delay:] += samples[:-delay] * amplitude(rng.uniform(-22, -8))
    return echoed


def band_limit(samples: np.ndarray, low: float, high: float) -> np.ndarray:
    sections = signal.butter(6, [low, high], "bandpass", fs=SAMPLE_RATE, output="sos")
    return signal.sosfilt(sections, samples).astype(np.float32)


def compress(samples: np.ndarray, ratio: float) -> np.ndarray:
    """Even out the level as broadcast processing does, lifting the pauses."""
    envelope = np.sqrt(signal.lfilter([0.0005], [1, -0.9995], np.square(samples)))
    floor = rms(samples) * 0.15
    return (samples * np.maximum(envelope / floor, 1) ** (1 / ratio - 1)).astype(np.float32)


def through_mp3(samples: np.ndarray, bit_rate: int) -> np.ndarray:
    file = io.BytesIO()
    with av.open(file, "w", format="mp3") as container:
        stream = container.add_stream("libmp3lame", SAMPLE_RATE, layout="mono")
        stream.bit_rate = bit_rate
        frame = av.AudioFrame.from_ndarray(samples[None], format="fltp", layout="mono")
        frame.sample_rate, frame.pts = SAMPLE_RATE, 0
        container.mux([*stream.encode(frame), *stream.encode(None)])
    file.seek(0)
    with av.open(file, "r") as reader:
        decoded = np.concatenate([part.to_ndarray()[0] for part in reader.decode(audio=0)])
    return np.pad(decoded, (0, max(0, len(samples) - len(decoded))))[: len(samples)]


def through_rate(samples: np.ndarray, rate: int) -> np.ndarray:
    back = soxr.resample(soxr.resample(samples, SAMPLE_RATE, rate), rate, SAMPLE_RATE)
    return np.resize(back, len(samples))


def old_tape(samples: np.ndarray, rng: Generator) -> np.ndarray:
    """Thin, dull and saturated."""
    curve = rng.uniform([-30, -15, -6, -1, -1, 0, -3, -12, -40], [-10, -3, 0, 1, 1, 4, 4, 0, -8])
    drive = rng.uniform(0.05, 0.5) / rms(samples)
    return (np.tanh(equalise(samples, curve) * drive) / drive).astype(np.float32)


def random_treatment(samples: np.ndarray, rng: Generator) -> np.ndarray:
    """Another microphone and place, so that a fit cannot learn a scarce clip by heart."""
    samples = equalise(samples, random_curve(rng, 4))
    if rng.random() < 0.3:
        samples = reverberate(samples, rng, decay=rng.uniform(0.2, 1.2), wet=rng.uniform(-12, 3))
    if rng.random() < 0.25:
        samples = compress(samples, rng.uniform(1.5, 4))
    if rng.random() < 0.2:
        samples = band_limit(samples, 20, rng.uniform(3000, 7000))
    return samples


def random_channel(samples: np.ndarray, rng: Generator) -> np.ndarray:
    """What may happen to a whole programme between the studio and the file."""
    if rng.random() < 0.2:
        samples = compress(samples, rng.uniform(1.5, 4))
    if rng.random() < 0.35:
        samples = equalise(samples, random_curve(rng, 3))
    if (band := rng.random()) < 0.14:
        samples = band_limit(samples, rng.uniform(200, 400), rng.uniform(2800, 3800))
    elif band < 0.22:
        samples = through_rate(samples, int(rng.choice([8000, 8000, 11025])))
    elif band < 0.33:
        samples = band_limit(samples, rng.uniform(40, 200), rng.uniform(3800, 7500))
    samples = samples / (np.abs(samples).max() + 1e-9)
    if rng.random() < 0.08:
        samples = np.tanh(samples * rng.uniform(2, 6))
    samples = (samples * amplitude(rng.uniform(-24, -1))).astype(np.float32)
    if rng.random() < 0.1:
        samples = through_mp3(samples, int(rng.choice([16_000, 24_000, 32_000, 48_000])))
    if rng.random() < 0.5:
        samples = np.round(samples * 2**15) / 2**15
    return samples
