"""The three engines by the measures of the two papers' tables, on the corpus's programmes."""

from collections.abc import Sequence
from pathlib import Path

from aedweb.detectors.models import runtime
from benchmarks import running
from detection.annotations import read_annotations
from detection.annotations.mapping import to_events
from detection.audio.decode import AudioStream
from detection.core.events import APPLAUSE, LAUGHTER, MUSIC, SILENCE, SPEECH, TOKEN, Span
from detection.core.weights import Weights
from detection.engines import ENGINES, builtin_weights, load_engine
from detection.evaluation.comparison import Comparison, Counts
from detection.evaluation.metrics import Evaluation, evaluate
from detection.pipeline import interpret, measure

PETRIDIS_LABELS = (SPEECH, "wind", "engine", "water", MUSIC, APPLAUSE)
SUMI_COLUMNS = ("Frame accuracy", "Laughter R / P / F0.5", "Tokens R / P / F0.5")


def score(weights: Weights, programmes: Sequence[Path]) -> tuple[Evaluation, int]:
    """The pooled figures without words, and the number of change points."""
    engine, comparisons, changes = load_engine(weights, runtime()), [], 0
    for path in programmes:
        evidence = measure(AudioStream(path), engine)
        truth = to_events(read_annotations(path.with_suffix(".tsv")).rows)
        found = [e for e in interpret(evidence, weights.rules).events if e.label != SILENCE]
        comparisons.append(Comparison(truth, found, spans=[Span(0, evidence.duration)]))
        changes += len(evidence.change_points)
    return evaluate(comparisons), changes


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


def main() -> None:
    programmes = running.programmes(running.parser(__doc__).parse_args().corpus)
    petridis, sumi = [], []
    for name in ENGINES:
        weights = builtin_weights(name)
        result, _ = score(weights, programmes)
        petridis.append([f"`{name}`", *_petridis_cells(result, weights.labels)])
        sumi.append([f"`{name}`", *sumi_cells(result, weights.labels)])
    labels = [f"{x.capitalize()} ({result.overlap[x].truth})" for x in PETRIDIS_LABELS]
    running.print_table([["Event R / P", *labels], *petridis])
    running.print_table([["", *SUMI_COLUMNS], *sumi])


if __name__ == "__main__":
    main()
