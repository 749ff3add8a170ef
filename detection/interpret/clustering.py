"""Groups voice embeddings into speakers. Constants were chosen on held-out `train` voices.

Pieces that lie very close are grouped first. Groups are then joined by the cosine between their
centres. Unlike the distance between pieces, that does not grow with noise, so one rule
serves a studio and a meeting room.
"""

import numpy as np

FIRST_CUT = 0.3
# Groups this alike are one speaker. The bar rises with the smaller group's size, since a centre
# of many pieces is surer, and is halfway up at `SURE_PIECES`. In the real meeting, long stretches
# of one voice are at least 0.90 alike, and those of two at most 0.76.
SAME_WHEN_SMALL, SAME_WHEN_LARGE, SURE_PIECES = 0.68, 0.85, 15
# The likeness of two pieces of one voice, and how many pairs that belief is worth.
USUAL_LIKENESS, BELIEF = 0.55, 6
# A group with fewer pieces, or a smaller share of them, is no speaker.
LEAST_PIECES, LEAST_SHARE = 2, 0.005


def find_speakers(pieces: np.ndarray, count: int | None) -> np.ndarray:
    """The speakers' centres: `count` of them if given, unless there are fewer pieces."""
    from scipy.cluster.hierarchy import fcluster, linkage

    pieces = unit(pieces.astype(np.float64))
    tree = linkage(pieces, "average", "cosine")
    members = fcluster(tree, FIRST_CUT, "distance")
    if count and members.max() < 2 * count:
        members = fcluster(tree, 2 * count, "maxclust")
    sums = np.zeros((members.max(), pieces.shape[1]))
    np.add.at(sums, members - 1, pieces)
    sizes = np.bincount(members - 1)
    least = max(LEAST_PIECES, LEAST_SHARE * len(pieces))
    _join(sums, sizes, count, least)
    kept = min(count or max(1, (sizes >= least).sum()), np.count_nonzero(sizes))
    return unit(sums[np.argsort(-sizes, kind="stable")[:kept]])


def unit(vectors: np.ndarray) -> np.ndarray:
    return vectors / (np.linalg.norm(vectors, axis=1, keepdims=True) + 1e-9)


def _join(sums: np.ndarray, sizes: np.ndarray, count: int | None, least: float) -> None:
    """Join the most alike groups in place, leaving a size of 0 for each that is gone."""
    centres = _centres(sums, sizes)
    lead = centres @ centres.T - _bar(np.minimum.outer(sizes, sizes))
    np.fill_diagonal(lead, -np.inf)
    while np.count_nonzero(sizes) > (count or 1):
        a, b = np.unravel_index(lead.argmax(), lead.shape)
        if count is None and lead[a, b] < 0:
            return
        if count and min(sizes[a], sizes[b]) >= least and (sizes >= least).sum() <= count:
            return
        sums[a] += sums[b]
        sizes[a], sizes[b] = sizes[a] + sizes[b], 0
        centres[a] = _centres(sums[[a]], sizes[[a]])[0]
        to_joined = centres @ centres[a] - _bar(np.minimum(sizes, sizes[a]))
        lead[a] = lead[:, a] = np.where(sizes > 0, to_joined, -np.inf)
        lead[b] = lead[:, b] = lead[a, a] = -np.inf


def _bar(sizes: np.ndarray) -> np.ndarray:
    return SAME_WHEN_SMALL + (SAME_WHEN_LARGE - SAME_WHEN_SMALL) * sizes / (sizes + SURE_PIECES)


def _centres(sums: np.ndarray, sizes: np.ndarray) -> np.ndarray:
    """Means, scaled by the length that they would have if there were endless pieces."""
    pair_sums = (sums**2).sum(axis=1) - sizes
    likeness = (pair_sums + USUAL_LIKENESS * BELIEF) / (sizes * (sizes - 1) + BELIEF)
    return sums / (sizes * np.sqrt(likeness.clip(0.05)))[:, None]
