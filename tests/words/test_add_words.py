from dataclasses import replace
from itertools import pairwise

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from aedweb.detectors.models import runtime
from detection.audio.decode import read_spans
from detection.core.errors import ModelError
from detection.core.events import Span, Word, subtract_spans, total_seconds
from detection.core.transcript import NO_WORDS, TranscriptOptions
from detection.interpret.tokens import plain_word
from detection.pipeline import speech_evidence
from detection.speech import transcribers
from detection.speech.pieces import LONGEST_PIECE, Pieces
from detection.speech.sentences import text_of
from detection.speech.words import add_words, whole_words
from detection.whisper.hub import built, fetch
from detection.whisper.transcriber import Whisper, convert
from tests.support.audio import tones, write_wav
from tests.support.evidence import event, evidence_of

ALL = [Span(0, 3600)]


@pytest.fixture
def joined(corpus, tmp_path):
    """The evidence and the file of excerpts, each given as its name, start and end."""

    def join(*excerpts):
        parts = [
            samples
            for name, *edges in excerpts
            for samples in read_spans(corpus / f"{name}.opus", [Span(*edges)])
        ]
        path = write_wav(tmp_path / "talk.wav", np.concatenate(parts))
        return speech_evidence(path, runtime()), path

    return join


def transcribe(recording, spans=ALL, known=NO_WORDS, models=None, **options):
    wanted = TranscriptOptions(**{"quality": "quick"} | options)
    return add_words(known, *recording, spans, models or runtime(), wanted)


def test_the_words_are_the_same_whichever_part_comes_first(joined):
    interview = joined(("recordings/nasa-hwhap-414", 15, 60))
    part = transcribe(interview, [Span(39, 41)])
    assert total_seconds(part.transcribed) <= LONGEST_PIECE
    whole = transcribe(interview, known=part)
    assert whole == transcribe(interview)
    assert (whole.language, whole.models) == ("en", ("openai/whisper-tiny",))
    starts = {plain_word(word.text): word.span.start for word in whole.words}
    assert starts["dodge"] == pytest.approx(8.2, abs=0.3)


def test_speech_that_the_model_skips_is_heard_again(joined, monkeypatch):
    plain = Whisper.transcribe

    def skipping(self, samples, language, **options):
        words = plain(self, samples, language, **options)
        return [x for x in words if len(samples) < 9 * 16_000 or not 3 < x.span.middle < 10]

    monkeypatch.setattr(Whisper, "transcribe", skipping)
    words = transcribe(joined(("broadcasts/reagan", 0, 14))).words
    assert sum(3 < word.span.middle < 10 for word in words) >= 12
    assert all(a.span.middle < b.span.middle for a, b in pairwise(words))


def test_a_second_language_is_transcribed_as_spoken_unless_a_person_sets_one(joined):
    mixed = joined(("broadcasts/japanese", 0, 13), ("broadcasts/reagan", 0, 18))
    said = transcribe(mixed)
    assert sum(not letter.isascii() for letter in text_of(said.words_in(Span(0, 13)))) > 20
    assert "gentlemen" in text_of(said.words)
    assert text_of(transcribe(mixed, language="en").words).isascii()


def test_the_sound_overrules_a_hint(joined):
    spanish = joined(("broadcasts/reportaje-entrevista1", 0, 12))
    assert transcribe(spanish, hint="en").language == "es"


@pytest.fixture
def tune(tmp_path):
    """Its evidence says that someone speaks in the first three seconds."""
    return evidence_of([event(0, 3, "speech")]), write_wav(tmp_path / "tune.wav", tones(10))


def test_the_next_model_stands_in_for_one_that_cannot_be_had(tune, monkeypatch, tmp_path):
    missing = str(tmp_path / "missing")
    monkeypatch.setattr(transcribers, "_ENGLISH", (missing, transcribers.TINY))
    monkeypatch.setitem(transcribers._CHOICES, "quick", (missing, missing))
    said = transcribe(tune, models=replace(runtime(), transcriber=""), language="en")
    assert said.models == (transcribers.TINY,)
    assert f"stood in for {missing}" in said.warnings[0]


def test_time_without_a_voice_needs_no_model(tune, tmp_path):
    nowhere = replace(runtime(), transcriber=str(tmp_path / "missing"))
    assert transcribe(tune, [Span(5, 9)], models=nowhere).transcribed == (Span(5, 9),)
    with pytest.raises(ModelError, match="does not exist"):
        transcribe(tune, models=nowhere)


def test_a_converted_folder_is_used_as_it_is(tune, tmp_path):
    files = ["config.json", "generation_config.json", "tokenizer.json", "model.safetensors"]
    folder = built(fetch("openai/whisper-tiny", files, runtime()), runtime().cache, convert)
    offline = replace(runtime(), transcriber=str(folder), cache=tmp_path / "cache")
    assert transcribe(tune, models=offline, language="en").models == (str(folder),)
    assert not offline.cache.exists()


def test_a_damaged_checkpoint_is_named_and_leaves_nothing_behind(tune, tmp_path):
    (tmp_path / "config.json").write_text('{"encoder_layers": 4}')
    (tmp_path / "tokenizer.json").write_text("{}")
    (tmp_path / "model.safetensors").write_text("not weights")
    broken = replace(runtime(), transcriber=str(tmp_path), cache=tmp_path / "cache")
    with pytest.raises(ModelError, match="no usable model"):
        transcribe(tune, models=broken, language="en")
    assert not any(path.is_dir() for path in broken.cache.iterdir())


def test_an_unknown_language_is_named(tune):
    with pytest.raises(ModelError, match="klingon"):
        transcribe(tune, language="klingon")


@given(st.lists(st.tuples(st.integers(0, 1900), st.integers(1, 900)), max_size=8))
def test_pieces_hold_all_talk_once_and_fit_the_models(rows):
    talk = [event(at / 10, min(at + length, 2000) / 10, "speech") for at, length in rows]
    pieces = Pieces(evidence_of(talk, duration=200)).spans
    assert total_seconds(subtract_spans((x.span for x in talk), pieces)) < 1e-6
    assert all(0 < piece.duration <= LONGEST_PIECE + 0.1 for piece in pieces)
    assert all(one.end <= other.start for one, other in pairwise(pieces))


def test_a_piece_ends_in_a_pause():
    evidence = evidence_of([event(0, 19, "speech"), event(19.6, 40, "speech")])
    assert 19 < Pieces(evidence).spans[0].end < 19.6


@pytest.mark.parametrize(
    ("parts", "language", "words"),
    [
        (" Hel|lo|,| it|'|s| |1|9|6|9|.", "en", [" Hello,", " it's", " 1969."]),
        (" Est|-ce| vrai| ?", "fr", [" Est-ce", " vrai ?"]),
        ("はい|、|そう|です|。", "ja", ["はい、", "そう", "です。"]),
        ("...| So", "en", [" So"]),
    ],
)
def test_parts_and_signs_are_joined_into_words(parts, language, words):
    timed = [Word(Span(at, at + 1), text) for at, text in enumerate(parts.split("|"))]
    assert [word.text for word in whole_words(timed, language)] == words
