from pathlib import Path

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

import detection
from benchmarks.metrics import made_up, ours
from detection.core.detector import LabelRule, Rules
from detection.core.events import Event, Span
from detection.core.evidence import runs
from detection.core.transcript import NO_WORDS
from detection.evaluation.threshold_free import Curve, DetectionTree, Scenario
from detection.result import Result
from tests.support.factories import evidence_of

# PSDS 1, PSDS 2 and mean average precision by sed_scores_eval 0.0.4, for each seed.
EXPECTED = [
    (0.041032598, 0.660464318, 0.724860075),
    (0.033113846, 0.602870523, 0.706662106),
    (0.004175743, 0.721065986, 0.640569043),
    (0.046749115, 0.591428726, 0.698665178),
]


@pytest.mark.parametrize("seed", range(len(EXPECTED)))
def test_psds_and_average_precision_equal_sed_scores_eval(seed):
    assert ours(made_up(seed)) == pytest.approx(EXPECTED[seed], abs=1e-8)


@given(
    st.lists(st.tuples(st.integers(0, 4), st.booleans()), min_size=1, max_size=30),
    st.sampled_from([0.1, 0.5, 0.7]),
)
def test_one_walk_over_all_thresholds_equals_deciding_at_each(frames, share):
    values, true = map(np.array, zip(*frames, strict=True))
    curve = Curve.of_frames(values, 1.0).within([Span(0, len(values))])
    truth = {"dog": runs(true).ravel().astype(float)}
    judged = DetectionTree(curve).judge("dog", truth, Scenario(share))
    for threshold in range(6):
        relevant, false = np.zeros(len(values), bool), 0
        for start, end in runs(values >= threshold):
            relevant[start:end] = true[start:end].mean() >= share
            false += not relevant[start]
        found = sum(relevant[start:end].mean() >= share for start, end in runs(true))
        assert (judged.found.at(threshold), judged.false.at(threshold)) == (found, false)


def test_events_with_scores_are_ranked_and_those_without_are_not():
    truth = [(0, 2, "dog"), (8, 10, "dog")]
    scored = [(0, 2, "dog", 0.9), (4, 6, "dog", 0.6), (8, 10, "dog", 0.3)]
    free = detection.evaluate(truth, scored).to_dict()["threshold_free"]
    assert free["mean_average_precision"] == pytest.approx((1 + 4 / 6) / 2)
    assert free["psds1"] == pytest.approx(0.5)
    assert detection.evaluate(truth, truth).to_dict()["threshold_free"] is None


@pytest.mark.parametrize("offset", [0, -5])
def test_time_that_a_system_does_not_report_is_never_detected(offset):
    def swept(*events):
        found = [(start, end, "dog", score + offset) for start, end, score in events]
        free = detection.evaluate([(10, 40, "dog"), (60, 90, "dog")], found).figures[0]
        return [free["threshold_free"][x] for x in ("psds1", "psds2", "mean_average_precision")]

    assert swept((1, 1.5, 0.9), (95, 95.5, 0.4)) == [0, 0, 0]
    assert swept((10, 40, 0.9), (95, 95.5, 0.4)) == pytest.approx([0.5, 0.5, 0.5])


def test_a_result_is_ranked_by_its_curves_also_below_its_thresholds():
    evidence = evidence_of([Event(Span(2, 6), "music", 0.9), Event(Span(10, 14), "music", 0.1)], 20)
    rules = Rules({"music": LabelRule()})
    result = Result(Path("a.wav"), evidence, NO_WORDS, rules)
    truth = [(2, 6, "music"), (10, 14, "music")]
    alone = detection.evaluate(truth, result).to_dict()
    assert alone["segment"]["overall"]["recall"] == 0.5
    assert alone["threshold_free"]["mean_average_precision"] == 1
    half = detection.evaluate({"a": truth, "b": truth}, {"a": result}, missing="miss").to_dict()
    assert half["threshold_free"]["mean_average_precision"] == 0.5
