"""Sumi et al.'s experiment: a switching penalty weight against constant ones, on the programmes.

python -m benchmarks.penalty CORPUS
"""

import argparse
from dataclasses import replace
from pathlib import Path

import numpy as np

from detection.annotations import read_annotations
from detection.annotations.mapping import to_events
from detection.audio.decode import AudioStream
from detection.engines import builtin_weights
from detection.engines.bic import BicEngine
from detection.events import LAUGHTER, MUSIC, SPEECH, TOKEN, Span
from detection.metrics.comparison import Comparison
from detection.metrics.counts import Counts
from detection.metrics.evaluation import evaluate
from detection.pipeline import interpret, measure
from detection.training.bic import PUBLISHED_PENALTIES
from detection.weights import Weights

CONSTANTS = (1.0, 1.5, 2.0)
HEADER = (
    "Penalty weight (speech, music, mix)",
    "Change points",
    "Frame accuracy",
    "Laughter R / P / F0.5",
    "Tokens R / P / F0.5",
)


def variants() -> dict[str, Weights]:
    shipped = builtin_weights("bic")
    switching = {
        "shipped": shipped.arrays["penalties"],
        "published": np.array(PUBLISHED_PENALTIES),
        "Equation 3": np.array(shipped.settings["estimated_penalties"]),
    }
    return {
        f"Switching, {name} ({', '.join(f'{x:.2f}' for x in penalties)})": replace(
            shipped, arrays={**shipped.arrays, "penalties": penalties}
        )
        for name, penalties in switching.items()
    } | {f"Constant {x}": replace(shipped, settings={"penalty": x}) for x in CONSTANTS}


def run(weights: Weights, programmes: list[Path]) -> list[str]:
    engine, comparisons, changes = BicEngine(weights), [], 0
    for path in programmes:
        evidence = measure(AudioStream(path), engine)
        truth = to_events(read_annotations(path.with_suffix(".tsv")).rows)
        found = interpret(evidence, weights.rules).events
        labels, whole = (SPEECH, MUSIC, LAUGHTER, TOKEN), [Span(0, evidence.duration)]
        comparisons.append(Comparison(truth, found, labels=labels, spans=whole))
        changes += len(evidence.change_points)
    result = evaluate(comparisons)
    reactions = [describe(result.segment[label]) for label in (LAUGHTER, TOKEN)]
    return [str(changes), percent(result.frames.accuracy), *reactions]


def describe(counts: Counts) -> str:
    return " / ".join(map(percent, (counts.recall, counts.precision, counts.f05)))


def percent(share: float | None) -> str:
    return "–" if share is None else f"{100 * share:.1f}"


def main() -> None:
    parser = argparse.ArgumentParser(description="Repeat Sumi et al.'s penalty-weight experiment.")
    parser.add_argument("corpus", type=Path)
    programmes = sorted(parser.parse_args().corpus.glob("programmes/*.opus"))
    if not programmes:
        parser.error("the corpus has no programmes")
    print(f"{len(programmes)} programmes; per cent; reactions by one-second segments, no words.\n")
    print("|", " | ".join(HEADER), "|\n|" + "---|" * len(HEADER))
    for name, weights in variants().items():
        print("|", " | ".join([name, *run(weights, programmes)]), "|", flush=True)


if __name__ == "__main__":
    main()
