"""Audio fingerprints, which find the repeats of one recorded sound (after Haitsma and Kalker).

A frame has 64 bits. Each says whether the step in energy from one band to the next grows or shrinks
over time, which neither level nor codec changes. A search compares only the example's surest bits.
"""

from dataclasses import dataclass

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view
from scipy.fft import rfft

from detection.core.errors import AudioError
from detection.core.events import SAMPLE_RATE, Span

STEP, WINDOW, LAG = 1024, 4096, 2
HOP = STEP / SAMPLE_RATE
SHORTEST, LONGEST = 1.0, 120.0
# Within a telephone's band, and about evenly spaced by ear.
_EDGES = (np.geomspace(250 + 300, 3400 + 300, 66) - 300) * WINDOW / SAMPLE_RATE
_TAPER = np.hanning(WINDOW).astype(np.float32)
# A repeat may start anywhere within a step, so the example is framed at several places.
_PHASES = 4
# The share of an example's bits that is compared.
SURE_SHARE, EVENNESS = 0.25, 0.3
# The first pass compares this many frames everywhere, and keeps places under this error rate.
SCOUTS, SCOUT_LIMIT = 12, 0.35
# Unrelated sound differs in half of the bits. A repeat is below that by this, over root seconds.
MARGIN, LOOSEST = 0.38, 0.33
# The frames by which a repeat may run over either end of a recording: a selection is seldom exact.
OVERHANG = round(1.5 / HOP)


class Fingerprinter:
    """Takes a stream's blocks, of any size."""

    def __init__(self) -> None:
        self._waiting = np.zeros(0, np.float32)
        self._bands = np.zeros((0, len(_EDGES) - 1), np.float32)
        self._frames = [np.zeros(0, "<u8")]

    def add(self, block: np.ndarray) -> None:
        samples = np.concatenate([self._waiting, block])
        fresh = _band_levels(samples)
        bands = np.concatenate([self._bands, fresh])
        self._frames.append(_packed(_changes(bands) > 0))
        self._bands, self._waiting = bands[-LAG:], samples[len(fresh) * STEP :]

    def frames(self) -> np.ndarray:
        return np.concatenate(self._frames)


@dataclass(frozen=True)
class Occurrence:
    """`likeness` is 1 where every compared bit agrees, and 0 for unrelated sound."""

    span: Span
    likeness: float


class SoundQuery:
    """A sound to look for."""

    def __init__(self, samples: np.ndarray) -> None:
        self.seconds = len(samples) / SAMPLE_RATE
        if not SHORTEST - HOP <= self.seconds <= LONGEST + HOP:
            raise AudioError(f"Select between {SHORTEST:g} and {LONGEST:g} seconds.")
        kept = len(samples) - STEP
        phases = (samples[first:][:kept] for first in range(0, STEP, STEP // _PHASES))
        changes = np.array([_changes(_band_levels(phase)) for phase in phases])
        sure = _surest(changes)
        if np.abs(samples).max() < 1e-4 or not sure.any(axis=(1, 2)).all():
            raise AudioError("There is no sound in this selection.")
        self._bits, self._masks = _packed(changes > 0), _packed(sure)
        # The surest frame of each part, since neighbours say much the same.
        merits = sure[_PHASES // 2].sum(axis=1)
        parts = np.array_split(np.arange(len(merits)), min(SCOUTS, len(merits)))
        self._scouts = [int(part[merits[part].argmax()]) for part in parts]
        # Pauses and lone clicks in the selection tell nothing apart.
        self._told = np.minimum(merits / (64 * SURE_SHARE), 1) * HOP

    def repeats_in(self, frames: np.ndarray) -> list[Occurrence]:
        """In order of time; of those that overlap by more than a little, the best."""
        if not len(frames):
            return []
        last = len(frames) - len(self._told)
        ends = np.r_[-OVERHANG:0, last + 1 : last + OVERHANG + 1]
        ends = ends[(ends >= -OVERHANG) & (ends <= last + OVERHANG)]
        places = np.union1d(self._scout(frames), ends)
        rates, phases = self._compare(frames, places)
        found: list[Occurrence] = []
        for index in np.argsort(rates)[: np.count_nonzero(np.isfinite(rates))]:
            start = float(places[index] - phases[index] / _PHASES) * HOP
            span = Span(round(max(0.0, start), 3), round(start + self.seconds, 3))
            if all(span.overlap(other.span) < self.seconds / 4 for other in found):
                found.append(Occurrence(span, round(1 - 2 * float(rates[index]), 3)))
        return sorted(found, key=lambda repeat: repeat.span)

    def _scout(self, frames: np.ndarray) -> np.ndarray:
        bits, masks = self._bits[_PHASES // 2], self._masks[_PHASES // 2]
        count = max(0, len(frames) - len(bits) + 1)
        errors, differing = np.zeros(count, np.uint16), np.empty(count, np.uint64)
        for scout in self._scouts:
            np.bitwise_xor(frames[scout : scout + count], bits[scout], out=differing)
            errors += np.bitwise_count(np.bitwise_and(differing, masks[scout], out=differing))
        likely = np.flatnonzero(errors < SCOUT_LIMIT * np.bitwise_count(masks[self._scouts]).sum())
        return np.unique(np.clip([likely - 1, likely, likely + 1], 0, count - 1))

    def _compare(self, frames: np.ndarray, places: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """The error rate at each place, in the phase that fits best, and that phase.

        Only frames within the recording count, and the less they tell, the better they must agree.
        Where they do not, the rate is infinite.
        """
        rates = np.empty((len(places), _PHASES))
        for first in range(0, len(places), 256):
            at = places[first : first + 256, None, None] + np.arange(len(self._told))
            inside = (at >= 0) & (at < len(frames))
            masks = self._masks * inside
            errors = np.bitwise_count((frames.take(at, mode="clip") ^ self._bits) & masks)
            rate = errors.sum(axis=2) / np.bitwise_count(masks).sum(axis=2).clip(1)
            told = (inside * self._told).sum(axis=2).clip(HOP)
            limit = np.minimum(LOOSEST, 0.5 - MARGIN / np.sqrt(told))
            rates[first : first + 256] = np.where(rate < limit, rate, np.inf)
        return rates.min(axis=1), rates.argmin(axis=1)


def _surest(changes: np.ndarray) -> np.ndarray:
    """Spread over time, so that loud talk at a selection's edge does not outvote the sound."""
    sizes = np.abs(changes)
    sizes /= sizes.mean(axis=2, keepdims=True) + EVENNESS * sizes.mean() + 1e-12
    return sizes > np.quantile(sizes, 1 - SURE_SHARE)


def _band_levels(samples: np.ndarray) -> np.ndarray:
    if len(samples) < WINDOW:
        return np.zeros((0, len(_EDGES) - 1), np.float32)
    edges = _EDGES.round().astype(int)
    spectrum = rfft(sliding_window_view(samples, WINDOW)[::STEP] * _TAPER)[:, : edges[-1]]
    power = np.add.reduceat(spectrum.real**2 + spectrum.imag**2, edges[:-1], axis=1)
    # A root, not a logarithm: loud bands then give the surest bits, and those survive talk best.
    return np.sqrt(np.sqrt(power))


def _changes(bands: np.ndarray) -> np.ndarray:
    steps = np.diff(bands, axis=1)
    return steps[LAG:] - steps[:-LAG]


def _packed(bits: np.ndarray) -> np.ndarray:
    return np.ascontiguousarray(np.packbits(bits, axis=-1)).view("<u8")[..., 0]
