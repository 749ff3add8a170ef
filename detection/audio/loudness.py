"""Bringing sound to the loudness of podcasts and social video, measured as in ITU-R BS.1770.

One pass notes the energy and the true peak of every few milliseconds. The gain and the limiter
are then fitted on those notes alone, and a second pass applies them. FFmpeg's filters would need
a pass over the sound for each try of the gain, which is several times slower.
"""

from collections.abc import Iterable, Iterator
from itertools import chain

import av
import numpy as np
import soxr

from detection.audio.chunks import frame_of, layout_of, samples_of
from detection.core.streams import windows_in_context

TARGET_LUFS = -16.0
# MP3 and AAC raise peaks, which must still end under -1 dB.
CEILING_DB = -2.5
_STEP = 0.005
_STEPS_AT_ONCE = 500
_ATTACK_DB_A_STEP = 2.0
_RELEASE_DB_A_STEP = 0.2
_GATE_STEPS = 80
_SILENT_LUFS = -70.0
_MOST_LIMITING_DB = 24.0
_OVERSAMPLING = 4
# The standard's K-weighting, as filters that hold at any rate.
_K_WEIGHTING = (("highshelf", "f=1500:g=4:t=q:w=0.7071"), ("highpass", "f=38:t=q:w=0.5"))


def levelled(blocks: Iterable[np.ndarray], rate: int, channels: int) -> Iterator[np.ndarray]:
    """The blocks, shaped (channels, frames), are read twice. Silence is left as it is."""
    step = round(_STEP * rate)
    energies, peaks = _measure(blocks, rate, channels, step)
    gains = np.ones(len(energies))
    if (loudness := _integrated(energies)) > _SILENT_LUFS:
        gain = plain_gain = TARGET_LUFS - loudness
        # The limiter takes some loudness away again. The more it takes, the sooner it lets go.
        for _ in range(30):
            release = _RELEASE_DB_A_STEP * max(1, (gain - plain_gain) / 2)
            gains = 10 ** ((gain + _limiting(peaks + gain - CEILING_DB, release)) / 20)
            missing = TARGET_LUFS - _integrated(energies * gains**2)
            if abs(missing) < 0.05 or gain > plain_gain + _MOST_LIMITING_DB:
                break
            gain += missing
    done = 0
    for block in blocks:
        yield block * _ramped(gains, step, done, block.shape[1])
        done += block.shape[1]


def within_full_scale(samples: np.ndarray, rate: int) -> np.ndarray:
    """Turned down around the peaks that would clip."""
    if not samples.size or np.abs(samples).max() <= 1:
        return samples
    step = round(_STEP * rate)
    peaks = np.maximum.reduceat(np.abs(samples).max(axis=0), range(0, samples.shape[1], step))
    gains = 10 ** (_limiting(_decibels(peaks)) / 20)
    return samples * _ramped(gains, step, 0, samples.shape[1])


def _measure(
    blocks: Iterable[np.ndarray], rate: int, channels: int, step: int
) -> tuple[np.ndarray, np.ndarray]:
    """The K-weighted energy of each step, summed over channels, and its true peak in decibels."""
    graph = av.filter.Graph()
    graph.threads = 1
    source = graph.add_abuffer(sample_rate=rate, format="flt", layout=layout_of(channels))
    filters = [graph.add(name, arguments) for name, arguments in _K_WEIGHTING]
    graph.link_nodes(source, *filters, graph.add("abuffersink")).configure()
    # A last sample of silence gives even an empty stream a step.
    rows = chain((block.T.copy() for block in blocks), [np.zeros((1, channels), np.float32)])
    energies, peaks = [], []
    for samples, own in windows_in_context(rows, _STEPS_AT_ONCE * step, step):
        graph.push(frame_of(samples[own].T, rate))
        power = np.square(samples_of(graph.pull())).sum(axis=0)  # type: ignore[arg-type]
        fine = soxr.resample(samples, rate, rate * _OVERSAMPLING, "LQ")
        fine = np.abs(fine[own.start * _OVERSAMPLING : own.stop * _OVERSAMPLING]).ravel()
        starts = np.arange(0, len(power), step)
        energies.append(np.add.reduceat(power, starts))
        peaks.append(np.maximum.reduceat(fine, starts * _OVERSAMPLING * channels))
    return np.hstack(energies, dtype=float) / step, _decibels(np.hstack(peaks, dtype=float))


def _integrated(energies: np.ndarray) -> float:
    """LUFS over 400 ms blocks, without those that are silent or 10 LU under the rest."""
    size = min(_GATE_STEPS, len(energies))
    blocks = np.lib.stride_tricks.sliding_window_view(energies, size)[:: _GATE_STEPS // 4]
    audible = blocks.mean(axis=1)
    audible = audible[_lufs(audible) > _SILENT_LUFS]
    return float(_lufs(audible[audible > audible.mean() / 10].mean())) if len(audible) else -np.inf


def _limiting(excess: np.ndarray, release_rate: float = _RELEASE_DB_A_STEP) -> np.ndarray:
    """Decibels, 0 or less, that take away each step's excess and change no faster than allowed."""
    needed = np.pad(-excess.clip(min=0), 1)
    # Gains are ramped from step to step, so a peak's neighbours must be as low.
    needed = np.minimum.reduce([needed[:-2], needed[1:-1], needed[2:]])
    steps = np.arange(len(needed))
    release, attack = steps * release_rate, steps * _ATTACK_DB_A_STEP
    released = np.minimum.accumulate(needed - release) + release
    return (np.minimum.accumulate(released[::-1] - attack) + attack)[::-1]


def _ramped(gains: np.ndarray, step: int, first: int, count: int) -> np.ndarray:
    """The gain of `count` samples from `first`."""
    start = min(max(0, first // step - 1), len(gains) - 1)
    near = gains[start : (first + count) // step + 2]
    middles = (np.arange(len(near)) + start + 0.5) * step - first
    return np.interp(np.arange(count), middles, near).astype(np.float32)


def _decibels(amplitudes: np.ndarray) -> np.ndarray:
    return 20 * np.log10(amplitudes + 1e-12)


def _lufs(energies: np.ndarray) -> np.ndarray:
    return 10 * np.log10(energies + 1e-24) - 0.691
