"""Settles between sounds that the head takes for one another.

Rivals share their summed score, each by its own score times its mean over the seconds around it.
So a song's half-spoken line is still song, and one burst in a fit of coughing is no laugh.
"""

from collections.abc import Sequence

import numpy as np

from detection.core.events import BACKGROUNDS, LAUGHTER, MUSIC, SPEECH
from detection.core.scores import moving_average

SINGING, COUGH = "singing", "cough"
SOUND_FRAMES, SONG_FRAMES = 101, 301
# Each rival's weight, and the frames of its mean. Real singers sound more like speech than those
# of the corpus, so singing has the most of both that costs under 0.005 of held-out speech's recall.
RIVALS = (
    ({SPEECH: 1, SINGING: 8}, SONG_FRAMES),
    ({LAUGHTER: 1, COUGH: 1}, SOUND_FRAMES),
    (dict.fromkeys(BACKGROUNDS, 1), SOUND_FRAMES),
)


def settled(scores: np.ndarray, names: Sequence[str]) -> np.ndarray:
    """Time runs along the first axis, and `names` along the last."""
    # A taught label may have the name of an output after it, which then counts.
    column = {name: index for index, name in enumerate(names)}
    scores = scores.copy()
    for weights, frames in RIVALS:
        columns = [column[name] for name in weights]
        own, priors = scores[..., columns], np.array([*weights.values()], np.float32)
        claims = own * moving_average(own, frames) * priors + 1e-12
        total = own.sum(axis=-1, keepdims=True).clip(max=1)
        scores[..., columns] = total * claims / claims.sum(axis=-1, keepdims=True)
    scores[..., column[MUSIC]] = scores[..., [column[MUSIC], column[SINGING]]].max(axis=-1)
    return scores
