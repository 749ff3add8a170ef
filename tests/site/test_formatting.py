import re

import pytest
from hypothesis import given
from hypothesis import strategies as st

from aedweb.common.formatting import position, timespan
from detection.annotations.times import parse_time
from detection.core.events import clock


@pytest.mark.parametrize(
    ("seconds", "decimals", "text"),
    [
        (0, 0, "0:00"),
        (59.99, 0, "0:59"),
        (3725, 0, "1:02:05"),
        (1.15, 2, "0:01.15"),
        (3599.9996, 3, "1:00:00.000"),
        (None, 0, "–"),
    ],
)
def test_position(seconds, decimals, text):
    assert position(seconds, decimals) == text


@given(seconds=st.floats(0, 99 * 3600), decimals=st.integers(0, 3))
def test_a_clock_reads_back_as_the_last_step_before_its_time(seconds, decimals):
    text = clock(seconds, decimals)
    fraction = rf"\.\d{{{decimals}}}" if decimals else ""
    assert re.fullmatch(rf"([1-9]\d*:[0-5]\d|[1-5]?\d):[0-5]\d{fraction}", text)
    missed = round(seconds * 1000) - round(parse_time(text) * 1000)
    assert 0 <= missed < 10 ** (3 - decimals)


@pytest.mark.parametrize(
    ("seconds", "text"),
    [(0.24, "0.2 s"), (59.7, "1 min"), (200, "3 min 20 s"), (3599.8, "1 h"), (3900, "1 h 5 min")],
)
def test_timespan(seconds, text):
    assert timespan(seconds) == text
