"""The `train` part of a labelled corpus. Nothing here can reach its `dev` part."""

import csv
import zlib
from collections import Counter
from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import cached_property
from pathlib import Path

import numpy as np

from detection.audio.decode import read_audio
from detection.core.events import FEMALE, MALE, SAMPLE_RATE, SPEECH, Event, Span

FOLDS = 5


@dataclass(frozen=True, eq=False)
class Clip:
    """One sound. `group` is its speaker, artist or source recording."""

    samples: np.ndarray
    label: str
    group: str
    dataset: str
    gender: str = ""


@dataclass(frozen=True, eq=False)
class Excerpt:
    """Real talk whose `events` are complete for the labels that it `covers`."""

    samples: np.ndarray
    events: tuple[Event, ...]
    covers: tuple[str, ...]
    group: str


@dataclass(frozen=True)
class Corpus:
    clips: tuple[Clip, ...]
    excerpts: tuple[Excerpt, ...]

    @classmethod
    def load(cls, root: Path, cache: Path) -> "Corpus":
        """Decoded audio is kept in `cache`, and mapped from there to spare memory."""
        cache.mkdir(parents=True, exist_ok=True)

        def audio(row: dict[str, str]) -> np.ndarray:
            decoded = cache / f"{row['file'].replace('/', '-')}.npy"
            if not decoded.exists():
                np.save(decoded, read_audio(root / row["file"]))
            return np.asarray(np.load(decoded, mmap_mode="r"))

        clips = [
            Clip(audio(row), row["label"], row["group"], row["dataset"], _gender(row["detail"]))
            for row in _train_rows(root / "clips.csv")
        ]
        excerpts = [
            Excerpt(audio(row), _events(root, row), tuple(row["covers"].split(";")), row["file"])
            for row in _train_rows(root / "recordings.csv")
        ]
        return cls(tuple(clips), tuple(excerpts))

    def split(self, fold: int = 0) -> tuple["Corpus", "Corpus"]:
        """The corpus without one of `FOLDS` folds of whole groups, and that fold."""

        def held_out(group: str) -> bool:
            return zlib.crc32(group.encode()) % FOLDS == fold

        return self.where(lambda group: not held_out(group)), self.where(held_out)

    def halves(self) -> tuple["Corpus", "Corpus"]:
        """Two parts that share no group, each with half of every dataset's groups of a label."""
        kinds = sorted((clip.label, clip.dataset, clip.group) for clip in self.clips)
        groups = [*dict.fromkeys(group for *_, group in kinds), *(x.group for x in self.excerpts)]
        first = set(groups[::2])
        return self.where(first.__contains__), self.where(lambda group: group not in first)

    def where(self, wanted: Callable[[str], bool]) -> "Corpus":
        return replace(
            self,
            clips=tuple(clip for clip in self.clips if wanted(clip.group)),
            excerpts=tuple(excerpt for excerpt in self.excerpts if wanted(excerpt.group)),
        )

    @cached_property
    def lone_words(self) -> "Corpus":
        """The clips of about a second or less."""
        return replace(
            self, clips=tuple(x for x in self.clips if len(x.samples) < 1.2 * SAMPLE_RATE)
        )

    def with_talkative_voices(self) -> "Corpus":
        """Without speakers who have one or two clips: their repeats are too easy to recognise."""
        counts = Counter(clip.group for clip in self.clips)
        kept = (clip for clip in self.clips if clip.label != SPEECH or counts[clip.group] > 2)
        return replace(self, clips=tuple(kept))

    def draw(self, label: str, rng: np.random.Generator, dataset: str = "") -> Clip:
        """A random clip. A group counts as the cube root of its size, so large ones do not rule."""
        clips = [
            clip for clip in self.clips if clip.label == label and dataset in ("", clip.dataset)
        ]
        sizes = Counter(clip.group for clip in clips)
        weights = np.array([sizes[clip.group] ** (-2 / 3) for clip in clips])
        return clips[rng.choice(len(clips), p=weights / weights.sum())]


def _gender(detail: str) -> str:
    return detail if detail in (MALE, FEMALE) else ""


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
