import json

from hypothesis import given
from hypothesis import strategies as st

from detection.core.coverage import Coverage
from detection.core.events import Event, Span
from detection.evaluation.comparison import Comparison
from detection.evaluation.time_based import score_frames, score_segments

spans = st.builds(lambda a, b: Span(a, a + b), st.integers(0, 30), st.integers(0, 10))
coverages = st.dictionaries(st.sampled_from("abc"), st.lists(spans, max_size=4)).map(Coverage)
TWO = Coverage.of(["speech", "music"], [Span(0, 10)]) | Coverage.of(["laughter"], [Span(20, 30)])


def cells(coverage):
    return {
        (x, t) for x, lane in coverage.lanes.items() for s in lane for t in range(s.start, s.end)
    }


@given(coverages, coverages)
def test_coverage_behaves_as_a_set_of_labels_and_seconds(these, those):
    assert cells(these | those) == cells(these) | cells(those)
    assert cells(these - those) == cells(these) - cells(those)
    assert cells(these.cut(20)) == {(label, t) for label, t in cells(these) if t < 20}
    assert Coverage.from_json(these.to_json()) == these


def test_an_open_end_survives_json():
    stored = json.dumps(Coverage.of(["music"]).to_json(), allow_nan=False)
    assert Coverage.from_json(json.loads(stored)).cut(7).spans == [Span(0, 7)]


def test_each_label_is_scored_only_in_its_own_stretches():
    truth = [Event(Span(0, 10), "speech"), Event(Span(22, 24), "laughter")]
    found = [Event(Span(0, 30), "speech"), Event(Span(2, 4), "laughter"), truth[1]]
    comparison = Comparison(truth, found, TWO)
    tally = score_segments(comparison)
    assert (tally["speech"].f1, tally["laughter"].f1) == (1, 1)
    assert score_frames(comparison)[:2] == (10, 10)
