"""Gives each voice of an analysis its `Speaker` row, with the name and merges that it carries."""

from collections import Counter
from collections.abc import Iterable, Sequence
from dataclasses import replace
from itertools import count, product
from typing import TypeVar

import numpy as np

from aedweb.analyses.models import Analysis, Speaker
from aedweb.analyses.models.people import UNKNOWN
from detection.core.events import Event, Span, merge_spans, subtract_spans
from detection.core.evidence import Evidence
from detection.interpret.events import detect
from detection.interpret.speakers import assign_speakers, voice_embedding

# A name or merge holds only for a voice with at most this share of other people's speech.
MOST_FOREIGN_SHARE = 0.25

Found = TypeVar("Found")
Row = TypeVar("Row")


class SpeakerRows:
    """`of_voice` has the row that each voice is shown as, and `of_title` the same by its title."""

    def __init__(
        self,
        analysis: Analysis,
        evidence: Evidence | None,
        detected: Sequence[Event],
        corrected: Sequence[Event],
    ) -> None:
        stored = list(analysis.recording.speakers.select_related("person"))
        # In the order in which the voices first speak.
        turns: dict[str, list[Span]] = {}
        for event in detected:
            if event.speaker:
                turns.setdefault(event.speaker, []).append(event.span)
        matched = _match(turns, stored)
        found = {x: matched.get(x) or Speaker(recording=analysis.recording) for x in turns}
        self.gone = [row.pk for row in stored if not row.pinned and row not in matched.values()]
        self.rows = [row for row in stored if row.pinned]
        self.rows += [row for row in found.values() if not row.pinned]
        for row in self.rows:
            row.voice, row.title, row.seconds = "", "", 0
        for voice, row in found.items():
            row.voice, row.forgotten = voice, row.forgotten and not row.person_id
            if not row.pinned:
                row.turns = [[turn.start, turn.end] for turn in turns[voice]]
            if evidence and evidence.voices is not None and not row.forgotten:
                row.embedding = voice_embedding(evidence.voices, turns[voice]).tobytes()
                row.detector_id = analysis.detector_id
        _forget(found, turns, stored)
        by_id = {row.pk: row for row in stored}
        self.of_voice = {
            voice: by_id[row.merged_into_id] if row.merged_into_id else row
            for voice, row in found.items()
        }
        _number([*self.of_voice.values(), *found.values()])
        for voice, shown in self.of_voice.items():
            found[voice].title = shown.title = shown.name
        self.of_title = {row.title: row for row in self.of_voice.values()}
        self._count_talk(corrected)

    def _count_talk(self, events: Sequence[Event]) -> None:
        talk = {title: Counter({"": 0}) for title in self.of_title}
        for event in events:
            if event.speaker:
                milliseconds = round(1000 * event.span.duration)
                talk[self.of_voice[event.speaker].title][event.gender] += milliseconds
        for title, by_gender in talk.items():
            row = self.of_title[title]
            gender = row.gender_correction or by_gender.most_common(1)[0][0]
            row.seconds, row.gender = by_gender.total() / 1000, "" if gender == UNKNOWN else gender


def extra_voices_for(analysis: Analysis, speakers: int) -> int:
    """How many more voices to look for, so that the merges hold and leave so many speakers."""
    merged = analysis.recording.speakers.exclude(merged_into=None).count()
    if not merged:
        return 0
    evidence, rules = analysis.load_evidence(), analysis.rules
    unassigned = detect(evidence, rules)
    for extra in range(merged, 0, -1):
        counted = replace(rules, speaker_count=speakers + extra)
        events = assign_speakers(unassigned, evidence, counted)
        if len(SpeakerRows(analysis, None, events, events).of_title) == speakers:
            return extra
    return 0


def _forget(found: dict[str, Speaker], turns: dict[str, list[Span]], stored: list[Speaker]) -> None:
    """A deleted person's voice stays erased, also once it is split or pooled into other rows."""
    erased = _Time(span for row in stored if row.forgotten for span in _spans(row.turns))
    for voice, row in found.items():
        time = _Time(turns[voice])
        if not row.person_id and erased.shared(time) > MOST_FOREIGN_SHARE * time.seconds:
            row.embedding, row.detector_id = b"", None


def _number(rows: list[Speaker]) -> None:
    """A pinned row keeps its number. The others fill the gaps, in the order given."""
    numbered: dict[int, Speaker] = {}
    for row in rows:
        if row.pinned:
            numbered.setdefault(row.number, row)
    free = (number for number in count(1) if number not in numbered)
    for row in rows:
        if numbered.get(row.number) is not row:
            row.number = next(free)
            numbered[row.number] = row


class _Time:
    """Spans that can be measured against others without a loop."""

    def __init__(self, spans: Iterable[Span]) -> None:
        merged = merge_spans(spans)
        self.edges = np.array([(span.start, span.end) for span in merged]).reshape(-1, 2)
        lengths = np.diff(self.edges).ravel()
        self.seconds = float(lengths.sum())
        self._elapsed = np.column_stack([lengths.cumsum() - lengths, lengths.cumsum()])

    def shared(self, other: "_Time") -> float:
        if not self.seconds:
            return 0.0
        elapsed = np.interp(other.edges, self.edges.ravel(), self._elapsed.ravel())
        return float(np.diff(elapsed).sum())


def _match(turns: dict[str, list[Span]], stored: list[Speaker]) -> dict[str, Speaker]:
    """One to one, so that of a voice which is split, only the larger part keeps the name."""
    voices = {voice: _Time(spans) for voice, spans in turns.items()}
    times = {row: _Time(_spans(row.turns)) for row in stored}
    fits = []
    for (row, own), (voice, time) in product(times.items(), voices.items()):
        shared = own.shared(time)
        alike = shared > min(own.seconds, time.seconds) / 2
        if alike and not (row.pinned and _holds_others(time, row, times)):
            # What people decided comes first.
            fits.append((row.pinned + shared / (own.seconds + time.seconds), voice, row))
    return best_pairs(fits)


def best_pairs(candidates: Iterable[tuple[float, Found, Row]]) -> dict[Found, Row]:
    """Finds stored rows again, one to one and best fit first. Of equal fits, the last wins."""
    pairs: dict[Found, Row] = {}
    taken: set[Row] = set()
    for _, found, row in sorted(candidates, key=lambda candidate: candidate[0])[::-1]:
        if found not in pairs and row not in taken:
            pairs[found] = row
            taken.add(row)
    return pairs


def _holds_others(voice: _Time, row: Speaker, times: dict[Speaker, _Time]) -> bool:
    """Whether the voice takes in people who were told apart from this speaker."""
    group = [x for x in times if (x.merged_into_id or x.pk) == (row.merged_into_id or row.pk)]
    own = [span for member in group for span in _spans(member.turns)]
    others = _Time(subtract_spans(_spans(row.others), own))
    foreign = others.shared(voice)
    if foreign > MOST_FOREIGN_SHARE * (foreign + _Time(own).shared(voice)):
        return True
    named = (time for other, time in times.items() if other.person_id and other not in group)
    return any(min(x.shared(voice), x.shared(others)) > x.seconds / 2 for x in named)


def _spans(pairs: list[list[float]]) -> list[Span]:
    return [Span(*pair) for pair in pairs]
