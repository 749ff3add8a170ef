"""Applause, water and engines built from their physical parts, at unit level."""

import numpy as np
from numpy.random import Generator
from scipy import signal

from detection.core.events import SAMPLE_RATE
from recipes.mixing.effects import amplitude, equalise, random_curve, reverberate, unit
from recipes.mixing.noises import white

# More people than this share their hands' sound.
KINDS_OF_HANDS = 16
CLAP_SAMPLES = 480


def applause(length: int, rng: Generator) -> np.ndarray:
    """People who each keep their own pace, in a room; sometimes with whistles."""
    people = round(_log_uniform(rng, 3, 150))
    samples = np.zeros(length, np.float32)
    for first in range(min(people, KINDS_OF_HANDS)):
        beats = sum(_beats(length, rng) for _ in range(first, people, KINDS_OF_HANDS))
        knock = white(CLAP_SAMPLES, rng) * np.exp(-np.arange(CLAP_SAMPLES) / rng.uniform(15, 70))
        hollow = _resonate(knock, _log_uniform(rng, 650, 2800), rng.uniform(1.5, 6))
        samples += signal.oaconvolve(beats, unit(hollow + knock * rng.uniform(0.05, 0.35)))[:length]
    samples = unit(reverberate(samples, rng, decay=rng.uniform(0.3, 2), wet=rng.uniform(-10, 8)))
    if rng.random() < 0.3:
        samples += _whistles(length, rng) * amplitude(rng.uniform(-10, 3))
    return unit(samples)


def _beats(length: int, rng: Generator) -> np.ndarray:
    period = SAMPLE_RATE / rng.uniform(2.5, 6)
    times = rng.normal(period, period / 12, round(length / period) + 2).cumsum()
    times = (times - rng.uniform(0, times[0])).astype(int)
    beats = np.zeros(max(length, times[-1] + 1), np.float32)
    beats[times] = amplitude(rng.normal(0, 5)) * rng.uniform(0.6, 1.2, len(times))
    return beats[:length]


def _whistles(length: int, rng: Generator) -> np.ndarray:
    samples = np.zeros(length, np.float32)
    for _ in range(rng.integers(1, 5)):
        size = round(rng.uniform(0.4, 1.5) * SAMPLE_RATE)
        arch = np.sin(np.linspace(0.1, rng.uniform(2, 3.1), size)) ** 0.3
        hertz = rng.uniform(800, 1650) * (1 + arch) * (1 + 0.02 * _drift(size, rng, 0.08))
        whistle = np.sin(2 * np.pi * hertz.cumsum() / SAMPLE_RATE) * signal.windows.tukey(size, 0.3)
        samples[rng.integers(length - size) :][:size] += whistle
    return reverberate(samples, rng, decay=1.2, wet=0)


def water(length: int, rng: Generator) -> np.ndarray:
    """Bubbles, drops and spray that swell together, from a trickle to surf."""
    flow = 10 ** (_drift(length, rng, _log_uniform(rng, 0.15, 2.5)) * rng.uniform(0.02, 0.3))
    samples = _bubbles(flow, rng)
    hits = rng.random(length) < _log_uniform(rng, 30, 3000) / SAMPLE_RATE
    for noise in (hits * white(length, rng) ** 3, white(length, rng)):
        samples += _coloured(noise * flow, rng, rng.uniform(0, 20)) * amplitude(rng.uniform(-22, 3))
    return unit(reverberate(samples, rng, decay=rng.uniform(0.1, 0.6), wet=rng.uniform(-20, 0)))


def _bubbles(flow: np.ndarray, rng: Generator) -> np.ndarray:
    """Each is a damped, rising tone (van den Doel, Physically based models for liquid sounds)."""
    samples = np.zeros(len(flow), np.float32)
    lowest, rise, tilt = _log_uniform(rng, 250, 1500), rng.uniform(0, 0.15), rng.uniform(0.2, 1.2)
    count = round(_log_uniform(rng, 15, 2500) * len(flow) / SAMPLE_RATE)
    for start in rng.choice(len(flow), count, p=flow / flow.sum()):
        hertz = _log_uniform(rng, lowest, 7000)
        damping = 0.043 * hertz + 0.0014 * hertz**1.5
        room = samples[start : start + round(5 / damping * SAMPLE_RATE)]
        time = np.arange(len(room), dtype=np.float32) / SAMPLE_RATE
        tone = np.sin(2 * np.pi * hertz * time * (1 + rise * damping * time / 2))
        room += tone * np.exp(-damping * time) * (lowest / hertz) ** tilt * rng.random() ** 3
    return unit(samples)


def engine(length: int, rng: Generator) -> np.ndarray:
    """Uneven pulses through an exhaust's resonances, with noise and sometimes a whine."""
    octaves = _drift(length, rng, rng.uniform(1, 4)) * _log_uniform(rng, 0.01, 0.3)
    rate = _log_uniform(rng, 9, 110) * 2**octaves
    cycles = rate.cumsum() / SAMPLE_RATE
    cylinders = rng.normal(1, rng.uniform(0, 0.4), rng.choice([1, 2, 4, 6]))
    pulses = np.exp(-(cycles % 1) * rng.uniform(3, 20))
    pulses *= cylinders[cycles.astype(int) % len(cylinders)]
    resonances = [
        _resonate(pulses - pulses.mean(), _log_uniform(rng, 50, 900), rng.uniform(1, 8))
        for _ in range(4)
    ]
    samples = unit(rng.random(len(resonances)) @ resonances)
    for noise in (pulses * white(length, rng), white(length, rng)):
        samples += _coloured(noise, rng, rng.uniform(5, 40)) * amplitude(rng.uniform(-14, 4))
    if rng.random() < 0.3:
        whine = np.sin(2 * np.pi * cycles * _log_uniform(rng, 500, 5000) / rate.mean())
        samples += whine * amplitude(rng.uniform(-28, -10))
    return unit(samples)


def _coloured(noise: np.ndarray, rng: Generator, fall: float) -> np.ndarray:
    return unit(equalise(noise, random_curve(rng, 3.5) - np.linspace(0, fall, 9)))


def _resonate(samples: np.ndarray, hertz: float, quality: float) -> np.ndarray:
    return signal.lfilter(*signal.iirpeak(hertz, quality, SAMPLE_RATE), samples)


def _drift(length: int, rng: Generator, seconds: float) -> np.ndarray:
    """A smooth random curve that takes about `seconds` to change."""
    knots = rng.standard_normal(3 + round(length / SAMPLE_RATE / seconds))
    smooth = signal.resample(knots, 32 * len(knots))
    return np.interp(np.linspace(0, len(smooth) - 1, length), np.arange(len(smooth)), smooth)


def _log_uniform(rng: Generator, low: float, high: float) -> float:
    return float(low * (high / low) ** rng.random())
