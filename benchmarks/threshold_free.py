"""Compares PSDS and average precision with sed_scores_eval's, on seeded made-up scores.

In an environment of its own, `pip install sed_scores_eval==0.0.4 "pandas<3" "setuptools<81"`: that
package writes to pandas' arrays, and imports pkg_resources. The tests keep the values printed here.
"""

import numpy as np

from detection.core.coverage import Coverage
from detection.core.events import Event, Span
from detection.core.evidence import activity, moving_average
from detection.evaluation.comparison import Comparison
from detection.evaluation.curves import Curve
from detection.evaluation.threshold_free import Ranking, rank

LABELS = ("cat", "dog", "owl")
SECONDS, HOP = 150.5, 0.25
SEEDS = range(4)
Recording = tuple[list[Event], dict[str, Curve]]


def made_up(seed: int) -> list[Recording]:
    """Noisy scores that also answer to the next label. Odd seeds round them, which makes ties."""
    random, frames = np.random.default_rng(seed), round(SECONDS / HOP)
    recordings = []
    for _ in range(3):
        spans = {label: _spans(random) for label in LABELS}
        active = np.array([activity(spans[label], HOP, frames) for label in LABELS])
        noisy = active + 0.7 * np.roll(active, 1, axis=0) + random.normal(0, 0.9, active.shape)
        scores = (1 / (1 + np.exp(1 - 2 * moving_average(noisy.T, 7).astype(float)))).T
        scores = scores.round(2 if seed % 2 else 6)
        events = [Event(span, label) for label in LABELS for span in spans[label]]
        curves = {x: Curve.of_frames(row, HOP) for x, row in zip(LABELS, scores, strict=True)}
        recordings.append((events, curves))
    return recordings


def _spans(random: np.random.Generator) -> list[Span]:
    """One in each 30 seconds, so that they never touch."""
    starts = np.arange(0, 1500, 300) + random.integers(0, 220, 5)
    ends = starts + random.integers(3, 70, 5)
    return list(map(Span, (starts / 10).tolist(), (ends / 10).tolist()))


def ours(recordings: list[Recording]) -> list[float]:
    coverage = Coverage.of(LABELS, [Span(0, SECONDS)])
    ranked = (rank(Comparison(truth, [], coverage), curves) for truth, curves in recordings)
    figures = Ranking(ranked).to_json() or {}
    return [figures[name] for name in ("psds1", "psds2", "mean_average_precision")]


def theirs(recordings: list[Recording]) -> list[float]:
    from sed_scores_eval import intersection_based, segment_based
    from sed_scores_eval.base_modules.scores import create_score_dataframe

    scores, truth = {}, {}
    for name, (events, curves) in zip("abc", recordings, strict=True):
        values = np.column_stack([curves[label].values for label in LABELS])
        scores[name] = create_score_dataframe(values, curves[LABELS[0]].edges, list(LABELS))
        truth[name] = [(event.span.start, event.span.end, event.label) for event in events]
    given = scores, truth, dict.fromkeys(scores, SECONDS)
    first = {"dtc_threshold": 0.7, "gtc_threshold": 0.7}
    second = {"dtc_threshold": 0.1, "gtc_threshold": 0.1, "cttc_threshold": 0.3, "alpha_ct": 0.5}
    psds = [intersection_based.psds(*given, alpha_st=1, **x)[0] for x in (first, second)]
    return [*psds, segment_based.average_precision(*given, segment_length=1)[0]["mean"]]


def main() -> None:
    print("seed: PSDS 1, PSDS 2 and mean average precision by sed_scores_eval; largest difference")
    for seed in SEEDS:
        expected, found = theirs(recordings := made_up(seed)), ours(recordings)
        gap = np.abs(np.subtract(expected, found)).max()
        print(f"{seed}: {', '.join(f'{value:.9f}' for value in expected)}; {gap:.0e}")


if __name__ == "__main__":
    main()
