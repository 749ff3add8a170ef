import numpy as np

from recipes.operating_points import best_point, precise_point


def ranked(pattern):
    """Truth from the lowest score to the highest; the scores are the positions."""
    return np.array([mark == "x" for mark in pattern]), np.arange(len(pattern))


def test_the_lowest_threshold_that_is_precise_enough():
    point = precise_point(*ranked("x...x.xxxxx"))
    assert (point.threshold, point.precision) == (4, 6 / 7)


def test_precision_is_not_bought_with_nearly_all_recall():
    truth, scores = ranked("........xxx.xxx.xxx.x")
    assert precise_point(truth, scores) == best_point(truth, scores, beta=0.5)
    assert precise_point(truth, scores).threshold == 8
