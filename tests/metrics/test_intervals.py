import numpy as np
import pytest

import detection
from benchmarks.metrics import measure, simulate
from detection.core.events import Event, Span
from detection.evaluation.comparison import Comparison
from detection.evaluation.metrics import best_system, evaluate_one


def barks(count, step=10):
    return [(start, start + 2, "dog") for start in range(0, count * step, step)]


@pytest.fixture(scope="module")
def population():
    return simulate(300, spread=0.0)


@pytest.mark.parametrize("size", [3, 12])
def test_about_95_in_100_intervals_hold_the_true_figure(population, size):
    tally = measure(population, size, trials=60)
    assert all(tally.share(name) > 0.86 for name in tally.held)
    assert 0.92 < np.mean([tally.share(name) for name in tally.held]) < 0.985


def test_cutting_into_blocks_changes_no_count():
    truth, found = (
        [Event(Span(x, x + length), "speech", speaker=str(x % 3)) for x in range(0, 200, step)]
        for length, step in ((6.5, 7), (5.2, 8))
    )
    whole, cut = (evaluate_one(Comparison(truth, found), 0.5, x) for x in ((), (20, 53, 120)))
    assert (cut.segment, cut.collar, cut.overlap) == (whole.segment, whole.collar, whole.overlap)
    assert cut.speakers == pytest.approx(whole.speakers)
    assert all(block.truth for block in cut.segment.blocks["speech"])


def test_it_says_what_it_resampled_and_gives_the_same_interval_again():
    truth, found = barks(30), barks(30)[::2]
    one, again = (detection.evaluate(truth, found).to_dict() for _ in range(2))
    assert one == again
    assert one["bootstrap"]["unit"] == "blocks"
    low, high = one["segment"]["labels"]["dog"]["recall_interval"]
    assert 0.3 < low < 0.5 < high < 0.7
    many = detection.evaluate(*(dict.fromkeys(range(700), side) for side in (truth[:2], found[:1])))
    assert [many.figures[0]["bootstrap"][key] for key in ("unit", "units")] == ["recordings", 700]


def test_a_few_events_prove_little_and_fewer_prove_nothing():
    low, high = detection.evaluate(barks(6, 60), barks(6, 60)).figures[0]["overlap"]["overall"][
        "recall_interval"
    ]
    assert (low < 0.7, high) == (True, 1)
    card = detection.evaluate(barks(2, 100), barks(2, 100))
    assert {row["f1_low"] for row in card.rows} == {None}
    assert "too little" in repr(card)


def test_a_system_is_best_only_if_the_paired_difference_excludes_zero():
    truth = barks(60)
    for worse, best in ((truth[1:], None), (truth, None), (truth[::2], 1)):
        differences = detection.evaluate(truth, worse, truth).comparison["differences"]
        assert best_system(differences, "segment", "dog") == best


@pytest.mark.parametrize("row", [(3, 2, "dog"), (0, float("nan"), "dog"), (0, 1), {"start": 0}])
def test_a_bad_event_is_named(row):
    with pytest.raises(ValueError, match="An event needs"):
        detection.evaluate([row], [])
