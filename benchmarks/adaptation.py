"""The gain from adapting on one episode of a show and testing on another, and a learned jingle.

The shows are mixed from the corpus's train split, whose clips the built-in detectors were fitted
on. That flatters the figures before adapting, so the gain is understated.
"""

from collections.abc import Sequence

import numpy as np

from aedweb.detectors.models import runtime
from benchmarks import running
from benchmarks.shows import JINGLE, Show
from detection.adaptation import Figures, plan_labels, score_examples
from detection.core.events import LAUGHTER, MUSIC, SPEECH
from detection.core.runtime import no_progress
from detection.engines import ENGINES, builtin_weights, load_engine
from detection.engines.base import Example
from detection.evaluation.comparison import Tally
from recipes.corpus import Corpus

LABELS = (SPEECH, MUSIC, LAUGHTER)


def episode_pairs(corpus: Corpus, shows: int, seed: int) -> list[tuple[Example, Example]]:
    rngs = [np.random.default_rng([seed, index]) for index in range(shows)]
    drawn = [(Show.draw(corpus, rng), rng) for rng in rngs]
    return [(show.episode(0, rng), show.episode(1, rng)) for show, rng in drawn]


def run(name: str, pairs: Sequence[tuple[Example, Example]]) -> list[str]:
    builtin = load_engine(builtin_weights(name), runtime())
    before, parts = score_examples(builtin, [second for _, second in pairs]), []
    for first, second in pairs:
        weights = builtin.adapt(plan_labels(builtin.weights, [first]).examples, no_progress)
        parts.append(score_examples(load_engine(weights, runtime()), [second]))
    after = Figures(Tally.pool(x.segment for x in parts), Tally.pool(x.overlap for x in parts))
    cells = {x: f"{before.segment[x].f1:.3f} → {after.segment[x].f1:.3f}" for x in LABELS}
    if LAUGHTER not in builtin.weights.labels:
        cells[LAUGHTER] = f"new: {after.segment[LAUGHTER].f1:.3f}"
    jingles = after.overlap[JINGLE]
    found = f"{jingles.f1:.3f} ({jingles.recalled} of {jingles.truth}, "
    found += f"{jingles.found - jingles.correct} false)"
    return [*cells.values(), found if JINGLE in weights.labels else "cannot learn it"]


def main() -> None:
    parser = running.parser(__doc__)
    parser.add_argument("--shows", type=int, default=6)
    parser.add_argument("--seed", type=int, default=0)
    parser.add_argument("--engines", nargs="+", choices=ENGINES, default=ENGINES)
    arguments = parser.parse_args()
    corpus = Corpus.load(arguments.corpus, arguments.cache / "clips")
    pairs = episode_pairs(corpus, arguments.shows, arguments.seed)
    print(f"{len(pairs)} shows; segment F1 on the second episodes, before → after adapting.\n")
    rows = [[f"`{name}`", *run(name, pairs)] for name in arguments.engines]
    running.print_table([["Engine", "Speech", "Music", "Laughter", "Jingle, event F1"], *rows])


if __name__ == "__main__":
    main()
