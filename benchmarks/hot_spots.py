"""Whether the talk programmes' best hot spots end in true reactions; what real talk gives."""

import csv
from collections import Counter
from pathlib import Path
from typing import Any

import detection
from benchmarks import running
from detection.core.events import REACTIONS, SPEECH, TOKEN

BEST = 5
TOLERANCE = 1.5


def true_reaction_starts(programme: Path) -> list[float]:
    with programme.with_suffix(".tsv").open(encoding="utf-8") as file:
        rows = csv.DictReader(file, delimiter="\t")
        return [float(row["onset"]) for row in rows if row["event_label"] in REACTIONS]


def describe(result: dict[str, Any]) -> str:
    talk: Counter[str] = Counter()
    for event in (event for event in result["events"] if event["label"] == SPEECH):
        talk[event["speaker"]] += event["end"] - event["start"]
    speakers = ", ".join(f"{name} {seconds:.0f} s" for name, seconds in talk.most_common())
    tokens = sum(event["label"] == TOKEN for event in result["events"])
    return f"{speakers}; {tokens} tokens; {len(result['hot_spots'])} hot spots"


def main() -> None:
    files = running.dev_files(running.parser(__doc__).parse_args().corpus)
    shows = [file for file in files if file.stem.startswith("talk")]
    unlabelled = [file for file in files if file.stem.startswith(("nasa", "loc"))]
    results = {x: detection.analyze(x, transcript="tokens").to_dict() for x in shows + unlabelled}
    right = [
        any(
            abs(start - spot["reaction_start"]) <= TOLERANCE for start in true_reaction_starts(show)
        )
        for show in shows
        for spot in results[show]["hot_spots"][:BEST]
    ]
    print(f"{sum(right)} of the {len(right)} best hot spots of {len(shows)} programmes are true")
    for file in unlabelled:
        print(f"{file.stem}: {describe(results[file])}")


if __name__ == "__main__":
    main()
