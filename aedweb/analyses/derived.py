"""Runs the pipeline on a recording's stored inputs, and compares what it finds with the rows."""

import json
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace
from typing import Any

import numpy as np
from django.db import connection
from django.db.models import Model

from aedweb.analyses.corrections import apply_corrections, corrected_transcript
from aedweb.analyses.models import Analysis, Event, Speaker
from aedweb.analyses.models.findings import Chapter, Clip, HotSpot, Sentence, Summary, Writing
from aedweb.analyses.speakers import SpeakerRows, best_pairs
from aedweb.analyses.status import summarise
from aedweb.recordings.models import Recording
from aedweb.recordings.transcripts import stored_embeddings
from detection.core import events as found
from detection.core.events import REACTION, Span
from detection.core.evidence import Evidence
from detection.interpret.hot_spots import punch_line
from detection.pipeline import Decisions, Findings, interpret

Events = Sequence[found.Event]
BATCH = 500
_SENTENCE = ("start", "end", "text", "words")
_CARD_TEXTS = ("why", "text", "reaction_labels", "draft_title", "post")
_CARD_COLUMNS = ("clip_id", "kind", "start", "end", "score", *_CARD_TEXTS)
_CARD_JSON = ("reactions", "punch_line")


@dataclass
class RowChanges:
    """Plain SQL, because the ORM needs ten times as long for thousands of rows.

    A row of `new` has a value for each of `columns`. All of `changed` have values for the same
    leading columns, and then their id. A first value may be an object which is saved just before
    `write`. JSON is given as text.
    """

    model: type[Model]
    columns: Sequence[str]
    new: list[Sequence[Any]] = field(default_factory=list)
    changed: list[Sequence[Any]] = field(default_factory=list)
    gone: list[int] = field(default_factory=list)

    def write(self) -> None:
        quote = connection.ops.quote_name
        table, columns = quote(self.model._meta.db_table), list(map(quote, self.columns))
        for first in range(0, len(self.gone), BATCH):
            self.model._default_manager.filter(pk__in=self.gone[first : first + BATCH]).delete()
        with connection.cursor() as cursor:
            places = ", ".join(["%s"] * len(columns))
            statement = f"INSERT INTO {table} ({', '.join(columns)}) VALUES ({places})"
            cursor.executemany(statement, list(map(_with_id, self.new)))
            if self.changed:
                assignments = ", ".join(f"{x} = %s" for x in columns[: len(self.changed[0]) - 1])
                statement = f"UPDATE {table} SET {assignments} WHERE id = %s"
                cursor.executemany(statement, list(map(_with_id, self.changed)))


class Written:
    """What a language model wrote, which is laid over the drafts."""

    def __init__(self, recording: Recording) -> None:
        rows = Writing.objects.filter(piece__recording=recording).order_by("pk")
        table = np.array(rows.values_list("start", "end", "kind", "text"), object).reshape(-1, 4)
        self._edges, self._kinds, self._texts = table[:, :2].astype(float), *table[:, 2:].T

    def text(self, kind: str, span: Span) -> str | None:
        """For the nearest stretch whose edges together lie within half the span's length."""
        moved = np.abs(self._edges - (span.start, span.end)).sum(axis=1)
        near = np.flatnonzero((moved <= span.duration / 2) & (self._kinds == kind))
        return self._texts[near[moved[near].argmin()]] if len(near) else None


class Derived:
    """The differences from the stored rows, ready to `store`. Making one only reads."""

    def __init__(self, analysis: Analysis) -> None:
        self._analysis = analysis
        self._recording = recording = analysis.recording
        evidence, inputs = analysis.find_evidence(), analysis.inputs
        rows = analysis.events.order_by().values_list("pk", *Event.COLUMNS, "correction")
        duration, stored = recording.duration or 0, {row[1:]: row[0] for row in rows}
        if evidence and analysis.events_from != inputs:
            detected, analysis.events_from = analysis.find_events(), inputs
        else:
            own = sorted(row for row in stored if row[-1] != Event.ADDED)
            detected = [found.Event(Span(*row[:2]), *row[2:-1]) for row in own]
        corrected = apply_corrections(detected, recording.corrections.all())
        self._speakers = speakers = SpeakerRows(analysis, evidence, detected, corrected)
        events = named(corrected, speakers.of_voice)
        clips, chapters = list(recording.clips.all()), list(recording.chapters.all())
        given, length = recording.given_chapters, recording.passage_seconds
        starts = [x.start for x in chapters] if any(x.pinned for x in chapters) else None
        decisions = Decisions(events, [clip.as_input() for clip in clips], length, starts, given)
        words = corrected_transcript(recording)
        transcript = replace(words, embeddings=stored_embeddings(recording))
        # People can go on working while lost evidence is measured again.
        evidence = evidence or Evidence.of_events(events, duration)
        findings = interpret(evidence, analysis.rules, transcript, decisions)
        self._written = written = Written(recording)
        self._tables = [
            self._events(stored, detected, corrected),
            self._sentences(findings),
            self._cards(findings, clips),
            self._chapters(findings, chapters),
        ]
        kept = sum(clip.kind == REACTION and not clip.dismissed for clip in clips)
        self._summary = summarise(events, duration, transcript.transcribed)
        self._summary["hot_spot_count"] = len(findings.hot_spots) + kept
        self._summary["abstract"] = written.text("summary", Span(0, duration)) or findings.summary

    def store(self, revision: int) -> None:
        """The caller holds the recording's lock."""
        for speaker in self._speakers.rows:
            speaker.save()
        for table in self._tables:
            table.write()
        # Only now have the sentences and hot spots moved on from them.
        Speaker.objects.filter(pk__in=self._speakers.gone).delete()
        self._analysis.save(update_fields=["events_from"])
        Summary(recording_id=self._recording.pk, revision=revision, **self._summary).save()

    def _events(self, stored: dict[tuple, int], detected: Events, corrected: Events) -> RowChanges:
        before, after = (
            {(x.span.start, x.span.end, x.label, x.score, x.speaker, x.gender) for x in events}
            for events in (detected, corrected)
        )
        groups = {"": before & after, Event.REMOVED: before - after, Event.ADDED: after - before}
        wanted = {(*row, correction) for correction, rows in groups.items() for row in rows}
        changes = RowChanges(Event, ["analysis_id", *Event.COLUMNS, "correction"])
        changes.new = [(self._analysis.pk, *row) for row in sorted(wanted - stored.keys())]
        changes.gone = [stored[row] for row in stored.keys() - wanted]
        return changes

    def _sentences(self, findings: Findings) -> RowChanges:
        rows = self._recording.sentences.order_by()
        stored = {x[:3]: x[3:] for x in rows.values_list("start", "end", "text", "pk", "speaker")}
        changes = RowChanges(Sentence, ["speaker_id", "recording_id", *_SENTENCE])
        for sentence in findings.talk.sentences:
            key = sentence.span.start, sentence.span.end, sentence.text
            speaker = self._speakers.of_title.get(sentence.speaker)
            pk, speaker_id = stored.pop(key, (None, None))
            if pk is None:
                own = [[x.span.start, x.span.end, x.text] for x in sentence.words]
                changes.new.append((speaker, self._recording.pk, *key, _as_json(own)))
            elif _differs(speaker, speaker_id):
                changes.changed.append((speaker, pk))
        changes.gone = [pk for pk, _ in stored.values()]
        return changes

    def _cards(self, findings: Findings, clips: Sequence[Clip]) -> RowChanges:
        # The oldest come last, and so win a tie.
        stored = list(self._recording.hot_spots.order_by("-pk"))
        of_clip = {row.clip_id: row for row in stored}
        suggestions = [*findings.hot_spots, *findings.passages]
        matched = _match(suggestions, [row for row in stored if not row.clip_id])
        cards: list[tuple[HotSpot | None, found.HotSpot, Clip | None]]
        cards = [(matched.get(index), spot, None) for index, spot in enumerate(suggestions)]
        pairs = zip(clips, findings.clips, strict=True)
        cards += [(of_clip.get(clip.pk), spot, clip) for clip, spot in pairs]
        changes = RowChanges(HotSpot, ["speaker_id", "recording_id", *_CARD_COLUMNS, *_CARD_JSON])
        for row, spot, clip in cards:
            labels = " ".join(sorted({event.label for event in spot.reactions}))
            title, post = (self._written.text(kind, spot.span) for kind in ("title", "post"))
            plain = [clip and clip.pk, spot.kind, spot.span.start, spot.span.end, spot.score]
            plain += [spot.reason, spot.text, labels, title or spot.title, post or ""]
            reactions = [
                {"start": x.span.start, "end": x.span.end, "label": x.label, "score": x.score}
                for x in spot.reactions
            ]
            line = punch_line(findings.talk, spot, clip.as_input().parts if clip else [spot.span])
            nested, speaker = [reactions, line], self._speakers.of_title.get(spot.speaker)
            values = [speaker, self._recording.pk, *plain, *map(_as_json, nested)]
            if row is None:
                changes.new.append(values)
            elif _differs(speaker, row.speaker_id) or plain + nested != [
                getattr(row, name) for name in (*_CARD_COLUMNS, *_CARD_JSON)
            ]:
                changes.changed.append([*values, row.pk])
        changes.gone = [row.pk for row in set(stored) - {row for row, _, _ in cards} if row]
        return changes

    def _chapters(self, findings: Findings, rows: list[Chapter]) -> RowChanges:
        stored, given = {row.start: row for row in rows}, self._recording.given_titles
        pinned = findings.decisions.chapter_starts is not None
        changes = RowChanges(Chapter, ["recording_id", "start", "end", "title", "pinned", "titled"])
        for chapter in findings.chapters:
            span, row = chapter.span, stored.pop(chapter.span.start, None)
            titled = bool(row and row.titled)
            better = None if chapter.title in given else self._written.text("chapter", span)
            title = row.title if row and titled else better or chapter.title
            values = (self._recording.pk, span.start, span.end, title, pinned, titled)
            if row is None:
                changes.new.append(values)
            elif (row.end, row.title) != (span.end, title):
                changes.changed.append((*values, row.pk))
        changes.gone = [row.pk for row in stored.values() if not row.pinned]
        return changes


def named(events: Events, voices: Mapping[str, Speaker | None]) -> list[found.Event]:
    """With the title and the gender of each voice's speaker."""
    rows = ((x, voices.get(x.speaker)) for x in events)
    return [found.Event(x.span, x.label, x.score, y.title, y.gender) if y else x for x, y in rows]


def _match(spots: Sequence[found.HotSpot], rows: list[HotSpot]) -> dict[int, HotSpot]:
    """By their reactions, which move less than the talk before them."""

    def anchors(cards: Sequence[found.HotSpot] | Sequence[HotSpot]) -> np.ndarray:
        times = [(x.reaction_start if x.reactions else x.span.start, x.span.end) for x in cards]
        return np.array(times).reshape(-1, 2)

    new, old = anchors(spots), anchors(rows)
    shared = np.minimum.outer(new[:, 1], old[:, 1]) - np.maximum.outer(new[:, 0], old[:, 0])
    pairs = np.argwhere(shared > 0).tolist()
    return best_pairs((shared[i, j], i, rows[j]) for i, j in pairs if spots[i].kind == rows[j].kind)


def _as_json(value: Any) -> str | None:
    return None if value is None else json.dumps(value, ensure_ascii=False, separators=(",", ":"))


def _differs(row: Model | None, stored_id: int | None) -> bool:
    """An object that is not saved yet differs from every stored one, and from none."""
    return stored_id is not None if row is None else row.pk != (stored_id or -1)


def _with_id(row: Sequence[Any]) -> Sequence[Any]:
    return (row[0].pk, *row[1:]) if isinstance(row[0], Model) else row
