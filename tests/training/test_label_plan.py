"""What is enough to learn from, and what is held out."""

import pytest
from hypothesis import given
from hypothesis import strategies as st

from detection.adaptation import hold_out, plan_labels
from detection.core.coverage import Coverage
from detection.core.errors import TrainingError
from detection.core.events import Event, Span, intersect_spans, subtract_spans, total_seconds
from detection.engines import Example, builtin_weights


def example(seconds, covered=None, **marks):
    events = [Event(Span(*pair), label) for label, pairs in marks.items() for pair in pairs]
    return Example(list, events, Coverage.of(covered or marks, [Span(0, seconds)]))


THRICE = [(5, 8), (25, 28), (45, 48)]


@pytest.mark.parametrize(
    ("engine", "given_example", "cause"),
    [
        ("svm", example(12, speech=[(0, 10)]), "covers 12 s .* at least 30 s"),
        ("svm", example(60, covered=("speech",)), "marks no sound"),
        ("svm", example(60, speech=[(70, 80)]), "marks no sound"),
        ("svm", example(60, silence=[(0, 60)]), "marks no sound"),
        ("svm", example(60, jingle=THRICE[:2]), "“jingle” is marked twice.* at least 3"),
        ("svm", example(60, tick=[(1, 1.1), (5, 5.1), (9, 9.1)]), "0.3 s in all"),
        ("svm", example(60, hum=[(0, 19), (20, 39), (40, 59)]), "10 s .* without it"),
        ("bic", example(60, jingle=THRICE), "“jingle” cannot be learned by the bic engine"),
    ],
)
def test_too_little_says_what_is_missing(engine, given_example, cause):
    with pytest.raises(TrainingError, match=cause):
        plan_labels(builtin_weights(engine), [given_example])


def test_a_scarce_label_is_left_out_with_a_note():
    given_example = example(60, speech=[(0, 50)], jingle=THRICE, bell=[(1, 3)])
    plan = plan_labels(builtin_weights("svm"), [given_example])
    assert plan.labels == ["jingle", "speech"]
    assert plan.examples[0].coverage.labels == ["speech", "jingle"]
    assert ["“bell” is marked once" in note for note in plan.notes] == [True]


def test_examples_add_up_over_recordings():
    examples = [example(20, jingle=[(5, 8)])] * 3
    assert plan_labels(builtin_weights("svm"), examples).labels == ["jingle"]


def test_the_last_quarter_is_held_out_unless_another_tests_more():
    assert hold_out([example(100, speech=[(0, 100)])], []).unseen[0].coverage.spans == [
        Span(75, 100)
    ]
    early = example(100, speech=[(0, 100)], jingle=[(5, 8), (15, 18), (30, 33)])
    assert hold_out([early], ["jingle"]).unseen[0].coverage.spans == [Span(25, 50)]


def test_no_example_of_a_new_label_is_cut_in_two():
    split = hold_out([example(100, jingle=[(10, 13), (74, 77), (90, 93)])], ["jingle"])
    assert split.seen[0].marked_spans("jingle") == [Span(10, 13), Span(74, 77)]
    assert split.unseen[0].marked_spans("jingle") == [Span(90, 93)]


@given(st.lists(st.tuples(st.integers(0, 500), st.integers(30, 200)), min_size=1, max_size=5))
def test_seen_and_unseen_time_are_apart_and_within_the_truth(pairs):
    spans = [Span(start, start + length) for start, length in pairs]
    split = hold_out([Example(list, [], Coverage.of(["speech"], spans))], [])
    [seen], [unseen] = split.seen, split.unseen
    assert not intersect_spans(seen.coverage.spans, unseen.coverage.spans)
    assert not subtract_spans([*seen.coverage.spans, *unseen.coverage.spans], spans)
    assert total_seconds(unseen.coverage.spans) == pytest.approx(total_seconds(spans) / 4, abs=2)
