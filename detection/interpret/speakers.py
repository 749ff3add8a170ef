"""Who speaks when: clusters voice embeddings, then splits speech where the voice changes.

The clustering ignores the thresholds, so a speaker keeps its name when they change.
"""

from collections import defaultdict
from collections.abc import Iterable
from dataclasses import replace
from weakref import WeakKeyDictionary

import numpy as np

from detection.core.events import BACKGROUNDS, FEMALE, MALE, MUSIC, SPEECH, Event, Span
from detection.core.evidence import LEVEL_HOP, VOICE_HOP, Evidence, activity, frames_of, runs
from detection.core.rules import Rules
from detection.interpret.clustering import (
    SESSION_EMBEDDINGS,
    VOICES,
    ClusteringParams,
    find_speakers,
    unit,
)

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
        track = _track_of(evidence, evidence.voices, rules.speaker_count)
        talk = [
            Event(span, SPEECH, event.score, f"S{speaker + 1}")
            for event in talk
            for span, speaker in _turns(event.span, track, VOICE_HOP, evidence)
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


def _track_of(evidence: Evidence, voices: np.ndarray, count: int | None) -> np.ndarray:
    tracks = _tracks.setdefault(evidence, {})
    if count not in tracks:
        scores, session_embeddings = evidence.scores, evidence.session_embeddings
        talking = _by_step(scores[SPEECH], evidence)
        under_talk = [index for index, label in enumerate(scores.labels) if label in BEDS]
        beds = _by_step(scores.values[:, under_talk], evidence)
        if session_embeddings is not None:
            voices = _with_gender(_both(voices, session_embeddings), evidence, talking)
        params = VOICES if session_embeddings is None else SESSION_EMBEDDINGS
        tracks[count] = _speaker_track(voices, talking, beds, count, params)
    return tracks[count]


def _by_step(frames: np.ndarray, evidence: Evidence) -> np.ndarray:
    """The mean over each `VOICE_HOP`."""
    hop = evidence.scores.hop
    starts = np.arange(0, len(frames), round(VOICE_HOP / hop))
    return np.add.reduceat(frames.astype(np.float32), starts) * hop / VOICE_HOP


def _both(voices: np.ndarray, session_embeddings: np.ndarray) -> np.ndarray:
    parts = [part.astype(np.float32) for part in (voices, session_embeddings)]
    lengths = [np.linalg.norm(part) + 1e-9 for part in parts]
    return np.hstack([parts[0] * (VOICE_WEIGHT * lengths[1] / lengths[0]), parts[1]])


def _with_gender(voices: np.ndarray, evidence: Evidence, talking: np.ndarray) -> np.ndarray:
    """A further dimension, since a real room draws a man's and a woman's embeddings together."""
    if evidence.female is None:
        return voices
    lean = 2 * _by_step(_lean(evidence.female, evidence), evidence) / talking.clip(1e-3)
    return np.column_stack([voices, GENDER_WEIGHT * np.linalg.norm(voices, axis=1) * lean])


def _lean(female: np.ndarray, evidence: Evidence) -> np.ndarray:
    """Over 0 for a woman's speech, and under it for a man's."""
    return (female - np.float32(0.5)) * evidence.scores[SPEECH]


def _speaker_track(
    voices: np.ndarray,
    talking: np.ndarray,
    beds: np.ndarray,
    count: int | None,
    params: ClusteringParams,
) -> np.ndarray:
    """The speaker's index at each step; `talking` is the share of a step that is speech."""
    voices = voices.astype(np.float32)
    spoken = talking > 0.5
    pieces = [
        piece
        for first, end in runs(spoken)
        if end - first >= PIECE_STEPS - 1
        for piece in np.array_split(
            np.arange(first, end), max(1, round((end - first) / PIECE_STEPS))
        )
    ]
    if len(pieces) < 2:
        return np.zeros(len(voices), int)
    sampled = np.unique(np.linspace(0, len(pieces) - 1, MOST_CLUSTERED).round().astype(int))
    heard = np.array([voices[pieces[index]].sum(axis=0) for index in sampled])
    under = np.array([beds[pieces[index]].mean(axis=0) for index in sampled])
    centres = find_speakers(heard, under, count, params)
    similarity = (unit(voices) @ centres.T) * talking[:, None]
    # Speakers change more readily in a pause.
    track = _best_path(similarity, SWITCH_COST * _before(talking).clip(0.3) ** 2)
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


def _before(talking: np.ndarray) -> np.ndarray:
    """How much speech there is on the quieter side of each step's start."""
    return np.minimum(talking, np.roll(talking, 1))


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
    reach = int(hop / 2 / LEVEL_HOP)
    frame = round(time / LEVEL_HOP)
    if not reach:
        return round(time, 3)
    quietest = frame - reach + int(evidence.loudness[frame - reach : frame + reach].argmin())
    return round((quietest + 0.5) * LEVEL_HOP, 3)


def _with_genders(turns: list[Event], evidence: Evidence) -> list[Event]:
    """One for each speaker, from all their talk; a turn without a speaker is judged alone."""
    if evidence.female is None:
        return turns
    lean = _lean(evidence.female, evidence)
    totals: dict[str | Span, float] = defaultdict(float)
    for turn in turns:
        totals[turn.speaker or turn.span] += lean[frames_of(turn.span, evidence.scores.hop)].sum()
    return [replace(x, gender=FEMALE if totals[x.speaker or x.span] > 0 else MALE) for x in turns]
