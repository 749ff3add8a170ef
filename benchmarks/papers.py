"""The engines beside the two papers that they follow, on the corpus's programmes."""

from argparse import Namespace
from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path

import numpy as np

from benchmarks import harness
from detection.annotations import read_annotations
from detection.annotations.mapping import to_events
from detection.audio.decode import AudioStream
from detection.core.coverage import Coverage
from detection.core.detector import Weights
from detection.core.events import APPLAUSE, LABELS, LAUGHTER, MUSIC, SILENCE, SPEECH, TOKEN, Span
from detection.core.runtime import Runtime
from detection.engines import ENGINES, builtin_weights, load_engine
from detection.evaluation.comparison import Comparison, Counts
from detection.evaluation.event_based import DEFAULT_OVERLAP
from detection.evaluation.metrics import Evaluation, evaluate_one, pool
from detection.pipeline import interpret, measure
from recipes.bic import PUBLISHED_PENALTIES

PETRIDIS_LABELS = (SPEECH, "wind", "engine", "water", MUSIC, APPLAUSE)
SUMI_COLUMNS = ("Frame accuracy", "Laughter R / P / F0.5", "Tokens R / P / F0.5")
CONSTANT_PENALTIES = (1.0, 1.5, 2.0)


def score(weights: Weights, programmes: Sequence[Path]) -> tuple[Evaluation, int]:
    """The pooled figures without words, and the number of change points."""
    engine, parts, changes = load_engine(weights, Runtime()), [], 0
    for path in programmes:
        evidence = measure(AudioStream(path), engine)
        truth = to_events(read_annotations(path.with_suffix(".tsv")).rows)
        found = [e for e in interpret(evidence, weights.rules).events if e.label != SILENCE]
        labels = {*LABELS, *(event.label for event in truth)}
        whole = Coverage.of(labels, [Span(0, evidence.duration)])
        parts.append(evaluate_one(Comparison(truth, found, whole), DEFAULT_OVERLAP))
        changes += len(evidence.change_points)
    return pool(parts, DEFAULT_OVERLAP), changes


def sumi_cells(result: Evaluation, labels: Sequence[str]) -> list[str]:
    def reaction(counts: Counts) -> str:
        return _percents(counts.recall, counts.precision, counts.f05)

    reactions = [reaction(result.segment[x]) if x in labels else "–" for x in (LAUGHTER, TOKEN)]
    return [_percents(result.frames.accuracy), *reactions]


def _petridis_cells(result: Evaluation, labels: Sequence[str]) -> list[str]:
    counts = {label: result.overlap[label] for label in PETRIDIS_LABELS}
    return [_percents(n.recall, n.precision) if x in labels else "–" for x, n in counts.items()]


def _percents(*shares: float | None) -> str:
    return " / ".join("–" if share is None else f"{100 * share:.1f}" for share in shares)


def tables(options: Namespace) -> None:
    """The three engines by the measures of the papers' tables."""
    programmes = harness.programmes(options.corpus)
    petridis, sumi = [], []
    for name in ENGINES:
        weights = builtin_weights(name)
        result, _ = score(weights, programmes)
        petridis.append([f"`{name}`", *_petridis_cells(result, weights.labels)])
        sumi.append([f"`{name}`", *sumi_cells(result, weights.labels)])
    labels = [f"{x.capitalize()} ({result.overlap[x].truth})" for x in PETRIDIS_LABELS]
    harness.print_table([["Event R / P", *labels], *petridis])
    harness.print_table([["", *SUMI_COLUMNS], *sumi])


def penalty_variants() -> dict[str, Weights]:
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
    } | {f"Constant {x}": replace(shipped, settings={"penalty": x}) for x in CONSTANT_PENALTIES}


def penalty(options: Namespace) -> None:
    """Sumi et al.'s experiment: a switching penalty weight against constant ones."""
    programmes = harness.programmes(options.corpus)
    rows = [["Penalty weight (speech, music, mix)", "Change points", *SUMI_COLUMNS]]
    for name, weights in penalty_variants().items():
        result, changes = score(weights, programmes)
        rows.append([name, str(changes), *sumi_cells(result, weights.labels)])
    harness.print_table(rows)


def main() -> None:
    parser = harness.parser(__doc__)
    harness.run_cases(parser, {"tables": tables, "penalty": penalty})


if __name__ == "__main__":
    main()
