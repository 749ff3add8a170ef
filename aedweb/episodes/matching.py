"""Finds again, in a new analysis, the things that people edited in an old one."""

from collections.abc import Iterable
from typing import TypeVar

Found = TypeVar("Found")
Edit = TypeVar("Edit")


def best_pairs(candidates: Iterable[tuple[float, Found, Edit]]) -> dict[Found, Edit]:
    """Pair one to one, longest overlap first. Of equal overlaps, the last listed wins."""
    pairs: dict[Found, Edit] = {}
    taken: set[Edit] = set()
    for overlap, found, edit in sorted(candidates, key=lambda candidate: candidate[0])[::-1]:
        if overlap > 0 and found not in pairs and edit not in taken:
            pairs[found] = edit
            taken.add(edit)
    return pairs
