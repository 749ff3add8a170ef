"""Which sounds were taken for which, in seconds.

Several labels can hold at once, so a confusion is time in which one label is missed while
another is falsely detected. A miss is shared evenly among the false labels beside it; each row
therefore adds up to its label's true time.
"""

from collections import defaultdict

from detection.evaluation.comparison import Comparison
from detection.evaluation.stretches import seconds_by_state

NOTHING = ""


def confusion(comparison: Comparison) -> dict[tuple[str, str], float]:
    """Seconds by true and detected label; `NOTHING` stands opposite plain misses and alarms."""
    cells: dict[tuple[str, str], float] = defaultdict(float)
    states = seconds_by_state(comparison.truth.merged, comparison.found.merged, comparison.spans)
    for true, found, seconds in states:
        for label in true & found:
            cells[label, label] += seconds
        if true != found:
            false = found - true or {NOTHING}
            for missed in true - found or {NOTHING}:
                for label in false:
                    cells[missed, label] += seconds / len(false) if missed else seconds
    return dict(cells)
