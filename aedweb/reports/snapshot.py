"""A finished report's stored results, read alike whichever version stored them."""

from functools import cached_property
from typing import Any

from aedweb.common.formatting import label_name
from detection.evaluation.bootstrap import best_system
from detection.evaluation.metrics import in_label_order

Json = dict[str, Any]


class Snapshot:
    def __init__(self, results: Json) -> None:
        self.results = results
        self.detectors: list[Json] = results["detectors"]
        self.comparison: Json = results.get("comparison", {})
        self.differences: list[Json] = self.comparison.get("differences", [])
        self.compares = len(self.detectors) > 1

    @property
    def has_intervals(self) -> bool:
        return bool(self.comparison)

    @cached_property
    def names(self) -> list[str]:
        """With versions, and numbered if that still leaves two alike."""
        names = [" · ".join(filter(None, (x["name"], x.get("version")))) for x in self.detectors]
        return [x if names.count(x) == 1 else f"{x} ({i})" for i, x in enumerate(names, start=1)]

    @cached_property
    def short_names(self) -> list[str]:
        """For sentences: without versions, unless those tell two apart."""
        names = [each["name"] for each in self.detectors]
        return names if len(set(names)) == len(names) else self.names

    def rows(self, label: str, protocol: str = "segment") -> list[Json | None]:
        """Each detector's figures for a label, if it measures that."""
        return [each["figures"][protocol]["labels"].get(label) for each in self.detectors]

    @cached_property
    def measured(self) -> list[str]:
        return [label for label in self.results["labels"] if any(self.rows(label))]

    @cached_property
    def labels(self) -> list[str]:
        """Those that are measured, and true or detected somewhere."""
        return [
            label
            for label in self.measured
            if any(row and (row["truth"] or row["found"]) for row in self.rows(label))
        ]

    @cached_property
    def shared_labels(self) -> list[str]:
        if self.comparison:
            return in_label_order(set(self.comparison["labels"]) & set(self.labels))
        return [label for label in self.labels if all(self.rows(label))]

    @cached_property
    def are_alike(self) -> bool:
        """Whether every detector was scored on the same labels and recordings."""
        scopes = {(*x["not_measured"], None, *x.get("without_output", ())) for x in self.detectors}
        return len(scopes) == 1

    def best(self, metric: str, label: str) -> int | None:
        return best_system(self.differences, metric, label)


def listed(labels: list[str], most: int = 9) -> str:
    """Labels' names within a sentence."""
    names = [in_sentence(label) for label in labels[:most]]
    return joined([*names, f"{len(labels) - most} more"] if len(labels) > most else names)


def in_sentence(label: str) -> str:
    name = label_name(label)
    return name if name == label else name.lower()


def joined(parts: list[str]) -> str:
    return " and ".join(filter(None, (", ".join(parts[:-1]), *parts[-1:])))
