"""Pair boxes with points that lie in them, without listing who could pair with whom.

SciPy's bipartite matching needs that list, and 50,000 events piled on one another have billions
of possible pairs. Here the points sit in bit sets, and a box finds one with a few masks.

Points are numbered from 0 and given as two orders, `by_x` and `by_y`. A box is a slice of each;
it is quickest if the y slice is the shorter.
"""

from bisect import bisect_left
from collections.abc import Container, Mapping
from itertools import accumulate
from operator import or_

import numpy as np

# The y slice's end and start, then the x slice's start and end: boxes sort by their top edge.
Box = tuple[int, int, int, int]
_BLOCK = 2048
# From this many rival points in the boxes' y slices, SciPy repays its loading.
_CROWD = 50_000


class _Points:
    """Points in blocks of neighbouring y. Within a block, bits run in the order of x."""

    def __init__(self, by_x: list[int], by_y: list[int]) -> None:
        self.by_x = by_x
        x_of = {point: x for x, point in enumerate(by_x)}
        self.xs: list[list[int]] = []
        self.below: list[list[int]] = []
        for first in range(0, len(by_y), _BLOCK):
            xs = [x_of[point] for point in by_y[first : first + _BLOCK]]
            self.xs.append(sorted(xs))
            bits = (1 << bisect_left(self.xs[-1], x) for x in xs)
            self.below.append(list(accumulate(bits, or_, initial=0)))

    def everything(self) -> list[int]:
        """A set of all points, for `take` to draw from."""
        return [below[-1] for below in self.below]

    def without(self, taken: Container[int]) -> list[int]:
        return [
            sum(1 << bit for bit, x in enumerate(xs) if self.by_x[x] not in taken) for xs in self.xs
        ]

    def take(self, box: Box, remaining: list[int]) -> int | None:
        """Remove and return a point in the box, preferring low y and then low x."""
        top, bottom, left, right = box
        for block in range(bottom // _BLOCK, (top - 1) // _BLOCK + 1):
            if not (bits := remaining[block]):
                continue
            xs, below, base = self.xs[block], self.below[block], block * _BLOCK
            first = bisect_left(xs, left)
            if first == len(xs) or xs[first] >= right:
                continue
            if top - base < _BLOCK:
                bits &= below[top - base]
            if bottom > base:
                bits &= below[-1] ^ below[bottom - base]
            if bits := bits >> first:
                bit = first + (bits ^ (bits - 1)).bit_length() - 1
                if xs[bit] < right:
                    remaining[block] ^= 1 << bit
                    return self.by_x[xs[bit]]
        return None


def match_greedily(boxes: Mapping[int, Box], by_x: list[int], by_y: list[int]) -> dict[int, int]:
    """The box of each paired point, when every box in turn takes a free point."""
    if not boxes:
        return {}
    points = _Points(by_x, by_y)
    return _take_in_turn(boxes, points, points.everything())


def match_most(boxes: Mapping[int, Box], by_x: list[int], by_y: list[int]) -> dict[int, int]:
    """The box of each paired point, in a matching with as many pairs as there can be."""
    if not boxes:
        return {}
    points = _Points(by_x, by_y)
    free = points.everything()
    owners = _take_in_turn(boxes, points, free)
    most = min(len(boxes), len(by_x))
    crowded = sum(top - bottom - 1 for top, bottom, _, _ in boxes.values()) > _CROWD
    while (short := most - len(owners)) and _lengthen(boxes, points, free, owners):
        if crowded and most - len(owners) > short / 2:
            # Rounds are gaining too little, and there would be hundreds of them.
            owners, crowded = _match_crowd(boxes, by_x, by_y), False
            free = points.without(owners)
    return owners


def _take_in_turn(boxes: Mapping[int, Box], points: _Points, free: list[int]) -> dict[int, int]:
    order = sorted(boxes, key=boxes.__getitem__)
    return {point: key for key in order if (point := points.take(boxes[key], free)) is not None}


def _match_crowd(boxes: Mapping[int, Box], by_x: list[int], by_y: list[int]) -> dict[int, int]:
    # Imported here because loading SciPy takes longer than scoring most files.
    from detection.metrics.crowds import match_crowd

    x_at = np.argsort(by_x)[by_y].astype(np.int32)
    ys, rows = match_crowd(np.array(list(boxes.values()), np.int32), x_at)
    keys = list(boxes)
    return {by_y[y]: keys[row] for y, row in zip(ys.tolist(), rows.tolist(), strict=True)}


def _lengthen(
    boxes: Mapping[int, Box], points: _Points, free: list[int], owners: dict[int, int]
) -> bool:
    """Search breadth first from every unpaired box for swaps that end at a free point.

    No point is visited twice, and a round that finds none proves that the matching is largest.
    """
    unvisited = [every ^ bits for every, bits in zip(points.everything(), free, strict=True)]
    queue = [(root, root) for root in boxes.keys() - owners.values()]
    came_from: dict[int, tuple[int, int]] = {}
    served = set()
    for key, root in queue:
        if root in served:
            continue
        if (point := points.take(boxes[key], free)) is not None:
            served.add(root)
            owners[point] = key
            while key != root:
                point, key = came_from[key]
                owners[point] = key
        elif (point := points.take(boxes[key], unvisited)) is not None:
            # One point a turn, so that in a crowd the first search does not take them all.
            came_from[owners[point]] = (point, key)
            queue += [(owners[point], root), (key, root)]
    return bool(served)
