"""Recordings with given sentences, and what a search finds in them."""

from aedweb.analyses.models import Sentence
from aedweb.search.index import update_index
from tests.support.factories import make_analysis


def starts(client, q, **filters):
    answer = client.get("/api/search", {"q": q, **filters})
    assert answer.status_code == 200, answer.text
    return [hit["start"] for hit in answer.json()["items"]]


def saying(*sentences, start=0, **fields):
    """A recording whose sentences are a second each, whatever its audio is."""
    recording = make_analysis((), duration=0.2, **fields).recording
    Sentence.objects.bulk_create(
        Sentence(recording=recording, start=time, end=time + 1, text=text, words=[])
        for time, text in enumerate(sentences, start)
    )
    update_index(recording)
    return recording
