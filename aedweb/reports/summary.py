"""A finished report's results, read alike whichever version stored them, and put in sentences."""

from collections import defaultdict
from collections.abc import Iterator
from functools import cached_property
from math import ceil, floor
from typing import Any

from aedweb.common.formatting import label_name, timespan
from detection.core.labels import in_label_order
from detection.evaluation.comparison import Json
from detection.evaluation.metrics import POOLED, best_system, winner
from detection.evaluation.wording import TOO_LITTLE, figure, interval, resampling, some

MOST_FILE_WARNINGS = 5
MOST_LABELS_NAMED = 5
# A recall from here up is "most", and a precision under the second is worth a warning.
_GOOD, _POOR = 0.8, 0.6
_WIDEST = 0.75


class Snapshot:
    def __init__(self, results: Json) -> None:
        self.results = results
        self.detectors: list[Json] = results["detectors"]
        self.comparison: Json = results.get("comparison", {})
        self.differences: list[Json] = self.comparison.get("differences", [])
        self.compares = len(self.detectors) > 1
        self.has_intervals = bool(self.comparison)

    @cached_property
    def names(self) -> list[str]:
        """With versions, and numbered if that still leaves two alike."""
        names = [" · ".join(filter(None, (x["name"], x.get("version")))) for x in self.detectors]
        return [x if names.count(x) == 1 else f"{x} ({i})" for i, x in enumerate(names, start=1)]

    @cached_property
    def short_names(self) -> list[str]:
        """For sentences: without versions, unless those tell two apart."""
        names = [each["name"] for each in self.detectors]
        return names if len(set(names)) == len(names) else self.names

    def figures(self, metric: str) -> list[Any]:
        """Each detector's, or `None` where it has none of that metric."""
        return [each["figures"].get(metric) for each in self.detectors]

    def on_shared(self, metric: str) -> list[Any]:
        """Each detector's totals over the labels and recordings that all of them have."""
        return [each["on_shared_labels"].get(metric) for each in self.detectors]

    def rows(self, label: str, protocol: str = "segment") -> list[Json | None]:
        """Each detector's figures for a label, if it measures that."""
        return [each and each["labels"].get(label) for each in self.figures(protocol)]

    @cached_property
    def measured(self) -> list[str]:
        return [label for label in self.results["labels"] if any(self.rows(label))]

    @cached_property
    def labels(self) -> list[str]:
        """Those that are measured, and true or detected somewhere."""
        return [
            label
            for label in self.measured
            if any(row and (row["truth"] or row["found"]) for row in self.rows(label))
        ]

    @cached_property
    def shared_labels(self) -> list[str]:
        if self.comparison:
            return in_label_order(set(self.comparison["labels"]) & set(self.labels))
        return [label for label in self.labels if all(self.rows(label))]

    @cached_property
    def are_alike(self) -> bool:
        """Whether every detector was scored on the same labels and recordings."""
        scopes = {(*x["not_measured"], None, *x.get("without_output", ())) for x in self.detectors}
        return len(scopes) == 1

    @property
    def headline(self) -> list[tuple[str, Json]]:
        """Only figures over the same labels and recordings stand side by side."""
        return list(zip(self.names, self.on_shared("segment"), strict=True))

    @property
    def headline_labels(self) -> str:
        return listed(self.shared_labels)

    def best(self, metric: str, label: str) -> int | None:
        return best_system(self.differences, metric, label)


def listed(labels: list[str]) -> str:
    """Labels' names within a sentence."""
    return joined([in_sentence(label) for label in labels])


def in_sentence(label: str) -> str:
    name = label_name(label)
    return name if name == label else name.lower()


def joined(parts: list[str], most: int = 9) -> str:
    parts = [*parts[:most], f"{len(parts) - most} more"] if len(parts) > most else parts
    return " and ".join(filter(None, (", ".join(parts[:-1]), *parts[-1:])))


def verdict(snapshot: Snapshot) -> str:
    """Which system is better by segments, as far as the paired differences show."""
    if not (snapshot.compares and snapshot.has_intervals):
        return ""
    rows = [x for x in snapshot.differences if (x["metric"], x["label"]) == ("segment", POOLED)]
    if not rows:
        return "These systems have no label and recording in common, so they cannot be compared."
    shared = f"{listed(snapshot.shared_labels)} in {_recordings(snapshot.comparison['recordings'])}"
    scope = "" if snapshot.are_alike else f" on what all of them measure ({shared})"
    best = snapshot.best("segment", POOLED)
    f1s = [row["f1"] or 0 for row in snapshot.on_shared("segment")]
    leader = f1s.index(max(f1s)) if best is None else best
    own = [row for row in rows if leader in (row["first"], row["second"])] or rows
    undecided = [row for row in own if winner(row) is None]
    row = min(undecided or own, key=lambda row: abs(row["difference"]))
    sign, rival = (1, row["second"]) if row["first"] == leader else (-1, row["first"])
    ends = row["difference_interval"] and sorted(sign * end for end in row["difference_interval"])
    size = figure(abs(row["difference"]))
    lead = f"{'less than 0.001' if size == figure(0) else size} ({interval(ends) or TOO_LITTLE})"
    first, second = snapshot.short_names[leader], snapshot.short_names[rival]
    if best is None and size == figure(0):
        return f"No system is shown to be best{scope}. {first} and {second} have the same F1."
    if best is None:
        return f"No system is shown to be best{scope}. {first} leads {second} in F1 by {lead}."
    return f"{first} is best{scope}. It leads {second} in F1 by {lead}."


def label_verdicts(snapshot: Snapshot) -> str:
    wins = defaultdict(list)
    for label in snapshot.labels:
        if (best := snapshot.best("segment", label)) is not None:
            wins[snapshot.short_names[best]].append(label)
    claims = [f"{name} is best for {listed(labels)}" for name, labels in wins.items()]
    return f"Label by label, {'; '.join(claims)}." if claims else ""


def method(snapshot: Snapshot, recordings: int) -> str:
    results, protocol = snapshot.results, snapshot.figures("segment")[0]["protocol"]
    sentences = [
        f"{joined(snapshot.names)} {'were' if snapshot.compares else 'was'} scored with aedweb"
        f" {results['aedweb_version']} on {_recordings(recordings)}"
        f" ({timespan(results['seconds_scored'])}), for the labels and the time that the ground"
        " truth covers. Counts are added over recordings.",
        f"By segments: {protocol[:1].lower()}{protocol[1:]}",
    ]
    if snapshot.has_intervals:
        bases = snapshot.figures("bootstrap")
        distinct = dict.fromkeys(map(resampling, bases))
        named = (f"{name}: {resampling(x)}" for name, x in zip(snapshot.names, bases, strict=True))
        sentences += distinct if len(distinct) == 1 else named
    if snapshot.differences:
        sentences.append(
            "A system is marked as best only where the interval of its paired difference from every"
            " other excludes zero, on the recordings that all of them have."
        )
    return " ".join(sentences)


def caveats(recordings: list[Json], names: list[str], detectors: list[Json]) -> Iterator[str]:
    """What a reader must know before quoting the figures."""
    for index, name in enumerate(names):
        yield from _about_detector(recordings, index, name)
    if made := [x["title"] for x in recordings if x["truth"]["source"] == "corrected"]:
        yield (
            f"The truth of {some(made)} was made by correcting a timeline, which favours the"
            " detector that drew it."
        )
    if rough := [x["title"] for x in recordings if x["truth"]["approximate"]]:
        yield (
            f"The truth of {some(rough)} has only approximate times, which lowers the overlap"
            " and collar figures most."
        )
    notes = [f"{x['title']}: {warning}" for x in recordings for warning in x["truth"]["warnings"]]
    yield from notes[:MOST_FILE_WARNINGS]
    if len(notes) > MOST_FILE_WARNINGS:
        yield f"The JSON download lists all {len(notes)} warnings about the truth files."
    for detector in detectors:
        readings = [
            f"“{label}” as {listed(meaning['labels']) or 'nothing'}"
            for label, meaning in detector["mapping"].items()
        ]
        if readings:
            yield f"Labels of {detector['name']} were mapped: {joined(readings)}."


def _about_detector(recordings: list[Json], index: int, name: str) -> Iterator[str]:
    facts = [(each["title"], each["detectors"][index] or {}) for each in recordings]
    if absent := [title for title, own in facts if not own]:
        yield (
            f"{name} has no output for {some(absent)}, so it is scored on"
            f" {len(recordings) - len(absent)} of {len(recordings)} recordings."
        )
    if missed := [title for title, own in facts if own.get("missed")]:
        yield f"{name} has no output for {some(missed)}, so its truth counts as missed."
    if seen := [title for title, own in facts if own.get("trained_on_it")]:
        yield f"{name} was trained on {some(seen)}, so its figures are optimistic."
    if wordless := [title for title, own in facts if own.get("tokens_without_words")]:
        yield (
            f"{name} judged some reactive tokens in {some(wordless)} by sound alone, since that"
            " time has not been transcribed."
        )
    if tuned := [title for title, own in facts if own.get("tuned")]:
        labels = in_label_order(label for _, own in facts for label in own.get("tuned", ()))
        where = "this file" if len(recordings) == 1 else f"these files ({some(tuned)})"
        yield (
            f"The thresholds of {name} were tuned on {where}, so its figures are optimistic for:"
            f" {', '.join(map(label_name, labels))}."
        )


def findings(detector: Json) -> Iterator[str]:
    """What a system finds and misses."""
    tally = detector["figures"]["segment"]
    overall, rows = tally["overall"], tally["labels"]
    if overall["recall"] is not None:
        yield f"Finds {_share(overall, 'recall')} of the true seconds."
    if overall["precision"] is not None:
        yield f"Of the seconds that it detects, {_share(overall, 'precision')} are right."
    recalls, precisions = (_telling(rows, ratio) for ratio in ("recall", "precision"))
    if good := [label for label in in_label_order(recalls) if rows[label]["recall"] >= _GOOD]:
        yield f"It finds most {listed(good)}."
    if poor := [label for label in recalls if label not in good]:
        yield f"It finds only {_shares(rows, poor, 'recall')}."
    if false := [label for label in precisions if rows[label]["precision"] < _POOR]:
        yield f"False alarms: it is right about only {_shares(rows, false, 'precision')}."
    if absent := [x for x in in_label_order(rows) if rows[x]["found"] and not rows[x]["truth"]]:
        yield f"It detects {listed(absent)}, of which there is none."
    if rare := [x for x in in_label_order(rows) if rows[x]["truth"] and x not in recalls]:
        counts = [
            f"{in_sentence(x)} ({rows[x]['recalled']} of {rows[x]['truth']} s found)" for x in rare
        ]
        yield f"There is {TOO_LITTLE} for {joined(counts, MOST_LABELS_NAMED)}."
    if detector["not_measured"]:
        yield f"It does not know {listed(detector['not_measured'])}."


def _telling(rows: Json, ratio: str) -> list[str]:
    """The true labels whose figure is certain enough to put into words, the worst first."""

    def is_telling(row: Json) -> bool:
        ends = row.get(f"{ratio}_interval", [0, 0])
        return row["truth"] and row[ratio] is not None and ends and ends[1] - ends[0] < _WIDEST

    return sorted((x for x in rows if is_telling(rows[x])), key=lambda x: rows[x][ratio])


def _shares(rows: Json, labels: list[str], ratio: str) -> str:
    shares = [f"{_share(rows[x], ratio)} of {in_sentence(x)}" for x in labels]
    return joined(shares, MOST_LABELS_NAMED)


def _share(row: Json, ratio: str) -> str:
    # Only what is perfect is called 100%.
    value = f"{row[ratio]:.0%}" if not 0.99 < row[ratio] < 1 else f"{min(row[ratio], 0.999):.1%}"
    if f"{ratio}_interval" not in row:
        return value
    if not (ends := row[f"{ratio}_interval"]):
        return f"{value} ({TOO_LITTLE})"
    return f"{value} ({floor(100 * ends[0])} to {ceil(100 * ends[1])})"


def _recordings(count: int) -> str:
    return f"{count} recording{'s' * (count != 1)}"
