"""Who speaks when: clusters voice embeddings, then splits speech where the voice changes.

Pieces that lie very close are grouped first. Groups are then joined by the cosine between their
centres. Unlike the distance between pieces, that does not grow with noise, so one rule serves a
studio and a meeting room. The clustering ignores the thresholds, so a speaker keeps its name when
they change. Its constants were chosen on held-out `train` voices.
"""

from collections import defaultdict
from collections.abc import Iterable
from dataclasses import dataclass, replace
from weakref import WeakKeyDictionary

import numpy as np

from detection.core.detector import Rules
from detection.core.events import BACKGROUNDS, FEMALE, MALE, MUSIC, SPEECH, Event, Span
from detection.core.evidence import LEVEL_HOP, VOICE_HOP, Evidence, activity, frames_of, runs
from detection.features.loudness import quietest

# Clustering takes quadratic time and memory, so a long recording is sampled.
MOST_CLUSTERED = 1200
# Voices are compared over this many steps of `VOICE_HOP`.
PIECE_STEPS = 3
# The similarity, summed over steps, that a change of speaker in mid-speech has to gain.
SWITCH_COST = 0.4
# Against session embeddings, which tell more within one recording.
VOICE_WEIGHT = 0.8
# Against the length of both together.
GENDER_WEIGHT = 0.15
BEDS = (MUSIC, *BACKGROUNDS)

# Finding a track is most of the cost of new thresholds, which do not change it.
_tracks: WeakKeyDictionary[Evidence, dict[int | None, np.ndarray]] = WeakKeyDictionary()


def assign_speakers(events: list[Event], evidence: Evidence, rules: Rules) -> list[Event]:
    """Speech split into turns of "S1", "S2"..., numbered as they first speak, with their gender.

    Where the engine gives no voice embeddings, turns have no speaker and end as the gender changes.
    """
    talk = [event for event in events if event.label == SPEECH]
    if not talk:
        return events
    if evidence.voices is not None:
        tracks, count = _tracks.setdefault(evidence, {}), rules.speaker_count
        if count not in tracks:
            tracks[count] = _speaker_track(evidence, evidence.voices, count)
        talk = [
            Event(span, SPEECH, event.score, f"S{speaker + 1}")
            for event in talk
            for span, speaker in _turns(event.span, tracks[count], VOICE_HOP, evidence)
        ]
    elif evidence.female is not None:
        track = evidence.female > 0.5
        talk = [
            replace(event, span=span)
            for event in talk
            for span, _ in _turns(event.span, track, evidence.scores.hop, evidence)
        ]
    others = [event for event in events if event.label != SPEECH]
    return sorted([*others, *_with_genders(talk, evidence)])


def voice_embedding(voices: np.ndarray, turns: Iterable[Span]) -> np.ndarray:
    """A speaker's embedding as float32, of unit length."""
    spoken = activity(turns, VOICE_HOP, len(voices))
    return unit(voices[spoken].sum(axis=0, keepdims=True, dtype=np.float32))[0]


def _by_step(frames: np.ndarray, evidence: Evidence) -> np.ndarray:
    """The mean over each `VOICE_HOP`."""
    hop = evidence.scores.hop
    starts = np.arange(0, len(frames), round(VOICE_HOP / hop))
    return np.add.reduceat(frames.astype(np.float32), starts) * hop / VOICE_HOP


def _embeddings(evidence: Evidence, voices: np.ndarray, talking: np.ndarray) -> np.ndarray:
    """With the session embeddings and the gender, where the evidence has them."""
    voices = voices.astype(np.float32)
    if evidence.session_embeddings is None:
        return voices
    session = evidence.session_embeddings.astype(np.float32)
    weight = VOICE_WEIGHT * (np.linalg.norm(session) + 1e-9) / (np.linalg.norm(voices) + 1e-9)
    both = np.hstack([voices * weight, session])
    if evidence.female is None:
        return both
    # A further dimension, since a real room draws a man's and a woman's embeddings together.
    lean = 2 * _by_step(_lean(evidence.female, evidence), evidence) / talking.clip(1e-3)
    return np.column_stack([both, GENDER_WEIGHT * np.linalg.norm(both, axis=1) * lean])


def _lean(female: np.ndarray, evidence: Evidence) -> np.ndarray:
    """Over 0 for a woman's speech, and under it for a man's."""
    return (female - np.float32(0.5)) * evidence.scores[SPEECH]


def _speaker_track(evidence: Evidence, voices: np.ndarray, count: int | None) -> np.ndarray:
    """The speaker's index at each step."""
    scores = evidence.scores
    talking = _by_step(scores[SPEECH], evidence)
    beds = _by_step(scores.values[:, np.isin(scores.labels, BEDS)], evidence)
    voices, spoken = _embeddings(evidence, voices, talking), talking > 0.5
    pieces = []
    for first, end in runs(spoken):
        if (steps := end - first) >= PIECE_STEPS - 1:
            pieces += np.array_split(np.arange(first, end), max(1, round(steps / PIECE_STEPS)))
    if len(pieces) < 2:
        return np.zeros(len(voices), int)
    sampled = np.unique(np.linspace(0, len(pieces) - 1, MOST_CLUSTERED).round().astype(int))
    heard = np.array([voices[pieces[index]].sum(axis=0) for index in sampled])
    under = np.array([beds[pieces[index]].mean(axis=0) for index in sampled])
    params = VOICES if evidence.session_embeddings is None else SESSION_EMBEDDINGS
    centres = _find_speakers(heard, under, count, params)
    similarity = (unit(voices) @ centres.T) * talking[:, None]
    # Speakers change more readily with a pause on either side of a step's start.
    quieter = np.minimum(talking, np.roll(talking, 1))
    track = _best_path(similarity, SWITCH_COST * quieter.clip(0.3) ** 2)
    order = list(dict.fromkeys([*track[spoken].tolist(), *range(len(centres))]))
    return np.argsort(order)[track]


def _best_path(similarity: np.ndarray, switch_costs: np.ndarray) -> np.ndarray:
    """Viterbi: the most similar speaker at each step, less a cost for each change."""
    steps, speakers = similarity.shape
    stays = np.zeros((steps, speakers), bool)
    leaders = np.zeros(steps, int)
    totals = np.zeros(speakers)
    for step in range(steps):
        leaders[step] = leader = totals.argmax()
        switched = totals[leader] - switch_costs[step]
        stays[step] = totals >= switched
        totals = np.maximum(totals, switched) + similarity[step]
    path = np.zeros(steps, int)
    speaker = totals.argmax()
    for step in reversed(range(steps)):
        path[step] = speaker
        speaker = speaker if stays[step, speaker] else leaders[step]
    return path


def _turns(span: Span, track: np.ndarray, hop: float, evidence: Evidence) -> list[tuple[Span, int]]:
    """The span cut where the track changes, with the track's value in each part."""
    steps = frames_of(span, hop)
    first = min(steps.start, len(track) - 1)
    values = track[first : steps.stop].tolist()
    changes = [step for step in range(1, len(values)) if values[step] != values[step - 1]]
    cuts = [_breath_near((first + step) * hop, hop, evidence) for step in changes]
    spans = map(Span, [span.start, *cuts], [*cuts, span.end])
    return [(part, int(values[step])) for part, step in zip(spans, [0, *changes], strict=True)]


def _breath_near(time: float, hop: float, evidence: Evidence) -> float:
    """The quietest moment within the step around a change of speaker."""
    if not (reach := int(hop / 2 / LEVEL_HOP) * LEVEL_HOP):
        return round(time, 3)
    return round(quietest(evidence.loudness, Span(time - reach, time + reach)) + LEVEL_HOP / 2, 3)


def _with_genders(turns: list[Event], evidence: Evidence) -> list[Event]:
    """One for each speaker, from all their talk; a turn without a speaker is judged alone."""
    if evidence.female is None:
        return turns
    lean = _lean(evidence.female, evidence)
    totals: dict[str | Span, float] = defaultdict(float)
    for turn in turns:
        totals[turn.speaker or turn.span] += lean[frames_of(turn.span, evidence.scores.hop)].sum()
    return [replace(x, gender=FEMALE if totals[x.speaker or x.span] > 0 else MALE) for x in turns]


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


def unit(vectors: np.ndarray) -> np.ndarray:
    return vectors / (np.linalg.norm(vectors, axis=1, keepdims=True) + 1e-9)


def _first_groups(pieces: np.ndarray, count: int | None, cut: float) -> np.ndarray:
    from scipy.cluster.hierarchy import fcluster, linkage

    tree = linkage(pieces, "average", "cosine")
    members = fcluster(tree, cut, "distance")
    if count and members.max() < 2 * count:
        members = fcluster(tree, 2 * count, "maxclust")
    return np.asarray(members - 1)


def _find_speakers(
    pieces: np.ndarray, beds: np.ndarray, count: int | None, params: ClusteringParams
) -> np.ndarray:
    """The speakers' centres: `count` of them if given, unless there are fewer pieces.

    The pieces are in time order. `beds` holds their scores for sounds that may lie under talk.
    """
    pieces = unit(pieces.astype(np.float64))
    members = _first_groups(pieces, count, params.first_cut)
    sizes = np.bincount(members)
    sums, bed_sums = (np.zeros((len(sizes), x.shape[1])) for x in (pieces, beds))
    np.add.at(sums, members, pieces)
    np.add.at(bed_sums, members, beds)
    least = max(LEAST_PIECES, LEAST_SHARE * len(pieces), params.strays * len(pieces) ** 0.5)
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
    # The most alike groups are joined, which leaves a size of 0 for the one that is gone.
    while np.count_nonzero(sizes) > (count or 1):
        a, b = np.unravel_index(lead.argmax(), lead.shape)
        if count is None and lead[a, b] < 0:
            break
        if count and min(sizes[a], sizes[b]) >= least and (sizes >= least).sum() <= count:
            break
        sums[a] += sums[b]
        bed_sums[a] += bed_sums[b]
        sizes[a], sizes[b] = sizes[a] + sizes[b], 0
        centres[a] = params.centres(sums[[a]], sizes[[a]])[0]
        members[members == b] = a
        near[:, a] |= near[:, b]
        lead[a] = lead[:, a] = leads(int(a))
        lead[b] = lead[:, b] = lead[a, a] = -np.inf
    kept = min(count or max(1, (sizes >= least).sum()), np.count_nonzero(sizes))
    return unit(sums[np.argsort(-sizes, kind="stable")[:kept]])
