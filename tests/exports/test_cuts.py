import random

import numpy as np
import pytest

from detection.core.errors import DetectionError
from detection.core.events import Event, Parts, Span, Word, subtract_spans
from detection.interpret.cuts import cut_out, put_back, tightened
from tests.support.audio import write_wav

RATE = 16_000


class Speech:
    """A hum for each word, timed too early. A number is a pause, and "+" joins two words."""

    def __init__(self, folder, script, seed=0):
        self.words, self.sounds, self.events, time = [], [], [], 0.5
        jitter, hums = random.Random(seed), []
        for token in script.split():
            if token[0].isdigit() or token == "+":
                time += -0.12 if token == "+" else float(token)
                continue
            hums.append(sound := Span(time, time + 0.3))
            if token[0] == "<":
                self.events.append(Event(sound, token[1:-1]))
            else:
                early = jitter.uniform(0, 0.1)
                self.words.append(Word(Span(time - early, sound.end - early), f" {token}"))
                self.sounds.append(sound)
            time += 0.42
        samples = np.random.default_rng(seed).normal(0, 0.001, round((time + 0.5) * RATE))
        for hum in hums:
            at = np.arange(round(hum.start * RATE), round(hum.end * RATE))
            samples[at] += 0.3 * np.sin(at / 8)
        self.path = write_wav(folder / "talk.wav", samples)
        self.whole = Parts([Span(0.3, time + 0.1)])

    def stretch(self, first, last):
        return Span(self.words[first].span.start, self.words[last].span.end)

    def without(self, parts, first, last):
        return cut_out(parts, self.stretch(first, last), self.words, self.path)

    def restored(self, parts, first, last):
        return put_back(parts, self.stretch(first, last), self.words, self.path)

    def tightened(self, parts=None, language="en"):
        return tightened(parts or self.whole, self.words, self.events, self.path, language)

    def heard(self, parts):
        """Each word must play whole or not at all, as its caption does."""
        heard = []
        for word, sound in zip(self.words, self.sounds, strict=True):
            plays = any(x.start <= word.span.middle < x.end for x in parts)
            assert sum(x.overlap(sound) for x in parts) == pytest.approx(0.3 * plays, abs=0.001)
            heard += [word.text] * plays
        return "".join(heard).strip()


def rambling(folder, seed):
    choices = ["I", "I", "went", "the", "um", "home.", "So", "there,", "0.3", "1.2", "<laughter>"]
    script = " ".join(random.Random(seed).choices(choices, k=24))
    return Speech(folder, f"We left {script} early today.", seed)


@pytest.mark.parametrize("seed", range(8))
def test_struck_words_go_whole_and_come_back_exactly_in_any_order(tmp_path, seed):
    speech, chance = rambling(tmp_path, seed), random.Random(seed)
    edges = [0, *sorted(chance.sample(range(1, len(speech.words)), 5)), len(speech.words)]
    runs = chance.sample([(edges[at], edges[at + 1] - 1) for at in range(6)], 4)
    parts, struck = speech.whole, set()
    for first, last in runs:
        earlier, parts = parts, speech.without(parts, first, last)
        struck.update(range(first, last + 1))
        kept = (x.text for at, x in enumerate(speech.words) if at not in struck)
        assert speech.heard(parts) == "".join(kept).strip()
        assert speech.without(parts, first, last) == parts
        if earlier.span == parts.span:
            assert speech.restored(parts, first, last) == earlier
    for run in chance.sample(runs, 4):
        parts = speech.restored(parts, *run)
    assert speech.heard(parts) == speech.heard(speech.whole)
    assert len(parts) == 1


@pytest.mark.parametrize("seed", range(8))
def test_tightening_keeps_every_reaction_and_changes_nothing_the_second_time(tmp_path, seed):
    speech = rambling(tmp_path, seed)
    parts = speech.tightened(struck := speech.without(speech.whole, 1, 1))
    assert speech.tightened(parts) == parts
    assert not subtract_spans(parts, struck)
    assert not subtract_spans([x.span for x in speech.events], parts)
    assert speech.heard(parts).count("went") == speech.heard(struck).count("went")


@pytest.mark.parametrize(
    ("said", "left"),
    [
        ("Um, I I I uh went th there", "I went there"),
        ("So I went to the I went to the lib- library", "So I went to the library"),
        ("We, we met the um the man", "we met the man"),
        ("It was very, very very good", None),
        ("He said that that was what he had had", None),
        ("I know, I know, I told you you were on and on and on", None),
        ("No, no, the pre- and post-war TV tvorba", None),
        ("It was + um + fine", "It was um fine"),
    ],
)
def test_slips_go_unless_they_are_meant_or_run_into_a_word(tmp_path, said, left):
    speech = Speech(tmp_path, said)
    assert speech.heard(speech.tightened()) == (left or said)


def test_um_is_a_word_in_portuguese(tmp_path):
    speech = Speech(tmp_path, "Ele tem um carro")
    assert speech.tightened(language="pt") == speech.whole


def test_a_long_pause_is_shortened_but_not_a_joke_s_or_one_in_music(tmp_path):
    speech = Speech(tmp_path, "One 2 two. Three. 2 Punch um 1 line. 2 <laughter> Four 2 five.")
    speech.events.append(Event(Span(speech.sounds[-2].start, 99), "music"))
    (cut,) = subtract_spans(speech.whole, speech.tightened())
    assert speech.sounds[0].end + 0.15 < cut.start < cut.end < speech.sounds[1].start - 0.15
    assert cut.duration == pytest.approx(1.7, abs=0.1)


def test_a_laugh_goes_with_its_sentence_but_not_with_one_word_or_the_next_sentence(tmp_path):
    speech = Speech(tmp_path, "First. A joke, right? 0.3 <laughter> 0.3 Next one. Last.")
    for run, stays in ((1, 3), False), ((3, 3), True), ((4, 5), True):
        lost = subtract_spans([speech.events[0].span], speech.without(speech.whole, *run))
        assert lost == ([] if stays else [speech.events[0].span])


def test_a_clip_keeps_at_least_one_word(tmp_path):
    speech = Speech(tmp_path, "Um, uh.")
    for edit in (speech.tightened, lambda: speech.without(speech.whole, 0, 1)):
        with pytest.raises(DetectionError, match="no words"):
            edit()
    assert tightened(speech.whole, [], [], speech.path, "") == speech.whole
