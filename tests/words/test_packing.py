import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from detection.core.events import Span, Word, merge_spans
from detection.transcript.sentences import sentences
from detection.transcript.words import doubtful, pack, unpack
from detection.whisper.transcriber import before_loop


@given(st.lists(st.tuples(st.floats(0, 500), st.floats(0.2, 100)), max_size=20))
def test_windows_hold_every_span_once_and_fit_whisper(pairs):
    spans = merge_spans(Span(start, start + length) for start, length in pairs)
    windows = pack(spans, np.random.default_rng(0).normal(-30, 9, 6000))
    pieces = [span for window in windows for span in window]
    assert merge_spans(pieces) == spans
    assert sum(piece.duration for piece in pieces) == pytest.approx(sum(s.duration for s in spans))
    assert all(0 < sum(span.duration + 0.4 for span in window) < 30 for window in windows)


def test_long_talk_is_cut_in_a_pause():
    loudness = np.full(500, -20.0)
    loudness[250:253] = -60
    (first,), (second,) = pack([Span(1, 45)], loudness)
    assert first.end == second.start == pytest.approx(25.15)


def test_words_return_to_their_own_spans():
    heard = [Word(Span(0.5, 2.3), " one"), Word(Span(2.1, 3), " two"), Word(Span(9, 9), " three")]
    assert [word.span for word in unpack(heard, [Span(10, 12), Span(100, 103)])] == [
        Span(10.5, 12),
        Span(100, 100.6),
        Span(102.98, 103),
    ]


def test_a_skipped_span_and_its_neighbours_are_heard_again():
    window = [Span(start, start + 2) for start in range(0, 50, 10)]
    words = [Word(span, " word") for span in window]
    assert doubtful(window, words) == []
    assert doubtful(window, words[:3] + words[4:]) == [2, 3, 4]
    assert doubtful([Span(0, 9), *window[1:]], words) == [0, 1]


def test_a_loop_is_cut_but_a_stammer_is_kept():
    assert before_loop([1, 2, *[3, 4] * 20, 3]) == [1, 2, 3, 4]
    assert before_loop([0, *[*range(10, 20)] * 3]) == [0, *range(10, 20)]
    assert before_loop([1, 5, 5, 5, 2]) == [1, 5, 5, 5, 2]


def spoken(*texts, pause_before=None):
    late = [2 * (pause_before is not None and index >= pause_before) for index in range(len(texts))]
    return [Word(Span(i + late[i], i + late[i] + 0.9), text) for i, text in enumerate(texts)]


@pytest.mark.parametrize(
    ("words", "expected"),
    [
        (spoken(" Ask", " Dr.", " Lee.", ' "Why?"', " So"), ["Ask Dr. Lee.", '"Why?"', "So"]),
        (spoken("そう", "です。", "へえ"), ["そうです。", "へえ"]),
        (spoken(" and", " then", " no", pause_before=2), ["and then", "no"]),
        (spoken(*[" a"] * 8, " b,", *[" c"] * 9), ["a " * 8 + "b,", "c " * 8 + "c"]),
        ([], []),
    ],
)
def test_sentences(words, expected):
    assert [sentence.text for sentence in sentences(words)] == expected
