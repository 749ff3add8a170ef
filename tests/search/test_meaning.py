import numpy as np
import pytest

from aedweb.analyses.actions import delete_recording
from aedweb.analyses.transcription import embed_library, give_file
from aedweb.detectors.models import runtime
from aedweb.jobs.models import Lane
from aedweb.jobs.queue import enqueue
from aedweb.recordings.models import Show
from aedweb.search import meaning
from detection.core.events import Event, Span
from detection.speech.embeddings import embed, embed_query
from tests.support.episodes import Editor, make_conversation, said
from tests.support.factories import run_jobs

pytestmark = pytest.mark.django_db(transaction=True)

TALK = (
    (2, "S1", "Good evening, and welcome to tonight's programme."),
    (8, "S1", "Le gouvernement défend sa réforme des retraites."),
    (14, "S2", "Les syndicats refusent de repousser l'âge de la retraite."),
    (40, "S2", "My grandmother kept bees, and sold their honey at the market."),
    # So many words that the first block of the index ends with them.
    (362, "S2", "La " * 40 + "la."),
    (380, "S2", "Old people worry about the changes to what the state pays them."),
)


def read_the_words():
    enqueue(embed_library, "Read", Lane.BACKGROUND)
    run_jobs()


@pytest.fixture
def news(logged_in):
    events = [Event(Span(at, at + 5), "speech", 0.95, voice) for at, voice, _ in TALK]
    words = [word for at, _, text in TALK for word in said(at, at + 5, text)]
    events.append(Event(Span(385, 388), "applause", 0.9))
    recording = make_conversation(events, words, duration=390, show=Show.objects.create(name="A"))
    read_the_words()
    return Editor(logged_in, recording)


def ask(client, q, **filters):
    return client.get("/api/search", {"q": q, "match": "meaning", **filters})


def spans(client, q, **filters):
    return [(hit["start"], hit["end"]) for hit in ask(client, q, **filters).json()["items"]]


def test_a_subject_is_found_in_any_language_once_a_stretch_and_within_the_filters(
    news, logged_in, monkeypatch
):
    assert spans(logged_in, "pension reform") == [(8, 19), (380, 385)]
    assert spans(logged_in, "Bienenzucht und Honig") == [(40, 45)]
    assert spans(logged_in, "xqzv plorf") == spans(logged_in, "volcano eruption") == []

    Show.objects.create(name="B")
    news.change("name-speaker", speaker="Speaker 1", name="Ada")
    monkeypatch.setattr(meaning, "SHORTLIST", 1)
    assert spans(logged_in, "pension reform") == [(8, 19)]
    assert spans(logged_in, "pension reform", speaker="Ada") == [(8, 13)]
    assert spans(logged_in, "pension reform", reaction="applause") == [(380, 385)]
    for none in ({"show": "B"}, {"since": "2024-01-01"}, {"starred": True}):
        assert spans(logged_in, "pension reform", **none) == []


def test_a_subject_is_found_where_its_words_are_not_said(news, logged_in):
    cues = (
        b"00:01.000 --> 00:06.000\nTheir ancestors were slaves, bought and sold in chains.",
        b"02:00.000 --> 02:06.000\nSeven astronauts died when Challenger broke up after launch.",
    )
    give_file(news.recording, b"\n\n".join([b"WEBVTT", *cues]))
    run_jobs()
    for subject, span in (("slavery", (1, 6)), ("space shuttle disaster", (120, 126))):
        assert spans(logged_in, subject, match="words") == []
        assert spans(logged_in, subject) == [span]


def test_hits_follow_corrections_new_words_and_deletion(news, logged_in):
    bees = news.recording.sentences.get(start=40)
    news.change("correct-sentence", sentence=bees.pk, text=bees.text.replace("the", "Zagreb's"))
    assert spans(logged_in, "Zagreb's") == [(40, 45)]
    give_file(news.recording, b"WEBVTT\n\n00:01.000 --> 00:04.000\nLava ran down the volcano.\n")
    run_jobs()
    assert (spans(logged_in, "volcano eruption"), spans(logged_in, "pension")) == ([(1, 4)], [])
    delete_recording(news.recording)
    assert spans(logged_in, "volcano eruption") == []


def test_a_request_neither_downloads_nor_builds_the_model(news, logged_in, settings, tmp_path):
    fetched, settings.MODEL_DIR = settings.MODEL_DIR / "hub", tmp_path / "models"
    settings.MODEL_DIR.mkdir()
    for cause in ("downloaded", "converted"):
        answer = ask(logged_in, "honey")
        assert answer.status_code == 503 and f"not been {cause} yet" in answer.json()["error"]
        assert spans(logged_in, "honey", match="words") == [(40, 45)]
        assert not (settings.MODEL_DIR / "embedder").exists()
        (settings.MODEL_DIR / "hub").unlink(missing_ok=True)
        (settings.MODEL_DIR / "hub").symlink_to(fetched)


def test_a_query_gets_the_vector_that_its_sentence_would():
    text = "La  ﬁn des 年金 𐍈 <s>"
    [whole] = embed([text], runtime())
    assert embed_query(text, runtime()) @ whole / np.linalg.norm(whole) > 0.999
