import pytest

from aedweb.common.formatting import clock, timespan


@pytest.mark.parametrize(
    ("seconds", "decimals", "text"),
    [(0, 0, "0:00"), (59.99, 0, "0:59"), (3725, 0, "1:02:05"), (1.15, 2, "0:01.15")],
)
def test_clock(seconds, decimals, text):
    assert clock(seconds, decimals) == text


@pytest.mark.parametrize(
    ("seconds", "text"),
    [(0.24, "0.2 s"), (59.7, "1 min"), (200, "3 min 20 s"), (3599.8, "1 h"), (3900, "1 h 5 min")],
)
def test_timespan(seconds, text):
    assert timespan(seconds) == text
