"""The `train` part of a labelled corpus. Nothing here can reach its `dev` part."""

import csv
import json
import re
import zlib
from collections import Counter, defaultdict
from collections.abc import Callable
from dataclasses import dataclass, fields, replace
from functools import cached_property
from pathlib import Path

import numpy as np

from detection.core.events import FEMALE, MALE, MUSIC, SAMPLE_RATE, SPEECH, Event, Span
from detection.engines.neural.head import COUGH, SINGING
from recipes.files import read_audio, written_whole

FOLDS = 5
# Clip labels beside the detector's own. The last two count as speech.
OTHER, ORATORY, RESTYLED = "other", "oratory", "restyled speech"
CHILD = "child"
# The other sounds that come from a throat, and so are the closest to a laugh.
COUGH_DETAILS = "cough|breath|cry|sneeze|scream|yawn|snor"
LONGEST_WORD = 1.2 * SAMPLE_RATE
# Less speech than this would be repeated all through a programme.
LEAST_SPEECH = 4 * SAMPLE_RATE


@dataclass(frozen=True, eq=False)
class CorpusClip:
    """One sound. `group` is its speaker, artist or source recording.

    `person` names the one voice in a clip of running speech. `weight` scales its chance in a draw.
    """

    samples: np.ndarray
    label: str
    group: str
    dataset: str
    detail: str = ""
    person: str = ""
    weight: float = 1.0

    @property
    def gender(self) -> str:
        return self.detail if self.detail in (MALE, FEMALE) else ""


@dataclass(frozen=True, eq=False)
class Excerpt:
    """Real talk whose `events` are complete for the labels that it `covers`."""

    samples: np.ndarray
    events: tuple[Event, ...]
    covers: tuple[str, ...]
    group: str


@dataclass(frozen=True)
class Corpus:
    clips: tuple[CorpusClip, ...]
    excerpts: tuple[Excerpt, ...]

    @classmethod
    def load(cls, root: Path, cache: Path) -> "Corpus":
        """Decoded audio is kept in `cache`, and mapped from there to spare memory."""
        cache.mkdir(parents=True, exist_ok=True)

        def audio(row: dict[str, str]) -> np.ndarray:
            decoded = cache / f"{row['file'].replace('/', '-')}.npy"
            if not decoded.exists():
                with written_whole(decoded) as file:
                    np.save(file, read_audio(root / row["file"]))
            return np.asarray(np.load(decoded, mmap_mode="r"))

        clips = [_clip(row, audio(row)) for row in _train_rows(root / "clips.csv")]
        excerpts = [
            Excerpt(audio(row), _events(root, row), tuple(row["covers"].split(";")), row["file"])
            for row in _train_rows(root / "recordings.csv")
        ]
        return cls(tuple(clips), tuple(excerpts))

    def save_clips(self, path: Path) -> None:
        names = [field.name for field in fields(CorpusClip)][1:]
        facts = json.dumps([[getattr(clip, name) for name in names] for clip in self.clips])
        with written_whole(path) as file:
            np.savez(file, *(clip.samples for clip in self.clips), facts=facts)

    @staticmethod
    def read_clips(path: Path) -> tuple[CorpusClip, ...]:
        with np.load(path) as saved:
            facts = json.loads(saved["facts"].item())
            return tuple(CorpusClip(saved[f"arr_{index}"], *row) for index, row in enumerate(facts))

    def split(self, fold: int = 0) -> tuple["Corpus", "Corpus"]:
        """The corpus without one of `FOLDS` folds of whole groups, and that fold."""

        def held_out(group: str) -> bool:
            return zlib.crc32(group.encode()) % FOLDS == fold

        return self.where(lambda group: not held_out(group)), self.where(held_out)

    def hold_out(self, one_in: int) -> tuple["Corpus", "Corpus"]:
        """Two parts that share no group; the second has that share of each dataset and label."""
        kinds = sorted((clip.label, clip.dataset, clip.group) for clip in self.clips)
        groups = [*dict.fromkeys(group for *_, group in kinds), *(x.group for x in self.excerpts)]
        held = set(groups[::one_in])
        return self.where(lambda group: group not in held), self.where(held.__contains__)

    def where(self, wanted: Callable[[str], bool]) -> "Corpus":
        return replace(
            self,
            clips=tuple(clip for clip in self.clips if wanted(clip.group)),
            excerpts=tuple(excerpt for excerpt in self.excerpts if wanted(excerpt.group)),
        )

    @cached_property
    def lone_words(self) -> "Corpus":
        return replace(self, clips=tuple(x for x in self.clips if len(x.samples) < LONGEST_WORD))

    @cached_property
    def people(self) -> dict[str, list[CorpusClip]]:
        """The speech of each person who says enough to take part in a programme."""
        speech = defaultdict(list)
        for clip in self.clips:
            if clip.person and clip.label in (SPEECH, RESTYLED):
                speech[clip.person].append(clip)
        return {
            person: clips
            for person, clips in speech.items()
            if sum(len(clip.samples) for clip in clips) >= LEAST_SPEECH
        }

    def draw_person(self, rng: np.random.Generator, dataset: str = "") -> list[CorpusClip]:
        """A random person's speech. Those who say more come more often, and children less."""
        people, weights, datasets = self._people_pool
        weights = weights * (datasets == dataset) if dataset else weights
        return people[rng.choice(len(people), p=weights / weights.sum())]

    def draw(self, label: str, rng: np.random.Generator) -> CorpusClip:
        """A random clip. A group counts as the cube root of its size, so large ones do not rule."""
        clips, weights = self._pools[label]
        return clips[rng.choice(len(clips), p=weights / weights.sum())]

    def weight_of(self, label: str) -> float:
        """The sum of the label's chances in a draw; 0 if it has no clips."""
        return float(self._pools[label][1].sum()) if label in self._pools else 0.0

    @cached_property
    def _pools(self) -> dict[str, tuple[list[CorpusClip], np.ndarray]]:
        sizes = Counter((clip.label, clip.group) for clip in self.clips)
        pools = {}
        for label in {clip.label for clip in self.clips}:
            clips = [clip for clip in self.clips if clip.label == label]
            weights = [clip.weight * sizes[label, clip.group] ** (-2 / 3) for clip in clips]
            pools[label] = clips, np.array(weights)
        return pools

    @cached_property
    def _people_pool(self) -> tuple[list[list[CorpusClip]], np.ndarray, np.ndarray]:
        people = list(self.people.values())
        amounts = np.sqrt([sum(len(x.samples) for x in c if x.label == SPEECH) for c in people])
        weights = amounts * [0.25 if clips[0].detail == CHILD else 1 for clips in people]
        return people, weights, np.array([clips[0].dataset for clips in people])


def _clip(row: dict[str, str], samples: np.ndarray) -> CorpusClip:
    label, detail, group = row["label"], row["detail"], row["group"]
    person = ""
    if label == SPEECH and len(samples) >= LONGEST_WORD:
        # A group that says nothing of its voice may hold several people.
        person = group if detail in (MALE, FEMALE, CHILD) else row["file"]
    elif (label, detail) == (MUSIC, SINGING):
        label = SINGING
    elif label == OTHER and re.search(COUGH_DETAILS, detail, re.I):
        label = COUGH
    return CorpusClip(samples, label, group, row["dataset"], detail, person)


def _rows(path: Path, delimiter: str = ",") -> list[dict[str, str]]:
    with path.open(encoding="utf-8", newline="") as file:
        return list(csv.DictReader(file, delimiter=delimiter))


def _train_rows(path: Path) -> list[dict[str, str]]:
    return [row for row in _rows(path) if row["split"] == "train"]


def _events(root: Path, recording: dict[str, str]) -> tuple[Event, ...]:
    return tuple(
        Event(
            Span(float(row["onset"]), float(row["offset"])),
            row["event_label"],
            speaker=row["speaker"],
            gender=row["gender"],
        )
        for row in _rows((root / recording["file"]).with_suffix(".tsv"), "\t")
    )
