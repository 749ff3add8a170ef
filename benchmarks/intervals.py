"""How often the 95% intervals hold the true figure, in simulated samples of recordings.

The simulated detector misses whole events, misplaces edges, adds false alarms and confuses
speakers. The true figures are its pooled ones over thousands of recordings.
"""

import argparse
from collections import defaultdict
from collections.abc import Iterator
from typing import NamedTuple

import numpy as np

from detection.core.coverage import Coverage
from detection.core.events import LAUGHTER, MUSIC, SPEECH, Event, Span
from detection.evaluation.bootstrap import Bootstrap, block_cuts, paired_differences, winner
from detection.evaluation.comparison import Comparison
from detection.evaluation.metrics import Evaluation, evaluate_one, pool

SECONDS = 180
# Each label's mean length and pause in seconds, and the share of its events that is missed.
SOUNDS = {SPEECH: (6, 2, 0.03), MUSIC: (15, 40, 0.1), LAUGHTER: (2, 30, 0.25)}
Pair = tuple[Evaluation, Evaluation]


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
        figures = pool([first for first, _ in sample], 0.5).to_json(SOUNDS)
        bootstraps[0].add_intervals(figures)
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


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--trials", type=int, default=500)
    trials = parser.parse_args().trials
    for name, spread, sizes in (("alike", 0.0, (1, 4)), ("unequal", 0.6, (4, 8, 50))):
        population = simulate(2000, spread)
        for size in sizes:
            tally = measure(population, size, trials)
            shares = ", ".join(f"{x} {tally.share(x):.1%}" for x in tally.held)
            withheld = np.mean([x is None for row in tally.held.values() for x in row])
            print(f"{size:2} {name} recordings: {shares}; too little {withheld:.0%}", flush=True)


if __name__ == "__main__":
    main()
