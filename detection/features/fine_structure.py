"""What Whisper's 25 ms mel frames cannot resolve: the fine spectrum, the texture and the pitch.

Each gives a row for each of `frames`, from levelled samples and their log-mel spectrum. The texture
(`impulses` and `specks`) tells claps from drops, bubbles, pistons and plain hiss.
"""

from collections.abc import Sequence
from functools import cache

import numpy as np
import soxr
from scipy.fft import rfft

from detection.core.events import SAMPLE_RATE

FINE_FFT = 2048
# Up to 500 Hz: a voice's pitch, an engine's firing rate and the rumble of wind.
LOW_BINS = 64
# A partial is a bin that stands out from this many around it, which are summed in threes.
NEIGHBOURS = 9
PARTIAL_BANDS = (4, 16, 28, 42, 60, 84, 116, 160, 220, 300, 410, 560, 760)
PARTIAL_LAGS = (0, 1, 2, 4)
FLUTTER_BANDS = 4
FLUTTER_STEPS = 64
FLUTTER_RATES = (1, 2, 3, 4, 5, 6, 8, 10, 13, 16, 20, 25)
PARTIAL_FEATURES = len(PARTIAL_BANDS) * len(PARTIAL_LAGS)
FINE_FEATURES = LOW_BINS + PARTIAL_FEATURES + FLUTTER_BANDS * len(FLUTTER_RATES)
_FINE_TAPER = np.hanning(FINE_FFT).astype(np.float32)
_FLUTTER_TAPER = np.hanning(FLUTTER_STEPS).astype(np.float32)

# Envelopes have a step every 2 ms, in bands that start at these bins of 250 Hz.
IMPULSE_FFT = 64
IMPULSE_BANDS = (1, 4, 8, 16)
RISE_STEPS = (1, 2, 4, 8)
IMPULSE_FEATURES = 2 * len(IMPULSE_BANDS) + len(RISE_STEPS) * (3 * len(IMPULSE_BANDS) - 1)
MEL_REGIONS = 5
# In steps of 10 ms and in mel bands. A clap is broad and brief, a bubble narrow and rising.
SHIFTS = ((0, 1), (0, 2), (0, 4), (0, 8), (1, 0), (2, 0), (3, 0), (1, 1), (1, -1), (2, 2), (2, -2))
TEXTURE_FEATURES = IMPULSE_FEATURES + MEL_REGIONS * (len(SHIFTS) + 2)
_IMPULSE_TAPER = np.hanning(IMPULSE_FFT + 1)[:-1].astype(np.float32)

# The harmonics under 2 kHz carry the pitch.
PITCH_RATE = 4000
PITCH_SAMPLES, PITCH_FFT = 200, 256
STEPS_A_FRAME = 5
LOWEST, STEPS_A_SEMITONE, SEMITONES = 62.0, 3, 42
PITCH_FEATURES = SEMITONES + 3 * STEPS_A_FRAME + 1
_PITCH_TAPER = np.hanning(PITCH_SAMPLES).astype(np.float32)


def fine_spectrum(samples: np.ndarray, mel: np.ndarray, frames: int) -> np.ndarray:
    """Low pitches, lasting partials and flutter."""
    spectrum = rfft(centred(samples, FINE_FFT, len(samples) // frames) * _FINE_TAPER)
    level = np.log10(np.square(np.abs(spectrum)) + 1e-5)
    return np.hstack([level[:, :LOW_BINS] / 4, _lasting_partials(level), _flutter(mel, frames)])


def _lasting_partials(level: np.ndarray) -> np.ndarray:
    """How alike each band's peaks are some frames apart. Notes stay put while voices glide."""
    threes = level[:, :-2] + level[:, 1:-1] + level[:, 2:]
    around = (threes[:, :-6] + threes[:, 3:-3] + threes[:, 6:]) / NEIGHBOURS
    peaks = np.maximum(level[:, NEIGHBOURS // 2 : -(NEIGHBOURS // 2)] - around, 0)
    reach, frames = max(PARTIAL_LAGS), len(peaks)
    padded = _padded(peaks, reach)
    pairs = ((padded[reach - lag // 2 :], lag) for lag in PARTIAL_LAGS)
    sums = [np.add.reduceat(x[:frames] * x[lag:][:frames], PARTIAL_BANDS, 1) for x, lag in pairs]
    sizes = np.diff(np.array([*PARTIAL_BANDS, peaks.shape[1]], np.float32))
    return np.sqrt(np.hstack([total / sizes for total in sums]))


def _flutter(mel: np.ndarray, frames: int) -> np.ndarray:
    """The modulation spectrum of a few bands, from 1.5 to 50 Hz."""
    means = _band_means(range(0, mel.shape[1], mel.shape[1] // FLUTTER_BANDS), mel.shape[1])
    envelopes = centred(mel @ means, FLUTTER_STEPS, len(mel) // frames).transpose(0, 2, 1)
    rows = envelopes.reshape(-1, FLUTTER_STEPS)
    power = np.square(np.abs(rfft((rows - _mean(rows)[:, None]) * _FLUTTER_TAPER)))
    sums = _band_sums(FLUTTER_RATES, power.shape[1])
    return np.log10(power @ sums + 1e-5).reshape(frames, -1) / 4


def centred(rows: np.ndarray, size: int, hop: int, *, mirror: bool = True) -> np.ndarray:
    """`size` rows around the middle of each `hop`, as a view of shape (hops, size, ...)."""
    padded = _padded(rows, (size - hop) // 2, mirror)
    shape, steps = (len(rows) // hop, size, *rows.shape[1:]), padded.strides
    return np.ndarray(shape, rows.dtype, padded, 0, (hop * steps[0], *steps))


def _padded(rows: np.ndarray, reach: int, mirror: bool = True) -> np.ndarray:
    """With mirrored rows or zeros at both ends. `np.pad` takes several times as long."""
    return np.concatenate([rows[reach:0:-1] * mirror, rows, rows[-2 : -reach - 2 : -1] * mirror])


def impulses(samples: np.ndarray, frames: int) -> np.ndarray:
    """How peaky each band is; then its rises' size, their skew, and their likeness to the next."""
    # The difference keeps rumble from leaking into every band of so short a window.
    change = np.ediff1d(samples, to_begin=0)
    spectrum = rfft(centred(change, IMPULSE_FFT, IMPULSE_FFT // 2, mirror=False) * _IMPULSE_TAPER)
    sums = _band_sums(IMPULSE_BANDS, spectrum.shape[1])
    power = (sums.T @ np.square(np.abs(spectrum)).T + 1e-8).reshape(len(IMPULSE_BANDS), frames, -1)
    level = np.log(power)
    mean = _mean(level)
    parts = [np.log(peak - mean + 0.02) for peak in (np.log(_mean(power)), level.max(axis=2))]
    for steps in RISE_STEPS:
        rise = level[..., steps:] - level[..., :-steps]
        rise -= _mean(rise)[..., None]
        spread = np.sqrt(_mean(squares := rise * rise)) + 0.05
        skew = _mean(squares * rise) / spread**3
        likeness = _mean(rise[1:] * rise[:-1]) / (spread[1:] * spread[:-1])
        parts += [np.log(spread), np.tanh(skew), likeness]
    return np.vstack(parts).T


def specks(mel: np.ndarray, frames: int) -> np.ndarray:
    """In each region, the strength of quick changes, their skew, and their likeness at `SHIFTS`."""
    steps, bands = mel.shape
    change = np.tanh((mel - centred(mel, 9, 1).transpose(1, 0, 2).sum(axis=0) / 9) * 8)
    reach = max(map(max, SHIFTS))
    padded = _padded(_padded(change.T, reach).T, reach)
    shifted = (padded[reach + t :, reach + b :][:steps, :bands] for t, b in SHIFTS)
    others = [x.reshape(frames, -1, bands) for x in (change, change * change, *shifted)]
    means = _band_means(range(0, bands, bands // MEL_REGIONS), bands) * (frames / steps)
    shared = np.array([np.einsum("fsb,fsb->fb", others[0], other) for other in others]) @ means
    shared[1:] /= shared[0] + 0.01
    return shared.transpose(1, 0, 2).reshape(frames, -1)


def _mean(values: np.ndarray) -> np.ndarray:
    """Along the last axis. For short rows, a product is quicker than `np.mean`."""
    return values @ _band_means((0,), values.shape[-1])[:, 0]


def pitch(samples: np.ndarray, frames: int) -> np.ndarray:
    """Each semitone's salience, then the best pitch every 20 ms and how it moves.

    A singer holds notes, a talker glides, a laugh jumps.
    """
    low = soxr.resample(samples, SAMPLE_RATE, PITCH_RATE, "LQ")
    hop = len(low) // (frames * STEPS_A_FRAME)
    pieces = centred(low, PITCH_SAMPLES, hop, mirror=False) * _PITCH_TAPER
    loudness = np.sqrt(np.abs(rfft(pieces, PITCH_FFT)))
    salience = loudness @ _combs() / (np.sqrt(np.vecdot(loudness, loudness))[:, None] + 1e-2)
    semitones, strength = _peaks(salience)
    voiced = np.clip(strength * 5 - 0.5, 0, 1)
    glide = np.diff(semitones, prepend=semitones[0])
    sure = voiced * np.roll(voiced, 1) * (np.abs(glide) < 3)
    steps = [strength, sure * np.tanh(glide), sure * np.exp(-np.abs(glide) * 4)]
    height = _mean((voiced * (semitones / SEMITONES - 0.4)).reshape(frames, -1))
    by_step = salience.reshape(frames, STEPS_A_FRAME, -1)
    by_frame = np.einsum("fsp,fsp->fp", by_step, by_step * (by_step > 0))
    pitches = by_frame.shape[1]
    by_semitone = np.sqrt(by_frame @ _band_sums(range(0, pitches, STEPS_A_SEMITONE), pitches))
    parts = [by_semitone, *(step.reshape(frames, -1) for step in steps), height[:, None]]
    return np.hstack(parts, dtype=np.float32)


def _peaks(salience: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Each row's highest point in semitones, refined by a parabola, and its height."""
    best = salience[:, 1:-1].argmax(axis=1) + 1
    below, peak, above = (salience[np.arange(len(best)), best + side] for side in (-1, 0, 1))
    shift = (above - below) / np.maximum(2 * (2 * peak - above - below), 1e-6)
    return (best + shift.clip(-0.5, 0.5)) / STEPS_A_SEMITONE, peak


@cache
def _combs() -> np.ndarray:
    """For each pitch, teeth at its first and prime harmonics, as in Camacho's SWIPE'.

    Leaving out the other harmonics keeps half the pitch from scoring as well.
    """
    hertz = np.arange(PITCH_FFT // 2 + 1)[:, None] * PITCH_RATE / PITCH_FFT
    pitches = LOWEST * 2 ** (np.arange(SEMITONES * STEPS_A_SEMITONE) / 12 / STEPS_A_SEMITONE)
    harmonic = hertz / pitches
    combs = np.zeros_like(harmonic)
    for tooth in (1, 2, 3, 5, 7, 11, 13, 17, 19, 23):
        distance = np.abs(harmonic - tooth)
        weights = np.select([distance < 0.25, distance < 0.75], [1, 0.5])
        combs += np.cos(2 * np.pi * harmonic) * weights
    combs /= np.sqrt(hertz + 30)
    return (combs / np.linalg.norm(combs.clip(0), axis=0)).astype(np.float32)


@cache
def _band_sums(starts: Sequence[int], bins: int) -> np.ndarray:
    """(bins, bands), of ones where a bin is in the band. The last band runs to the end."""
    band = np.searchsorted(starts, np.arange(bins), "right") - 1
    return (band[:, None] == np.arange(len(starts))).astype(np.float32)


@cache
def _band_means(starts: Sequence[int], bins: int) -> np.ndarray:
    return _band_sums(starts, bins) / _band_sums(starts, bins).sum(axis=0)
