"""Encodes mixed programmes once, and keeps their features and frame targets on disk."""

import zlib
from collections.abc import Iterator
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path

import numpy as np

from detection.core.events import BACKGROUNDS, FEMALE, MUSIC, REACTIONS, SPEECH
from detection.core.evidence import activity, frames_of
from detection.engines.neural.head import BYTE_STEPS, OVERLAP
from detection.features.loudness import loudness
from detection.whisper.encoder import HOP, WINDOW_SAMPLES, FeatureEncoder
from recipes.corpus import Corpus
from recipes.files import written_whole
from recipes.mixing.programmes import HINTS, Programme, mix_programme

SOUNDS = (SPEECH, MUSIC, *REACTIONS, *BACKGROUNDS)
OUTPUTS = (*SOUNDS, *HINTS, OVERLAP, FEMALE)
UNKNOWN = -1


@dataclass(frozen=True)
class Recipe:
    """How an hour is mixed: its programmes' length and kind, and how lifelike they are.

    A fit learns most from short, harsh programmes. Rules are chosen on `lifelike` ones: slower,
    and half of them from a studio.
    """

    seconds: int
    kind: str = ""
    lifelike: bool = False

    def programmes(self, corpus: Corpus, seed: int) -> Iterator[Programme]:
        for index in range(3600 // self.seconds):
            rng, harsh = np.random.default_rng([seed, index]), not self.lifelike or index % 2 == 1
            yield mix_programme(
                corpus, rng, self.seconds, harsh=harsh, slow=self.lifelike, kind=self.kind
            )


SHOWS, VOICES, LIFELIKE = Recipe(40), Recipe(10, "voices"), Recipe(120, lifelike=True)


@dataclass(frozen=True, eq=False)
class Shard:
    """An hour of programmes; arrays are shaped (programmes, frames, ...).

    `targets` are 1, 0 or `UNKNOWN` for each of `OUTPUTS`. `voices` has a number for the person
    who is speaking alone, the same in every shard, or else `UNKNOWN`.
    """

    features: np.ndarray
    targets: np.ndarray
    voices: np.ndarray
    loudness: np.ndarray
    kinds: np.ndarray


@dataclass(frozen=True)
class Shards:
    """Makes each shard on first use. `corpus` gives the features' scale, unless one is `given`."""

    corpus: Corpus
    encoder: FeatureEncoder
    folder: Path
    given: dict[str, np.ndarray]

    @cached_property
    def scale(self) -> dict[str, np.ndarray]:
        """Each place in the window has its own mean, since Whisper marks the position."""
        if self.given:
            return self.given
        path = self.folder / "scale.npz"
        if not path.exists():
            mixed = SHOWS.programmes(self.corpus, 0)
            windows = np.concatenate([self.encode(p.samples) for p in mixed])
            mean = windows.mean(axis=0).astype(np.float16)
            with written_whole(path) as file:
                np.savez(file, mean=mean, deviation=(windows - mean).std(axis=(0, 1)) + 1e-3)
        return dict(np.load(path))

    def load(self, name: str, corpus: Corpus, recipe: Recipe, hours: int, seed: int) -> list[Shard]:
        return [self._hour(f"{name}-{seed}-{hour}", corpus, recipe) for hour in range(hours)]

    def encode(self, samples: np.ndarray) -> np.ndarray:
        return np.stack([self.encoder.encode(x) for x in samples.reshape(-1, WINDOW_SAMPLES)])

    def stored(self, samples: np.ndarray) -> np.ndarray:
        """Whole windows of audio -> (frames, features) as bytes."""
        mean, gain = self.scale["mean"].astype(np.float32), BYTE_STEPS / self.scale["deviation"]
        steps = np.rint((self.encode(samples) - mean) * gain).clip(-127, 127)
        return np.concatenate(steps.astype(np.int8))

    def _hour(self, name: str, corpus: Corpus, recipe: Recipe) -> Shard:
        features, truth = self.folder / f"{name}.npy", self.folder / f"{name}.npz"
        if not truth.exists():
            print(f"Mixing {name}", flush=True)
            rows = [
                (self.stored(p.samples), *frame_truth(p), loudness(p.samples), p.kind)
                for p in recipe.programmes(corpus, zlib.crc32(name.encode()))
            ]
            encoded, targets, voices, levels, kinds = map(np.array, zip(*rows, strict=True))
            self.folder.mkdir(exist_ok=True)
            np.save(features, encoded)
            with written_whole(truth) as file:
                np.savez(file, targets=targets, voices=voices, loudness=levels, kinds=kinds)
        return Shard(np.load(features, mmap_mode="r"), **np.load(truth))


def frame_truth(programme: Programme) -> tuple[np.ndarray, np.ndarray]:
    frames = len(loudness(programme.samples))
    targets = np.zeros((frames, len(OUTPUTS)), np.int8)
    for value, events in ((UNKNOWN, programme.unknown), (1, programme.events + programme.hints)):
        for event in events:
            targets[frames_of(event.span, HOP), OUTPUTS.index(event.label)] = value
    talk = [event for event in programme.events if event.label == SPEECH]
    talking, voices = np.zeros(frames, int), np.full(frames, UNKNOWN, np.int64)
    for name in dict.fromkeys(event.speaker for event in talk):
        speaks = activity((event.span for event in talk if event.speaker == name), HOP, frames)
        talking += speaks
        voices[speaks] = zlib.crc32(name.encode()) if name else UNKNOWN
    targets[:, OUTPUTS.index(OVERLAP)] = talking > 1
    targets[:, -1] = UNKNOWN
    for event in (event for event in talk if event.gender):
        targets[frames_of(event.span, HOP), -1] = event.gender == FEMALE
    targets[talking != 1, -1] = voices[talking != 1] = UNKNOWN
    return targets, voices
