"""Whether the metrics are right: their intervals' coverage, and agreement with another scorer."""

import sys
from argparse import Namespace
from collections import defaultdict
from collections.abc import Iterator
from importlib.util import find_spec
from typing import NamedTuple

import numpy as np

from benchmarks import harness
from detection.core.coverage import Coverage
from detection.core.events import LAUGHTER, MUSIC, SPEECH, Event, Span
from detection.core.evidence import activity, moving_average
from detection.evaluation.comparison import Comparison
from detection.evaluation.metrics import (
    Bootstrap,
    Evaluation,
    block_cuts,
    evaluate_one,
    paired_differences,
    pool,
    winner,
    with_intervals,
)
from detection.evaluation.threshold_free import Curve, Ranking, rank

SECONDS = 180
# Each label's mean length and pause in seconds, and the share of its events that is missed.
SOUNDS = {SPEECH: (6, 2, 0.03), MUSIC: (15, 40, 0.1), LAUGHTER: (2, 30, 0.25)}
Pair = tuple[Evaluation, Evaluation]
CURVE_LABELS = ("cat", "dog", "owl")
CURVE_SECONDS, HOP = 150.5, 0.25
SEEDS = range(4)
# It writes to pandas' arrays, and imports pkg_resources.
PEER = 'sed_scores_eval==0.0.4 "pandas<3" "setuptools<81"'
Recording = tuple[list[Event], dict[str, Curve]]


class Trials(NamedTuple):
    """By name of figure, whether each interval held; `None` where there was too little to tell."""

    held: dict[str, list[bool | None]]

    def share(self, name: str) -> float:
        return float(np.mean([x for x in self.held[name] if x is not None]))


def simulate(count: int, spread: float, seed: int = 0) -> list[Pair]:
    """Recordings scored for two equally good systems. `spread` makes some harder than others."""
    random = np.random.default_rng(seed)
    coverage = Coverage.of(SOUNDS, [Span(0, SECONDS)])
    cuts = block_cuts(coverage.spans)
    pairs = []
    for _ in range(count):
        truth, hardness = list(_events(random, 1.0)), random.lognormal(0, spread)
        first, second = (
            Comparison(truth, _detect(truth, hardness, random), coverage) for _ in "ab"
        )
        pairs.append((evaluate_one(first, 0.5, cuts), evaluate_one(second, 0.5, cuts)))
    return pairs


def _events(random: np.random.Generator, kept: float) -> Iterator[Event]:
    for label, (length, pause, _) in SOUNDS.items():
        time = random.exponential(pause)
        while time < SECONDS:
            end = time + random.gamma(2, length / 2)
            if random.random() < kept:
                yield Event(Span(time, end), label, speaker=str(random.integers(3)))
            time = end + random.exponential(pause)


def _detect(truth: list[Event], hardness: float, random: np.random.Generator) -> list[Event]:
    found = list(_events(random, 0.08 * hardness))
    for event in truth:
        if random.random() > SOUNDS[event.label][2] * hardness:
            start, end = sorted(np.abs(random.normal([event.span.start, event.span.end], 0.2)))
            speaker = event.speaker if random.random() > 0.1 * hardness else str(random.integers(3))
            found.append(Event(Span(float(start), float(end)), event.label, speaker=speaker))
    return found


def measure(population: list[Pair], size: int, trials: int) -> Trials:
    true = pool([first for first, _ in population], 0.5).to_json()
    random = np.random.default_rng(size)
    held: dict[str, list[bool | None]] = defaultdict(list)
    for _ in range(trials):
        sample = [population[i] for i in random.integers(len(population), size=size)]
        bootstraps = [Bootstrap([pair[side] for pair in sample], side) for side in (0, 1)]
        figures = with_intervals([first for first, _ in sample], list(SOUNDS), 0.5)
        for metric in ("segment", "overlap", "collar"):
            for label in SOUNDS:
                row, right = figures[metric]["labels"][label], true[metric]["labels"][label]
                held[label] += [_holds(row, right, x) for x in ("precision", "recall", "f1")]
            held["pooled F1"].append(
                _holds(figures[metric]["overall"], true[metric]["overall"], "f1")
            )
        held["DER"].append(_holds(figures["diarization"], true["diarization"], "error_rate"))
        for row in paired_differences(bootstraps, [set(SOUNDS)] * 2):
            held["difference"].append(row["difference_interval"] and winner(row) is None)
    return Trials(held)


def _holds(row: dict, true: dict, name: str) -> bool | None:
    ends = row[f"{name}_interval"]
    return ends and ends[0] <= true[name] <= ends[1]


def intervals(options: Namespace) -> None:
    """How often the 95% intervals hold the true figure, in simulated samples of recordings.

    The simulated detector misses whole events, misplaces edges, adds false alarms and confuses
    speakers. The true figures are its pooled ones over thousands of recordings.
    """
    for name, spread, sizes in (("alike", 0.0, (1, 4)), ("unequal", 0.6, (4, 8, 50))):
        population = simulate(2000, spread)
        for size in sizes:
            tally = measure(population, size, options.trials)
            shares = ", ".join(f"{x} {tally.share(x):.1%}" for x in tally.held)
            withheld = np.mean([x is None for row in tally.held.values() for x in row])
            print(f"{size:2} {name} recordings: {shares}; too little {withheld:.0%}", flush=True)


def made_up(seed: int) -> list[Recording]:
    """Noisy scores that also answer to the next label. Odd seeds round them, which makes ties."""
    random, frames = np.random.default_rng(seed), round(CURVE_SECONDS / HOP)
    recordings = []
    for _ in range(3):
        spans = {label: _spans(random) for label in CURVE_LABELS}
        active = np.array([activity(spans[label], HOP, frames) for label in CURVE_LABELS])
        noisy = active + 0.7 * np.roll(active, 1, axis=0) + random.normal(0, 0.9, active.shape)
        scores = (1 / (1 + np.exp(1 - 2 * moving_average(noisy.T, 7).astype(float)))).T
        scores = scores.round(2 if seed % 2 else 6)
        events = [Event(span, label) for label in CURVE_LABELS for span in spans[label]]
        curves = {x: Curve.of_frames(row, HOP) for x, row in zip(CURVE_LABELS, scores, strict=True)}
        recordings.append((events, curves))
    return recordings


def _spans(random: np.random.Generator) -> list[Span]:
    """One in each 30 seconds, so that they never touch."""
    starts = np.arange(0, 1500, 300) + random.integers(0, 220, 5)
    ends = starts + random.integers(3, 70, 5)
    return list(map(Span, (starts / 10).tolist(), (ends / 10).tolist()))


def ours(recordings: list[Recording]) -> list[float]:
    coverage = Coverage.of(CURVE_LABELS, [Span(0, CURVE_SECONDS)])
    ranked = (rank(Comparison(truth, [], coverage), curves) for truth, curves in recordings)
    figures = Ranking(ranked).to_json() or {}
    return [figures[name] for name in ("psds1", "psds2", "mean_average_precision")]


def theirs(recordings: list[Recording]) -> list[float]:
    from sed_scores_eval import intersection_based, segment_based
    from sed_scores_eval.base_modules.scores import create_score_dataframe

    scores, truth = {}, {}
    for name, (events, curves) in zip("abc", recordings, strict=True):
        values = np.column_stack([curves[label].values for label in CURVE_LABELS])
        scores[name] = create_score_dataframe(
            values, curves[CURVE_LABELS[0]].edges, list(CURVE_LABELS)
        )
        truth[name] = [(event.span.start, event.span.end, event.label) for event in events]
    given = scores, truth, dict.fromkeys(scores, CURVE_SECONDS)
    first = {"dtc_threshold": 0.7, "gtc_threshold": 0.7}
    second = {"dtc_threshold": 0.1, "gtc_threshold": 0.1, "cttc_threshold": 0.3, "alpha_ct": 0.5}
    psds = [intersection_based.psds(*given, alpha_st=1, **x)[0] for x in (first, second)]
    return [*psds, segment_based.average_precision(*given, segment_length=1)[0]["mean"]]


def threshold_free(options: Namespace) -> None:
    """Compares PSDS and average precision with sed_scores_eval's, on seeded made-up scores.

    The tests keep the values printed here.
    """
    if not find_spec("sed_scores_eval"):
        sys.exit(f"threshold-free needs an environment of its own, with: pip install {PEER}")
    print("seed: PSDS 1, PSDS 2 and mean average precision by sed_scores_eval; largest difference")
    for seed in SEEDS:
        expected, found = theirs(recordings := made_up(seed)), ours(recordings)
        gap = np.abs(np.subtract(expected, found)).max()
        print(f"{seed}: {', '.join(f'{value:.9f}' for value in expected)}; {gap:.0e}")


def main() -> None:
    parser = harness.parser(__doc__)
    parser.add_argument("--trials", type=int, default=500, help="for intervals")
    harness.run_cases(parser, {"intervals": intervals, "threshold-free": threshold_free})


if __name__ == "__main__":
    main()
