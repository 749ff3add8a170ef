"""Sumi et al.'s experiment: a switching penalty weight against constant ones, on the programmes."""

from dataclasses import replace

import numpy as np

from benchmarks import running
from benchmarks.papers import SUMI_COLUMNS, score, sumi_cells
from detection.core.weights import Weights
from detection.engines import builtin_weights
from recipes.bic import PUBLISHED_PENALTIES

CONSTANTS = (1.0, 1.5, 2.0)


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


def main() -> None:
    programmes = running.programmes(running.parser(__doc__).parse_args().corpus)
    rows = [["Penalty weight (speech, music, mix)", "Change points", *SUMI_COLUMNS]]
    for name, weights in variants().items():
        result, changes = score(weights, programmes)
        rows.append([name, str(changes), *sumi_cells(result, weights.labels)])
    running.print_table(rows)


if __name__ == "__main__":
    main()
