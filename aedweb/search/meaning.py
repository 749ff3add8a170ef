"""Search by meaning: the stretches of talk whose embeddings lie nearest to that of the query."""

import numpy as np

from aedweb.detectors.models import runtime
from aedweb.recordings.transcripts import stored_embeddings
from aedweb.search.filters import Filters
from aedweb.search.searches import SENTENCE, Place, Steps
from detection.speech.embeddings import embed

MOST_HITS = 50
LEAST_SCORE = 0.35


def find_by_meaning(filters: Filters, done: int = 0) -> Steps:
    """Best first, a step for each hit. Without the model, it raises a `ModelError` that says so."""
    recordings = filters.recordings().exclude(embeddings=None)
    if not (filters.query and recordings.exists()):
        return
    query = embed([filters.data["q"]], runtime())[0].astype(np.float32)
    places = []
    for recording in recordings:
        spans = list(recording.sentences.values_list("start", "end"))
        if spans and (stored := stored_embeddings(recording)):
            scores = stored.at(np.mean(spans, axis=1)) @ query / np.linalg.norm(query)
            places += [
                Place(SENTENCE, recording.pk, *spans[index], score=float(scores[index]))
                for index in np.flatnonzero(scores >= LEAST_SCORE)
            ]
    places.sort(key=lambda place: -(place.score or 0))
    yield from ([place] for place in places[done:MOST_HITS])
