"""Label Studio's JSON, JSON-MIN and CSV exports of audio regions."""

import csv
import json
import math
import re
from collections.abc import Callable, Iterable, Iterator
from itertools import chain
from typing import Any

from detection.annotations.recordings import is_file_name
from detection.annotations.rows import Collector, OtherJson, lines_of, quoted
from detection.annotations.streaming import Object, objects_in
from detection.core.errors import AnnotationError
from detection.core.events import SPEECH

_REGIONS_IN_CELL = re.compile(r'[,;\t] *" *\[\{[^\n]{0,200}?""start""')


def recognises(text: str) -> bool:
    """The CSV and TSV exports, which hold JSON-MIN's regions inside a cell."""
    return bool(_REGIONS_IN_CELL.search(text, 0, 200_000))


def read(text: str, collector: Collector) -> None:
    separator = max(",\t;", key=text.partition("\n")[0].count)
    reader = csv.DictReader(lines_of(text), delimiter=separator, skipinitialspace=True)
    try:
        tasks = ({str(key).strip(): _value(cell) for key, cell in row.items()} for row in reader)
        read_tasks(tasks, collector)
    except (csv.Error, RecursionError, ValueError) as error:
        cause = f"a cell of this Label Studio table is damaged ({error}). Export it as JSON"
        raise AnnotationError(f"Line {reader.line_num}: {cause}.") from error


def _value(cell: Any) -> Any:
    text = cell.strip() if isinstance(cell, str) else ""
    return json.loads(text) if text.startswith("[{") else text


def read_tasks(tasks: Iterable[Object], collector: Collector) -> None:
    collector.format, collector.place = "Label Studio", "Task"
    names: set[str] = set()
    skipped = 0
    for number, task in enumerate(tasks, 1):
        if (found := _regions(task, collector)) is None:
            skipped += 1
            continue
        name = _recording(task) or f"task {number}"
        # Two tasks on one recording are two opinions, not one truth.
        name = f"{name} (task {number})" if name in names else name
        names.add(name)
        collector.name_recording(name)
        for region in found:
            span = collector.span(number, region.get("start"), region.get("end"))
            score = region.get("score")
            score = score if isinstance(score, float) and math.isfinite(score) else 1.0
            for label in region["labels"] or [""]:
                collector.add(number, span, str(label), recording=name, score=score)
    if not names:
        raise OtherJson(
            "This JSON holds neither events, a transcript nor Label Studio annotations."
        )
    if skipped:
        collector.warnings.append(f"Tasks without an annotation, left out: {skipped}.")


def _timed(values: Callable[[], Iterable[Object]]) -> Iterator[Object]:
    """A region that has words and no label is speech; words on a labelled one add nothing."""
    others = {
        str((each["start"], each.get("end"))): [SPEECH] if each.get("text") else []
        for each in values()
        if "start" in each and not isinstance(each.get("labels"), list)
    }
    for each in values():
        if "start" in each and isinstance(each.get("labels"), list):
            others.pop(str((each["start"], each.get("end"))), None)
            yield each
    for each in values() if others else ():
        if (labels := others.pop(str((each.get("start"), each.get("end"))), None)) is not None:
            yield each | {"labels": labels}


def _regions(task: Object, collector: Collector) -> Iterable[Object] | None:
    """`None` for a task that nobody annotated, which says nothing about its recording."""
    if "annotations" not in task:
        regions = _timed(lambda: chain.from_iterable(map(objects_in, task.values())))
        if first := next(regions, None):
            return chain([first], regions)
        return [] if "annotation_id" in task else None
    done = [each for each in objects_in(task["annotations"]) if not each.get("was_cancelled")]
    if not done:
        return None
    if len(done) > 1:
        collector.warnings.append(
            f"{quoted(_recording(task))} has {len(done)} annotations. The one marked as ground"
            " truth is read, or else the latest."
        )
    done.sort(key=lambda each: (bool(each.get("ground_truth")), str(each.get("updated_at"))))
    results = done[-1].get("result")

    def values() -> Iterator[Object]:
        return (x["value"] for x in objects_in(results) if isinstance(x.get("value"), dict))

    return _timed(values)


def _recording(task: Object) -> str:
    data = task["data"] if isinstance(task.get("data"), dict) else task
    # Local files are named in the address's query; signed addresses end in one.
    paths = [
        value.rpartition("?d=")[2].partition("?")[0]
        for value in (data.get("audio"), *data.values())
        if isinstance(value, str)
    ]
    return next(filter(is_file_name, paths), paths[0] if "audio" in data and paths else "")
