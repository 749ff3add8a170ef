import numpy as np
import pytest

from detection.audio.sidecars import Peaks
from detection.core.events import Span


@pytest.fixture
def peaks(tmp_path):
    samples = np.full(160_000, 0.001, np.float32)
    samples[100_000] = -0.8
    collected = Peaks()
    for block in np.array_split(samples, 77):
        collected.add(block)
    collected.save(tmp_path / "peaks")
    return Peaks.load(tmp_path / "peaks")


@pytest.mark.parametrize("span", [Span(0, 10), Span(6.1, 6.3), Span(-5, 99)])
@pytest.mark.parametrize("points", [3, 100, 5000])
def test_one_click_shows_at_its_time_at_every_zoom(peaks, span, points):
    outline = peaks.outline(span, points)
    assert len(outline.heights) <= points + 1
    assert outline.heights.max() == pytest.approx(0.8, abs=0.01)
    assert outline.heights.min() == pytest.approx(0.001, rel=0.1)
    start = outline.start + outline.heights.argmax() * outline.step
    assert start - 1e-9 <= 6.25 < start + outline.step


def test_time_past_the_end_has_no_heights(peaks):
    assert peaks.duration == 10
    assert len(peaks.outline(Span(20, 30), 100).heights) == 0
