"""What static/js/reports/charts.js draws with Plotly."""

from typing import Any

from aedweb.common.formatting import label_name
from aedweb.reports.snapshot import Snapshot

Json = dict[str, Any]
MOST_LABELS_DRAWN = 30
_KEYS = [f"{ratio}{part}" for ratio in ("recall", "precision", "f1") for part in ("", "_interval")]


def chart_data(snapshot: Snapshot) -> Json:
    """For each label, every detector's figures by segments and its curve, where it has them."""
    curves = [{x["label"]: x["points"] for x in each["curves"]} for each in snapshot.detectors]
    return {
        "systems": snapshot.names,
        "labels": [
            {
                "label": label,
                "name": label_name(label),
                "figures": [row and {x: row.get(x) for x in _KEYS} for row in snapshot.rows(label)],
                "curves": [each.get(label) for each in curves],
            }
            for label in snapshot.labels[:MOST_LABELS_DRAWN]
        ],
    }
