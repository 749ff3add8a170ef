"""Who speaks when: clusters voice embeddings, then splits speech where the voice changes.

The clustering ignores the thresholds, so a speaker keeps its name when they change.
"""

from dataclasses import dataclass, replace

import numpy as np

from detection.events import SPEECH, Event, Span
from detection.evidence import VOICE_HOP, Evidence
from detection.scores import frames_of, moving_average, runs

# Clustering takes quadratic time and memory, so a long recording is sampled.
MOST_CLUSTERED = 1200


@dataclass(frozen=True)
class Clustering:
    """Lengths count steps of `VOICE_HOP`; `cutoff` and `switch_cost` are cosine distances."""

    window: int = 4
    cutoff: float = 0.6
    least_windows: int = 2
    least_share: float = 0.01
    switch_cost: float = 0.5


def assign_speakers(
    events: list[Event], evidence: Evidence, count: int | None, how: Clustering | None = None
) -> list[Event]:
    """Speech events split into turns of "S1", "S2"..., numbered as they first speak."""
    if evidence.voices is None or not any(event.label == SPEECH for event in events):
        return events
    hop = evidence.scores.hop
    speech = evidence.scores[SPEECH].astype(np.float32)
    talking = np.add.reduceat(speech, np.arange(0, len(speech), round(VOICE_HOP / hop)))
    track = speaker_track(evidence.voices, talking * hop / VOICE_HOP, count, how or Clustering())
    return sorted(
        part
        for event in events
        for part in (_turns(event, track, evidence) if event.label == SPEECH else [event])
    )


def speaker_track(
    voices: np.ndarray, talking: np.ndarray, count: int | None, how: Clustering
) -> np.ndarray:
    """The speaker's index at each step; `talking` is the share of a step that is speech."""
    voices = voices.astype(np.float32)
    spoken = talking > 0.5
    pieces = [
        piece.sum(axis=0)
        for first, end in runs(spoken)
        if end - first >= how.window // 2
        for piece in np.array_split(voices[first:end], max(1, round((end - first) / how.window)))
    ]
    if len(pieces) < 2:
        return np.zeros(len(voices), int)
    sampled = np.unique(np.linspace(0, len(pieces) - 1, MOST_CLUSTERED).round().astype(int))
    centres = _cluster(_unit(np.array(pieces)[sampled]), count, how)
    similarity = (_unit(voices) @ centres.T) * talking[:, None]
    # Speakers change more readily in a pause.
    track = _best_path(similarity, how.switch_cost * moving_average(talking, 1).clip(0.1) ** 2)
    order = list(dict.fromkeys([*track[spoken].tolist(), *range(len(centres))]))
    return np.argsort(order)[track]


def _cluster(pieces: np.ndarray, count: int | None, how: Clustering) -> np.ndarray:
    """The speakers' centres. Clusters too small to be a speaker are outliers and have none."""
    from scipy.cluster.hierarchy import fcluster, linkage

    tree = linkage(pieces, "average", "cosine")
    least = max(how.least_windows, how.least_share * len(pieces))
    if count is None:
        members = fcluster(tree, how.cutoff, "distance")
    else:
        cuts = (fcluster(tree, n, "maxclust") for n in range(count, min(len(pieces), 4 * count)))
        enough = (cut for cut in cuts if (np.bincount(cut) >= least).sum() >= count)
        members = next(enough, fcluster(tree, count, "maxclust"))
    sizes = np.bincount(members)
    kept = min(count or max(1, (sizes >= least).sum()), (sizes > 0).sum())
    largest = np.argsort(-sizes, kind="stable")[:kept]
    return _unit(np.array([pieces[members == cluster].sum(axis=0) for cluster in largest]))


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


def _turns(event: Event, track: np.ndarray, evidence: Evidence) -> list[Event]:
    span = event.span
    steps = frames_of(span, VOICE_HOP)
    first = min(steps.start, len(track) - 1)
    speakers = track[first : steps.stop]
    changes = (np.flatnonzero(np.diff(speakers)) + 1).tolist()
    edges = [span.start, *(_breath_near((first + x) * VOICE_HOP, evidence) for x in changes)]
    return [
        replace(event, span=Span(start, end), speaker=f"S{speakers[step] + 1}")
        for step, start, end in zip([0, *changes], edges, [*edges[1:], span.end], strict=True)
    ]


def _breath_near(time: float, evidence: Evidence) -> float:
    """The least speech-like moment within the step around a change of speaker."""
    hop = evidence.scores.hop
    frames = frames_of(Span(time - 0.2, time + 0.2), hop)
    return round((frames.start + int(evidence.scores[SPEECH][frames].argmin()) + 0.5) * hop, 3)


def _unit(vectors: np.ndarray) -> np.ndarray:
    return vectors / (np.linalg.norm(vectors, axis=1, keepdims=True) + 1e-9)
