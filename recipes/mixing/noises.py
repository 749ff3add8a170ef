"""Synthetic noise at unit level: room tone and test tones, which are no event, and wind."""

import numpy as np
from numpy.random import Generator
from scipy import signal

from detection.core.events import SAMPLE_RATE
from recipes.mixing.effects import amplitude, band_limit, equalise, random_curve, unit


def room_tone(length: int, speech: np.ndarray, rng: Generator) -> np.ndarray:
    """Hiss, rumble, hum and crackle; half the time coloured like the pauses of `speech`."""
    if rng.random() < 0.5:
        curve = _noise_floor(speech)
    else:
        slope = np.linspace(0, -rng.uniform(0, 60), 9)
        curve = slope + random_curve(rng, 4)
    tone = unit(equalise(white(length, rng), curve))
    if rng.random() < 0.3:
        tone += _hum(length, rng) * amplitude(rng.uniform(-15, 6))
    if rng.random() < 0.15:
        tone += _crackle(length, rng) * amplitude(rng.uniform(-15, 0))
    if rng.random() < 0.2:
        # A disc or a reel comes round about once a second.
        turn = 2 * np.pi * rng.uniform(0.5, 1.4) * np.arange(length) / SAMPLE_RATE
        tone *= 1 + rng.uniform(0.1, 0.4) * np.sin(turn)
    return unit(tone)


def carrier_noise(length: int, rng: Generator) -> np.ndarray:
    """A worn disc, a tape or a radio link: loud, and easily taken for rain or a motor."""
    hiss = equalise(
        white(length, rng), np.linspace(0, -rng.uniform(0, 30), 9) + random_curve(rng, 4)
    )
    noise = unit(hiss)
    time = np.arange(length, dtype=np.float32) / SAMPLE_RATE
    if rng.random() < 0.6:
        rumble = equalise(white(length, rng), np.linspace(0, -90, 9) + random_curve(rng, 6))
        noise += unit(rumble) * amplitude(rng.uniform(-12, 12))
        noise += _crackle(length, rng) * amplitude(rng.uniform(-18, 3))
        turn = np.sin(np.pi * rng.choice([0.555, 0.75, 1.3]) * time) ** int(rng.choice([2, 4, 16]))
        noise *= 1 + rng.uniform(0, 0.8) * turn
    elif rng.random() < 0.6:
        noise = unit(band_limit(noise, rng.uniform(150, 400), rng.uniform(2400, 4500)))
        noise *= 1 + rng.uniform(0, 0.3) * np.sin(rng.uniform(0.3, 3) * time)
        noise += np.sin(2 * np.pi * rng.uniform(300, 3000) * time) * amplitude(rng.uniform(-35, -5))
    if rng.random() < 0.5:
        noise += _hum(length, rng) * amplitude(rng.uniform(-15, 8))
    return unit(noise)


def signal_tones(length: int, rng: Generator) -> np.ndarray:
    """Line-up tones, time pips, dial tones, sweeps and mains hum."""
    time = np.arange(length) / SAMPLE_RATE
    hertz = rng.choice([1000, 440, 2 ** rng.uniform(6.5, 12)], p=[0.3, 0.15, 0.55])
    kind = rng.choice(["steady", "pips", "pair", "sweep", "hum"], p=[0.45, 0.2, 0.12, 0.08, 0.15])
    if kind == "hum":
        return _hum(length, rng)
    if kind == "sweep":
        return unit(signal.chirp(time, 50, time[-1], rng.uniform(2000, 7000), "logarithmic"))
    tone = np.sin(2 * np.pi * hertz * time)
    if kind == "pair":
        tone += np.sin(2 * np.pi * hertz * rng.uniform(1.05, 1.7) * time)
    if kind == "pips":
        tone *= time / rng.uniform(0.5, 1.5) % 1 < rng.uniform(0.1, 0.7)
    return unit(np.tanh(tone * rng.choice([0.01, 0.01, 1.5])))


def wind(length: int, rng: Generator) -> np.ndarray:
    """Noise through resonances that rise and swell with the gusts."""
    stft = signal.ShortTimeFFT.from_window("hann", SAMPLE_RATE, 1024, 512)
    spectrum = stft.stft(white(length, rng))
    knots = rng.standard_normal(3 + round(length / SAMPLE_RATE / rng.uniform(0.7, 2.5)))
    gusts = signal.resample(knots, spectrum.shape[1])
    octaves = np.log2(stft.f + 20)[:, None]
    shape = 2 ** (-rng.uniform(0.8, 1.8) * (octaves - 7).clip(0)) * rng.uniform(0.1, 1)
    for _ in range(rng.integers(1, 4)):
        centre = np.log2(rng.uniform(250, 1000)) + gusts * rng.uniform(0.1, 0.35)
        shape = shape + rng.uniform(0.2, 1) / (
            1 + ((octaves - centre) / rng.uniform(0.03, 0.4)) ** 2
        )
    swell = 10 ** (gusts * rng.uniform(2, 5) / 20)
    return unit(stft.istft(spectrum * shape * swell, k1=length))


def _noise_floor(speech: np.ndarray) -> np.ndarray:
    padded = np.pad(speech, (0, max(0, 1024 - len(speech))))
    hertz, _, power = signal.spectrogram(padded, SAMPLE_RATE, "hann", 1024)
    quiet = power[:, np.argsort(power.sum(axis=0))[: max(1, power.shape[1] // 8)]].mean(axis=1)
    return np.interp(np.geomspace(30, 8000, 200), hertz, 10 * np.log10(quiet + 1e-16)) + 80


def _hum(length: int, rng: Generator) -> np.ndarray:
    period = round(SAMPLE_RATE / rng.choice([50, 60]))
    phase = 2 * np.pi * np.arange(period) / period
    fall = rng.uniform(0.5, 2)
    cycle = sum(rng.random() / k**fall * np.sin(k * phase + 6 * rng.random()) for k in range(1, 16))
    return unit(np.resize(cycle, length))


def _crackle(length: int, rng: Generator) -> np.ndarray:
    clicks = rng.random(length) < rng.uniform(3, 80) / SAMPLE_RATE
    return unit(signal.lfilter([1], [1, -0.6], clicks * white(length, rng) ** 3))


def white(length: int, rng: Generator) -> np.ndarray:
    return rng.standard_normal(length, dtype=np.float32)
