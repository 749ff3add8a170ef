"""Score curves and features, thinned to the width of a plot."""

from typing import Any

import numpy as np

from detection.core.events import Span
from detection.core.evidence import Scores, frames_of

# A single click in the audio must not flatten the rest of a feature's curve.
FEATURE_PERCENTILES = (1, 99)


def scaled(features: Scores) -> Scores:
    """Each feature stretched over 0 to 1, as scores are."""
    values = np.nan_to_num(features.values.astype(np.float32))
    low, high = np.percentile(values, FEATURE_PERCENTILES, axis=0)
    values = (values - low) / np.where(high > low, high - low, 1)
    return Scores(features.labels, features.hop, values.clip(0, 1))


def thinned(curves: Scores, span: Span, points: int, *, peaks: bool) -> dict[str, Any]:
    """A point is the mean of its frames or, so that short events stay visible, their peak."""
    frames = frames_of(span, curves.hop)
    values = curves.values[frames].astype(np.float64)
    stride = max(1, -(-len(values) // points))
    firsts = np.arange(0, len(values), stride)
    if peaks:
        values = np.maximum.reduceat(values, firsts)
    else:
        values = np.add.reduceat(values, firsts) / np.diff(firsts, append=len(values))[:, None]
    return {
        "start": frames.start * curves.hop,
        "step": stride * curves.hop,
        "curves": dict(zip(curves.labels, values.round(3).T.tolist(), strict=True)),
    }
