"""Finds stored rows again among what a rebuild has found."""

from collections.abc import Iterable
from typing import TypeVar

Found = TypeVar("Found")
Row = TypeVar("Row")


def best_pairs(candidates: Iterable[tuple[float, Found, Row]]) -> dict[Found, Row]:
    """Pair one to one, best fit first. Of equal fits, the last listed wins."""
    pairs: dict[Found, Row] = {}
    taken: set[Row] = set()
    for _, found, row in sorted(candidates, key=lambda candidate: candidate[0])[::-1]:
        if found not in pairs and row not in taken:
            pairs[found] = row
            taken.add(row)
    return pairs
