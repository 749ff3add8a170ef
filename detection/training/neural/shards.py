"""Encodes mixed programmes once, and keeps their features and frame targets on disk."""

from dataclasses import dataclass
from pathlib import Path

import numpy as np
from tqdm import tqdm

from detection.core.events import BACKGROUNDS, FEMALE, MUSIC, REACTIONS, SPEECH
from detection.core.scores import activity, frames_of
from detection.features.loudness import loudness
from detection.training.corpus import Corpus
from detection.training.mixing.programmes import Programme, mix_programme
from detection.training.mixing.augmentation import widened
from detection.whisper.encoder import HOP, WINDOW_SAMPLES, Encoder

SOUNDS = (SPEECH, MUSIC, *REACTIONS, *BACKGROUNDS)
OUTPUTS = (*SOUNDS, FEMALE)
UNKNOWN = -1


@dataclass(frozen=True, eq=False)
class Shard:
    """An hour of programmes; arrays are shaped (programmes, frames, ...).

    `targets` are 1, 0 or `UNKNOWN` for each of `OUTPUTS`. `speakers` has a bit for each voice
    of the programme that is speaking.
    """

    features: np.ndarray
    targets: np.ndarray
    speakers: np.ndarray
    loudness: np.ndarray
    kinds: np.ndarray


def load_shard(
    corpus: Corpus, encoder: Encoder, folder: Path, seed: int, *, lifelike: bool = False
) -> Shard:
    """Mixes and encodes the shard unless `folder` already holds it.

    A fit learns most from short, harsh programmes of a widened corpus. Rules are chosen on
    `lifelike` ones: longer, slower, and half of them from a studio.
    """
    features, truth = folder / f"{seed}.npy", folder / f"{seed}.npz"
    if not truth.exists():
        folder.mkdir(parents=True, exist_ok=True)
        seconds = 120 if lifelike else 40
        if not lifelike:
            corpus = widened(corpus, np.random.default_rng([seed, 3600]))
        programmes = (
            mix_programme(
                corpus,
                np.random.default_rng([seed, index]),
                seconds,
                harsh=not lifelike or index % 2 == 1,
                slow=lifelike,
            )
            for index in tqdm(range(3600 // seconds), f"Mixing hour {seed}", disable=None)
        )
        rows = [
            (_encode(p, encoder), *_frame_truth(p), loudness(p.samples), p.kind) for p in programmes
        ]
        encoded, targets, speakers, levels, kinds = map(np.array, zip(*rows, strict=True))
        np.save(features, encoded)
        np.savez(truth, targets=targets, speakers=speakers, loudness=levels, kinds=kinds)
    return Shard(np.load(features, mmap_mode="r"), **np.load(truth))


def _encode(programme: Programme, encoder: Encoder) -> np.ndarray:
    windows = programme.samples.reshape(-1, WINDOW_SAMPLES)
    return np.concatenate([encoder.encode(window) for window in windows]).astype(np.float16)


def _frame_truth(programme: Programme) -> tuple[np.ndarray, np.ndarray]:
    frames = len(loudness(programme.samples))
    targets = np.zeros((frames, len(OUTPUTS)), np.int8)
    for value, events in ((UNKNOWN, programme.unknown), (1, programme.events)):
        for event in events:
            targets[frames_of(event.span, HOP), OUTPUTS.index(event.label)] = value
    talk = [event for event in programme.events if event.label == SPEECH]
    speakers = np.zeros(frames, np.uint8)
    for bit, name in enumerate(dict.fromkeys(event.speaker for event in talk)):
        speakers[activity((e.span for e in talk if e.speaker == name), HOP, frames)] |= 1 << bit
    targets[:, -1] = UNKNOWN
    for event in (event for event in talk if event.gender):
        targets[frames_of(event.span, HOP), -1] = event.gender == FEMALE
    targets[np.bitwise_count(speakers) != 1, -1] = UNKNOWN
    return targets, speakers
