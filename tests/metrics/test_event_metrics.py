import json
import math
import random
from collections import defaultdict

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy.optimize import linear_sum_assignment

from detection.annotations import read_annotations
from detection.core.coverage import Coverage
from detection.core.errors import DetectionError
from detection.core.events import Event, Span
from detection.evaluation import event_based
from detection.evaluation.comparison import Comparison, Counts, Tally
from detection.evaluation.event_based import (
    LENGTH_SHARE,
    outcomes,
    score_collar,
    score_overlap,
    wrong_time,
)
from detection.evaluation.metrics import TALLIES, evaluate_one, pool
from detection.evaluation.time_based import score_segments

LABELS = ("speech", "music", "dog")


def evaluate(comparisons):
    return pool([evaluate_one(each, 0.5) for each in comparisons], 0.5)


def events(*rows):
    return [Event(Span(start, end), label) for start, end, label in rows]


# In tenths of a second and close together, so that ties, touches and pile-ups are common.
sides = st.lists(
    st.builds(
        lambda start, length, label: Event(Span(start / 10, (start + length) / 10), label),
        st.integers(0, 40),
        st.integers(1, 25),
        st.sampled_from(LABELS),
    ),
    max_size=14,
)


def most_pairs(truth, found):
    (true_on, true_off), (on, off) = (
        np.array([(e.span.start, e.span.end) for e in side]).reshape(-1, 2).T
        for side in (truth, found)
    )
    slack = np.maximum(0.2, 0.5 * (true_off - true_on))[:, None]
    fits = (abs(true_on[:, None] - on) <= 0.2) & (abs(true_off[:, None] - off) <= slack)
    return fits[linear_sum_assignment(fits, maximize=True)].sum()


def sed_eval_comparisons(folder, pairs):
    for names in pairs:
        recordings = defaultdict(lambda: ([], []))
        for side, name in enumerate(names):
            for row in read_annotations(folder / name).rows:
                recordings[row.recording][side].append(Event(row.span, row.label))
        yield from (Comparison(*both) for both in recordings.values())


def test_segment_and_collar_equal_sed_eval(shared, monkeypatch):
    folder = shared / "annotations" / "sed_eval"
    cases = json.loads((folder / "expected.json").read_text())["cases"]
    cases = [case for case in cases if case["params"].get("event_matching_type") != "greedy"]
    assert len(cases) == 11
    for case in cases:
        params = case["params"]
        monkeypatch.setattr(event_based, "ONSET_COLLAR", params.get("t_collar"))
        share = LENGTH_SHARE if params.get("evaluate_offset", True) else math.inf
        monkeypatch.setattr(event_based, "LENGTH_SHARE", share)
        score = score_segments if case["kind"] == "segment" else score_collar
        tally = Tally.pool(map(score, sed_eval_comparisons(folder, case["pairs"])))
        ours, theirs = tally.to_json(case["labels"]), case["computed"]
        rows = [(ours["labels"][label], row) for label, row in theirs["class_wise"].items()]
        for mine, row in [(ours["overall"], theirs["overall"]), *rows]:
            expected = row["f_measure"] | row["error_rate"]
            # sed_eval has no F1 for a wholly missed label.
            expected["f1"] = expected["f_measure"] or 0
            for name in ("precision", "recall", "f1", "error_rate"):
                assert mine[name] == pytest.approx(expected[name]), (case["name"], name)
        average = theirs["class_wise_average"]
        assert ours["average"]["precision"] == pytest.approx(average["f_measure"]["precision"])
        assert ours["average"]["error_rate"] == pytest.approx(average["error_rate"]["error_rate"])


@given(sides, sides)
def test_segments_equal_a_count_second_by_second(truth, found):
    true, detected = (
        {(e.label, s) for e in side for s in range(int(e.span.start), math.ceil(e.span.end))}
        for side in (truth, found)
    )
    tally = score_segments(Comparison(truth, found))
    hits = len(true & detected)
    assert tally.overall == Counts(len(true), len(detected), hits, hits)
    missed, false = ([s for _, s in cells] for cells in (true - detected, detected - true))
    assert tally.substitutions == sum(min(missed.count(s), false.count(s)) for s in set(missed))


@given(sides, sides)
def test_collar_finds_the_largest_matching(truth, found):
    tally = score_collar(Comparison(truth, found))
    for label in LABELS:
        both = ([e for e in side if e.label == label] for side in (truth, found))
        assert tally[label].recalled == tally[label].correct == most_pairs(*both)


@pytest.mark.parametrize("seconds", [2, 10, 40, 400])
def test_collar_finds_the_largest_matching_in_a_crowd(seconds):
    draw = random.Random(seconds).uniform
    truth, found = (
        events(*((start := draw(0, seconds), start + draw(0, 4), "dog") for _ in range(2500)))
        for _ in range(2)
    )
    assert score_collar(Comparison(truth, found))["dog"].recalled == most_pairs(truth, found)


def test_a_pile_is_matched_up_to_the_limit_and_refused_past_it():
    dog = events((1, 2, "dog"))
    assert score_collar(Comparison(dog * 1500, dog * 2000))["dog"].recalled == 1500
    with pytest.raises(DetectionError, match=r"2,500,000,000 pairs .* at most 3,000,000"):
        score_collar(Comparison(dog * 50_000, dog * 50_000))


@given(sides, sides, st.sampled_from([0, 10, 25, 50, 90]))
def test_overlap_equals_a_count_over_all_pairs(truth, found, percent):
    def joined(side, label):
        flags = np.zeros(70, int)
        for e in side:
            flags[round(e.span.start * 10) : round(e.span.end * 10)] |= e.label == label
        edges = np.flatnonzero(np.diff(flags, prepend=0, append=0)).reshape(-1, 2)
        return [set(range(*pair)) for pair in edges]

    def matched(these, those):
        return sum(any(100 * len(a & b) > percent * len(a | b) for b in those) for a in these)

    tally = score_overlap(Comparison(truth, found), percent / 100)
    for label in LABELS:
        true, detected = joined(truth, label), joined(found, label)
        hits = matched(true, detected), matched(detected, true)
        assert tally[label] == Counts(len(true), len(detected), *hits)
    kinds = [kind for *_, kind, _ in outcomes(Comparison(truth, found).lanes(), percent / 100)]
    assert kinds.count("miss") + kinds.count("false_alarm") == tally.overall.errors


@given(sides.filter(bool))
def test_the_truth_itself_scores_perfectly(truth):
    figures = evaluate([Comparison(truth, truth[::-1])]).to_json()
    for name in TALLIES:
        assert (figures[name]["overall"]["f1"], figures[name]["overall"]["error_rate"]) == (1, 0)


@given(sides, sides, sides, sides)
def test_pooling_equals_playing_the_recordings_one_after_another(a, b, c, d):
    def later(side):
        return events(*((e.span.start + 64, e.span.end + 64, e.label) for e in side))

    pooled = evaluate([Comparison(a, b), Comparison(later(c), later(d))])
    joined = evaluate([Comparison(a + later(c), b + later(d))])
    assert (pooled.segment, pooled.overlap) == (joined.segment, joined.overlap)
    assert pooled.collar.labels == joined.collar.labels


def test_a_missed_label_stays_in_the_average_and_an_absent_one_does_not():
    truth, found = events((0, 4, "speech"), (5, 7, "laughter")), events((0, 4, "speech"))
    for name in TALLIES:
        figures = evaluate([Comparison(truth, found)]).to_json(["wind"])[name]
        missed, absent = figures["labels"]["laughter"], figures["labels"]["wind"]
        assert (missed["precision"], missed["recall"], missed["f1"]) == (None, 0, 0)
        assert (absent["precision"], absent["recall"], absent["f1"]) == (None, None, None)
        assert (figures["average"]["f1"], figures["average"]["label_counts"]["f1"]) == (0.5, 2)


def test_only_covered_labels_and_time_are_scored():
    truth = events((0, 20, "speech"))
    found = events((0, 10, "speech"), (3, 4, "laughter"), (30, 40, "speech"))
    result = evaluate([Comparison(truth, found, Coverage.of(["speech"], [Span(2, 10)]))])
    assert result.segment.labels == {"speech": Counts(8, 8, 8, 8)}
    assert result.collar.labels == result.overlap.labels == {"speech": Counts(1, 1, 1, 1)}


def test_f05_weighs_precision_as_in_sumis_equation():
    assert Counts(truth=10, found=5, recalled=4, correct=4).f05 == pytest.approx(0.4 / 0.6)


def test_a_huge_time_costs_nothing():
    comparison = Comparison(events((0, 1e12, "music")), events((0, 5e11, "music")))
    assert evaluate([comparison]).segment["music"].recall == 0.5


def test_a_point_on_a_whole_second_is_in_the_segment_that_it_starts():
    truth = events((4, 5, "dog"), (5, 5, "dog"), (7.5, 7.5, "dog"))
    assert score_segments(Comparison(truth, events((5, 6, "dog"))))["dog"] == Counts(3, 1, 1, 1)


def test_wrong_time_keeps_breaths_and_edges_apart_from_missed_sounds():
    truth = [Span(0, 4), Span(4.5, 9), Span(20, 20.4), Span(25, 25)]
    wrong = wrong_time("speech", truth, [Span(0.2, 12)])
    assert {(x.span, x.kind, x.is_boundary) for x in wrong} == {
        (Span(0, 0.2), "miss", True),
        (Span(4, 4.5), "false_alarm", True),
        (Span(9, 12), "false_alarm", False),
        (Span(20, 20.4), "miss", False),
        (Span(25, 25), "miss", False),
    }
