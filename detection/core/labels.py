"""When two spellings are one label, and the order in which labels are listed."""

import re
import unicodedata
from collections.abc import Iterable
from dataclasses import replace

from detection.core.coverage import Coverage
from detection.core.events import LABELS, Event, Span

_BETWEEN_WORDS = re.compile(r"[\s_]+|(?<=\w)[-‐](?=\w)")


def label_key(label: str) -> str:
    """Without case, or the choice of space, underscore or hyphen between words.

    Accents and other signs stay, since they can be all that tells two labels apart: "C" and "C#".
    """
    folded = unicodedata.normalize("NFKC", label).casefold()
    return " ".join(_BETWEEN_WORDS.sub(" ", folded).split()) or label


def in_label_order(labels: Iterable[str]) -> list[str]:
    """Our labels in their usual order, then the others by name."""
    names = set(labels)
    return [label for label in LABELS if label in names] + sorted(names.difference(LABELS))


class Spellings:
    """Called with a label, gives the first spelling of it that was `known` or asked about."""

    def __init__(self, known: Iterable[str] = ()) -> None:
        self._by_key: dict[str, str] = {}
        self._answers: dict[str, str] = {}
        for label in known:
            self(label)

    def __call__(self, label: str) -> str:
        if label not in self._answers:
            self._answers[label] = self._by_key.setdefault(label_key(label), label)
        return self._answers[label]

    @property
    def labels(self) -> list[str]:
        return list(self._by_key.values())

    def of_labels(self, labels: Iterable[str]) -> list[str]:
        return list(dict.fromkeys(map(self, labels)))

    def of_events(self, events: Iterable[Event]) -> list[Event]:
        return [x if self(x.label) == x.label else replace(x, label=self(x.label)) for x in events]

    def of_coverage(self, coverage: Coverage) -> Coverage:
        lanes: dict[str, list[Span]] = {}
        for label, lane in coverage.lanes.items():
            lanes.setdefault(self(label), []).extend(lane)
        return Coverage(lanes)
