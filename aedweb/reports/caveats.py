"""What a reader must know before quoting a report's figures."""

from collections.abc import Iterator
from typing import Any

from aedweb.common.formatting import label_name
from aedweb.truth.models import GroundTruth
from detection.evaluation.evaluation import in_label_order
from detection.scoring.wording import some

MOST_FILE_WARNINGS = 5
Summary = dict[str, Any]


def caveats(recordings: list[Summary], detector_names: list[str]) -> Iterator[str]:
    for index, name in enumerate(detector_names):
        yield from _about_detector(recordings, index, name)
    yield from _about_truth(recordings)


def _about_detector(recordings: list[Summary], index: int, name: str) -> Iterator[str]:
    def having(fact: str) -> list[Summary]:
        return [each for each in recordings if (each["detectors"][index] or {}).get(fact)]

    if absent := [each for each in recordings if not each["detectors"][index]]:
        yield (
            f"{name} has no output for {_titles(absent)}, so it is scored on"
            f" {len(recordings) - len(absent)} of {len(recordings)} recordings."
        )
    if seen := having("trained_on_it"):
        yield f"{name} was trained on {_titles(seen)}, so its figures are optimistic."
    if wordless := having("tokens_without_words"):
        yield (
            f"{name} judged some reactive tokens in {_titles(wordless)} by sound alone, since that"
            " time has not been transcribed."
        )
    if tuned := having("tuned"):
        labels = in_label_order(x for each in tuned for x in each["detectors"][index]["tuned"])
        where = "this file" if len(recordings) == 1 else f"these files ({_titles(tuned)})"
        yield (
            f"The thresholds of {name} were tuned on {where}, so its figures are optimistic for:"
            f" {', '.join(map(label_name, labels))}."
        )


def _about_truth(recordings: list[Summary]) -> Iterator[str]:
    corrected = GroundTruth.Source.CORRECTED
    if made := [each for each in recordings if each["truth"]["source"] == corrected]:
        yield (
            f"The truth of {_titles(made)} was made by correcting a timeline, which favours the"
            " detector that drew it."
        )
    if rough := [each for each in recordings if each["truth"]["approximate"]]:
        yield (
            f"The truth of {_titles(rough)} has only approximate times, which lowers the overlap"
            " and collar figures most."
        )
    notes = [f"{x['title']}: {warning}" for x in recordings for warning in x["truth"]["warnings"]]
    yield from notes[:MOST_FILE_WARNINGS]
    if len(notes) > MOST_FILE_WARNINGS:
        yield f"The JSON download lists all {len(notes)} warnings about the truth files."


def _titles(recordings: list[Summary]) -> str:
    return some([each["title"] for each in recordings])
