"""Groups voice embeddings into speakers. Constants were chosen on held-out `train` voices.

Pieces that lie very close are grouped first. Groups are then joined by the cosine between their
centres. Unlike the distance between pieces, that does not grow with noise, so one rule
serves a studio and a meeting room.
"""

from dataclasses import dataclass

import numpy as np


@dataclass(frozen=True)
class ClusteringParams:
    """How an embedding's vectors lie, in cosines.

    Pieces closer than `first_cut` start in one group. Groups are one speaker above a bar that
    rises from `same_when_small` to `same_when_large` with the smaller one's size, since a centre
    of many pieces is surer. `usual` is the likeness of two pieces of one voice, and `belief` the
    number of pairs that this is worth. Of n pieces, `strays` times the root of n may lie together
    by chance, and are no speaker.

    Surroundings may be all that differs between two groups. So the bar is lower by `apart` where
    they never take turns, and by `other_bed` where only one was heard over music or a background.
    """

    first_cut: float
    same_when_small: float
    same_when_large: float
    usual: float
    belief: float
    strays: float
    apart: float = 0.0
    other_bed: float = 0.0

    def bar(self, sizes: np.ndarray, turn_taking: np.ndarray, bed_gaps: np.ndarray) -> np.ndarray:
        rise = self.same_when_large - self.same_when_small
        by_size = self.same_when_small + rise * sizes / (sizes + SURE_PIECES)
        return by_size - self.apart * (1 - turn_taking) - self.other_bed * bed_gaps

    def centres(self, sums: np.ndarray, sizes: np.ndarray) -> np.ndarray:
        """Means, scaled by the length that they would have if there were endless pieces."""
        pair_sums = (sums**2).sum(axis=1) - sizes
        likeness = (pair_sums + self.usual * self.belief) / (sizes * (sizes - 1) + self.belief)
        return sums / (sizes * np.sqrt(likeness.clip(0.05)))[:, None]


# For evidence with session embeddings, and for that of older detectors, which has only voices.
SESSION_EMBEDDINGS = ClusteringParams(
    0.4, 0.66, 0.92, usual=0.75, belief=2, strays=0.35, apart=0.1, other_bed=0.15
)
VOICES = ClusteringParams(0.3, 0.68, 0.85, usual=0.55, belief=6, strays=0)
# Groups take turns where their pieces lie within this many of each other.
NEAR_PIECES = 3
# The size at which the bar is halfway up.
SURE_PIECES = 15
# A group with fewer pieces, or a smaller share of them, is no speaker.
LEAST_PIECES, LEAST_SHARE = 2, 0.005


def find_speakers(
    pieces: np.ndarray, beds: np.ndarray, count: int | None, params: ClusteringParams
) -> np.ndarray:
    """The speakers' centres: `count` of them if given, unless there are fewer pieces.

    The pieces are in time order. `beds` holds their scores for sounds that may lie under talk.
    """
    from scipy.cluster.hierarchy import fcluster, linkage

    pieces = unit(pieces.astype(np.float64))
    tree = linkage(pieces, "average", "cosine")
    members = fcluster(tree, params.first_cut, "distance")
    if count and members.max() < 2 * count:
        members = fcluster(tree, 2 * count, "maxclust")
    sums, bed_sums = (np.zeros((members.max(), x.shape[1])) for x in (pieces, beds))
    np.add.at(sums, members - 1, pieces)
    np.add.at(bed_sums, members - 1, beds)
    sizes = np.bincount(members - 1)
    least = max(LEAST_PIECES, LEAST_SHARE * len(pieces), params.strays * len(pieces) ** 0.5)
    _join(sums, sizes, bed_sums, members - 1, count, least, params)
    kept = min(count or max(1, (sizes >= least).sum()), np.count_nonzero(sizes))
    return unit(sums[np.argsort(-sizes, kind="stable")[:kept]])


def unit(vectors: np.ndarray) -> np.ndarray:
    return vectors / (np.linalg.norm(vectors, axis=1, keepdims=True) + 1e-9)


def _join(
    sums: np.ndarray,
    sizes: np.ndarray,
    bed_sums: np.ndarray,
    members: np.ndarray,
    count: int | None,
    least: float,
    params: ClusteringParams,
) -> None:
    """Join the most alike groups in place, leaving a size of 0 for each that is gone."""
    near = np.zeros((len(members), len(sizes)), bool)
    for shift in range(-NEAR_PIECES, NEAR_PIECES + 1):
        near[(np.arange(len(members)) + shift).clip(0, len(members) - 1), members] = True

    def leads(group: int) -> np.ndarray:
        """How far each group's likeness to this one is above the bar."""
        theirs = np.bincount(members, near[:, group], len(sizes)) / sizes.clip(1)
        turn_taking = np.minimum(near[members == group].mean(axis=0), theirs)
        beds = bed_sums / sizes.clip(1)[:, None]
        gaps = np.abs(beds - beds[group]).max(axis=1, initial=0)
        bar = params.bar(np.minimum(sizes, sizes[group]), turn_taking, gaps)
        return np.where(sizes > 0, centres @ centres[group] - bar, -np.inf)

    centres = params.centres(sums, sizes)
    lead = np.array([leads(group) for group in range(len(sizes))])
    np.fill_diagonal(lead, -np.inf)
    while np.count_nonzero(sizes) > (count or 1):
        a, b = np.unravel_index(lead.argmax(), lead.shape)
        if count is None and lead[a, b] < 0:
            return
        if count and min(sizes[a], sizes[b]) >= least and (sizes >= least).sum() <= count:
            return
        sums[a] += sums[b]
        bed_sums[a] += bed_sums[b]
        sizes[a], sizes[b] = sizes[a] + sizes[b], 0
        centres[a] = params.centres(sums[[a]], sizes[[a]])[0]
        members[members == b] = a
        near[:, a] |= near[:, b]
        lead[a] = lead[:, a] = leads(int(a))
        lead[b] = lead[:, b] = lead[a, a] = -np.inf
