import numpy as np
import pytest

import detection
from aedweb.analyses.transcription import embed_library, give_file
from aedweb.detectors.models import runtime
from aedweb.jobs.models import Lane, State
from aedweb.jobs.queue import enqueue
from aedweb.recordings.transcripts import stored_embeddings
from detection.core.events import Span, Word
from detection.core.runtime import Runtime
from detection.core.transcript import SentenceEmbeddings
from detection.speech.embeddings import NO_EMBEDDINGS, embed
from tests.support.factories import make_analysis, run_jobs

SUBTITLES = b"WEBVTT\n\n00:01.000 --> 00:04.000\nBees make honey. Turbines burn gas.\n"


def test_like_meanings_lie_close_in_any_language_and_any_company():
    texts = [
        "We must reform pensions.",
        "la réforme des retraites",
        "年金制度の改革",
        "A cat sleeps.",
    ]
    vectors = embed(texts, runtime())
    unit = vectors / np.linalg.norm(vectors.astype(float), axis=1, keepdims=True)
    likeness = unit[1:] @ unit[0]
    assert likeness[:2].min() > 0.6 and likeness[2] < 0.2
    assert np.array_equal(embed(["", texts[1], "la " * 5000], runtime())[1], vectors[1])


def test_a_time_takes_the_nearest_sentence_unless_none_is_near():
    embeddings = SentenceEmbeddings(np.array([2.0, 6.0]), np.array([[3, 4], [0, 9]], np.int8))
    found = embeddings.at(np.array([0, 3.9, 4.1, 60]))
    assert found == pytest.approx(np.array([[0.6, 0.8], [0.6, 0.8], [0, 1], [0, 0]]))


def test_without_the_model_there_are_still_chapters_and_a_warning(tmp_path):
    (path := tmp_path / "talk.vtt").write_bytes(SUBTITLES)
    result = detection.analyze(path, runtime=Runtime(embedder=str(tmp_path / "missing")))
    assert result.chapters and result.warnings[0].startswith(NO_EMBEDDINGS)


@pytest.mark.django_db(transaction=True)
def test_older_words_are_embedded_once_the_model_is_there_and_again_when_replaced(settings):
    recording = make_analysis(words=[Word(Span(1, 2), " Hello.")]).recording
    usual, settings.EMBEDDER = settings.EMBEDDER, "/missing"
    job = enqueue(embed_library, "Read", Lane.BACKGROUND)
    run_jobs()
    job.refresh_from_db()
    assert (job.state, stored_embeddings(recording)) == (State.FAILED, None)
    assert "/missing does not exist" in job.error

    settings.EMBEDDER = usual
    enqueue(embed_library, "Read", Lane.BACKGROUND)
    run_jobs()
    assert np.array_equal(stored_embeddings(recording).vectors, embed(["Hello."], runtime()))
    give_file(recording, SUBTITLES)
    run_jobs()
    assert len(stored_embeddings(recording).times) == 2
