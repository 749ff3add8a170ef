import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from detection.core.events import Span, Word, merge_spans
from detection.speech.words import doubtful, pack, unpack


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
