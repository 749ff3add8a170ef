import csv
from dataclasses import replace

import numpy as np
import pytest

from aedweb.detectors.models import runtime
from detection.audio.decode import read_audio, read_spans
from detection.core.errors import ModelError
from detection.core.events import SPEECH, TOKEN, Span, subtract_spans, total_seconds
from detection.core.evidence import Evidence, Scores, activity
from detection.core.transcript import NO_WORDS
from detection.features.loudness import loudness
from detection.interpret.events import plain_word
from detection.speech.sentences import text_of
from detection.speech.words import add_words
from detection.whisper.conversion import converted
from detection.whisper.hub import fetch
from detection.whisper.transcriber import Transcriber
from tests.audio.media_files import beeps, write_media


def recording(folder, samples, tokens=()):
    frames = len(samples) // 1600
    values = np.column_stack([np.zeros(frames), activity(tokens, 0.1, frames)])
    evidence = Evidence(frames / 10, Scores((SPEECH, TOKEN), 0.1, values), loudness(samples))
    return evidence, write_media(folder / "a.wav", samples[None], 16_000)


def train_clips(corpus, **wanted):
    with (corpus / "clips.csv").open(encoding="utf-8") as file:
        rows = [row for row in csv.DictReader(file) if row["split"] == "train"]
    return [corpus / row["file"] for row in rows if wanted.items() <= row.items()]


def test_only_what_is_asked_is_heard_and_only_once(corpus, tmp_path):
    (samples,) = read_spans(corpus / "recordings/nasa-hwhap-414.opus", [Span(0, 70)])
    evidence, path = recording(tmp_path, samples / 30)
    spans = [Span(20, 24.5), Span(52, 55.6)]
    heard = add_words(NO_WORDS, evidence, path, spans, runtime())
    assert heard.language == "en"
    assert not subtract_spans(spans, heard.transcribed)
    assert total_seconds(heard.transcribed) < total_seconds(spans) + 1
    starts = {plain_word(word.text): word.span.start for word in heard.words}
    assert [starts["dodge"], starts["virginia"]] == pytest.approx([23.2, 55], abs=0.6)
    assert all(
        any(s.start <= w.span.start < w.span.end <= s.end for s in heard.transcribed)
        for w in heard.words
    )

    fractions = []
    more = add_words(
        heard, evidence, path, [*spans, Span(56, 59.5)], runtime(), progress=fractions.append
    )
    assert more.words[: len(heard.words)] == heard.words
    assert "University" in text_of(more.words[len(heard.words) :])
    assert fractions[-1] == 1


def test_an_opening_that_whisper_skips_is_heard_again(corpus, tmp_path, monkeypatch):
    (samples,) = read_spans(corpus / "broadcasts/lehrer-the-hunting-song.opus", [Span(0, 5)])
    hear = Transcriber._transcribe

    def skipping(self, batch, tokenizer, seconds):
        (words,) = hear(self, batch, tokenizer, seconds)
        return [[x for x in words if x.span.end > 2 or len(batch[0]) < 3 * 16_000]]

    monkeypatch.setattr(Transcriber, "_transcribe", skipping)
    evidence, path = recording(tmp_path, samples)
    heard = add_words(NO_WORDS, evidence, path, [Span(0, 5)], runtime(), language="en")
    said = " ".join(plain_word(word.text) for word in heard.words)
    assert said.startswith("almost every day during the hunting season you see")


def test_listed_names_are_spelled_as_listed(corpus, tmp_path):
    (samples,) = read_spans(corpus / "broadcasts/reagan.opus", [Span(48, 66)])
    evidence, path = recording(tmp_path, samples)
    names = ["Dick Scobee", "Christa McAuliffe"]

    def heard(**options):
        spans = [Span(0, 18)]
        return text_of(add_words(NO_WORDS, evidence, path, spans, runtime(), **options).words)

    plain, guided = heard(), heard(names=names)
    assert [(name in plain, name in guided) for name in names] == [(False, True)] * 2


def test_lone_tokens_are_each_heard_at_their_time(corpus, tmp_path):
    samples = np.zeros(20 * 16_000, np.float32)
    spans = [Span(2, 3), Span(9, 10), Span(15, 16)]
    clips = train_clips(corpus, label=TOKEN, dataset="Speech Commands v0.01")
    for span, clip in zip(spans, clips, strict=False):
        sound = read_audio(clip)
        samples[span.start * 16_000 :][: len(sound)] = sound
    evidence, path = recording(tmp_path, samples, spans)
    words = add_words(NO_WORDS, evidence, path, spans, runtime(), language="en").words
    assert [word.span for word in words] == spans
    # The tests' small model takes one of them for "well".
    assert [plain_word(word.text) for word in words].count("wow") >= 2


def test_the_language_is_detected_and_setting_another_starts_afresh(corpus, tmp_path):
    clip = train_clips(corpus, label=SPEECH, dataset="fleurs", language="pt")[0]
    evidence, path = recording(tmp_path, read_audio(clip))
    heard = add_words(NO_WORDS, evidence, path, [Span(0, 8)], runtime())
    assert heard.language == "pt"
    again = add_words(heard, evidence, path, [], runtime(), language="en")
    assert again.language == "en"
    assert not subtract_spans(heard.transcribed, again.transcribed)
    assert again.words != heard.words


@pytest.fixture
def silent(tmp_path):
    return recording(tmp_path, np.zeros(48_000, np.float32))


def test_nothing_to_hear_needs_no_model(silent, tmp_path):
    nowhere = replace(runtime(), transcriber=str(tmp_path / "missing"))
    assert add_words(NO_WORDS, *silent, [Span(5, 9)], nowhere).words == ()
    with pytest.raises(ModelError, match="does not exist"):
        add_words(NO_WORDS, *silent, [Span(0, 3)], nowhere)


def test_a_converted_folder_is_used_as_it_is(silent, tmp_path):
    files = ["config.json", "generation_config.json", "tokenizer.json", "model.safetensors"]
    folder = converted(fetch("openai/whisper-tiny", files, runtime()), runtime().cache)
    offline = replace(runtime(), transcriber=str(folder), cache=tmp_path / "cache")
    heard = add_words(NO_WORDS, *silent, [Span(0, 3)], offline, language="en")
    assert (heard.words, heard.transcribed) == ((), (Span(0, 3),))
    assert not offline.cache.exists()


def test_a_damaged_checkpoint_is_named_and_leaves_nothing_behind(silent, tmp_path):
    (tmp_path / "config.json").write_text('{"encoder_layers": 4}')
    (tmp_path / "tokenizer.json").write_text("{}")
    (tmp_path / "model.safetensors").write_text("not weights")
    broken = replace(runtime(), transcriber=str(tmp_path), cache=tmp_path / "cache")
    with pytest.raises(ModelError, match="no usable Whisper model"):
        add_words(NO_WORDS, *silent, [Span(0, 3)], broken)
    assert not any(path.is_dir() for path in broken.cache.iterdir())


def test_an_unknown_language_is_named(tmp_path):
    evidence, path = recording(tmp_path, beeps([1], 3, 16_000)[0])
    with pytest.raises(ModelError, match="klingon"):
        add_words(NO_WORDS, evidence, path, [Span(0, 3)], runtime(), language="klingon")
