"""A finished report's stored results, read alike whichever version stored them."""

from functools import cached_property
from typing import Any

from aedweb.common.formatting import label_name
from detection.evaluation.bootstrap import best_system
from detection.evaluation.comparison import Json
from detection.evaluation.metrics import in_label_order


class Snapshot:
    def __init__(self, results: Json) -> None:
        self.results = results
        self.detectors: list[Json] = results["detectors"]
        self.comparison: Json = results.get("comparison", {})
        self.differences: list[Json] = self.comparison.get("differences", [])
        self.compares = len(self.detectors) > 1
        self.has_intervals = bool(self.comparison)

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

    def figures(self, metric: str) -> list[Any]:
        """Each detector's, or `None` where it has none of that metric."""
        return [each["figures"].get(metric) for each in self.detectors]

    def on_shared(self, metric: str) -> list[Any]:
        """Each detector's totals over the labels and recordings that all of them have."""
        return [each["on_shared_labels"].get(metric) for each in self.detectors]

    def rows(self, label: str, protocol: str = "segment") -> list[Json | None]:
        """Each detector's figures for a label, if it measures that."""
        return [each and each["labels"].get(label) for each in self.figures(protocol)]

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

    @property
    def headline(self) -> list[tuple[str, Json]]:
        """Only figures over the same labels and recordings stand side by side."""
        return list(zip(self.names, self.on_shared("segment"), strict=True))

    @property
    def headline_labels(self) -> str:
        return listed(self.shared_labels)

    def best(self, metric: str, label: str) -> int | None:
        return best_system(self.differences, metric, label)


def listed(labels: list[str]) -> str:
    """Labels' names within a sentence."""
    return joined([in_sentence(label) for label in labels])


def in_sentence(label: str) -> str:
    name = label_name(label)
    return name if name == label else name.lower()


def joined(parts: list[str], most: int = 9) -> str:
    parts = [*parts[:most], f"{len(parts) - most} more"] if len(parts) > most else parts
    return " and ".join(filter(None, (", ".join(parts[:-1]), *parts[-1:])))
