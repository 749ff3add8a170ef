from itertools import pairwise

import numpy as np
from hypothesis import given
from hypothesis import strategies as st

from detection.core.events import Span, intersect_spans, merge_spans, subtract_spans
from detection.core.evidence import moving_average, runs
from detection.core.streams import map_in_order, read_ahead, windows_in_context

spans = st.lists(
    st.builds(
        lambda start, length: Span(start, start + length), st.integers(0, 40), st.integers(1, 9)
    )
)


def seconds(some):
    return {second for span in some for second in range(int(span.start), int(span.end))}


@given(spans)
def test_merged_spans_cover_the_same_time_without_touching(these):
    merged = merge_spans(these)
    assert seconds(merged) == seconds(these)
    assert all(a.end < b.start for a, b in pairwise(merged))


@given(spans, spans)
def test_span_arithmetic_is_set_arithmetic(these, those):
    assert seconds(intersect_spans(these, those)) == seconds(these) & seconds(those)
    assert seconds(subtract_spans(these, those)) == seconds(these) - seconds(those)


@given(st.lists(st.booleans()))
def test_runs_hold_exactly_the_true_flags(flags):
    found = runs(np.array(flags, bool))
    assert seconds(Span(*run) for run in found) == {i for i, flag in enumerate(flags) if flag}


def test_moving_average_shrinks_at_the_ends():
    assert moving_average(np.array([3.0, 0, 0, 6]), 3).tolist() == [1.5, 1, 2, 3]


@given(st.lists(st.integers(0, 30)), st.integers(1, 12), st.integers(0, 15))
def test_windows_cover_a_stream_once_with_all_the_context_there_is(sizes, size, context):
    stream = np.arange(sum(sizes))
    found = list(windows_in_context(np.split(stream, np.cumsum(sizes)), size, context))
    assert [x for window, inner in found for x in window[inner]] == list(stream)
    for window, inner in found:
        assert inner.start >= min(context, window[inner][0])
        assert len(window) - inner.stop >= min(context, len(stream) - 1 - window[inner][-1])


def test_threads_keep_the_order_and_read_only_a_little_ahead():
    source = iter(range(1000))
    doubled = map_in_order(lambda x: 2 * x, source, threads=3)
    assert [next(doubled) for _ in range(10)] == list(range(0, 20, 2))
    assert next(source) < 20


def test_spare_items_are_read_ahead_and_no_more():
    plain, further = iter(range(1000)), iter(range(1000))
    assert next(map_in_order(str, plain, threads=3)) == "0"
    assert next(map_in_order(str, further, threads=3, spare=8)) == "0"
    assert next(further) == next(plain) + 8


def test_an_abandoned_stream_is_closed():
    closed = []

    def blocks():
        try:
            while True:
                yield np.zeros(1)
        finally:
            closed.append(True)

    stream = read_ahead(blocks())
    next(stream)
    stream.close()
    assert closed
