"""Works out all that follows from an analysis, the words and people's edits. It only reads."""

from collections.abc import Mapping, Sequence

import numpy as np

from aedweb.analyses.chapters import chapter_changes
from aedweb.analyses.corrections import apply_corrections
from aedweb.analyses.hot_spots import HotSpotRows
from aedweb.analyses.models import Analysis, Event, Sentence, Speaker, Summary
from aedweb.analyses.rows import RowChanges, as_json, differs
from aedweb.analyses.speakers import SpeakerRows
from aedweb.analyses.summary import summarise
from aedweb.analyses.words import corrected_transcript
from aedweb.recordings.models import Recording
from detection.core import events as found
from detection.core.events import LABELS, Span, spans_of
from detection.core.evidence import LEVEL_HOP, Evidence, Scores, activity
from detection.interpret.talk import Talk
from detection.speech import sentences as spoken

USUAL_LEVEL = -23.0


class Derived:
    """The differences from the stored rows, ready to `store`."""

    def __init__(self, analysis: Analysis) -> None:

        self._analysis, recording = analysis, analysis.recording
        evidence, inputs = analysis.find_evidence(), analysis.inputs
        stored = _stored_events(analysis)
        if evidence and analysis.events_from != inputs:
            detected, analysis.events_from = analysis.detect(), inputs
        else:
            detected = _detected_among(stored)
        corrected = apply_corrections(detected, recording.corrections.all())
        self._speakers = speakers = SpeakerRows(analysis, evidence, detected, corrected)
        titles = {voice: row.title for voice, row in speakers.of_voice.items()}
        events = named(corrected, titles)
        evidence = evidence or _stand_in(events, recording.duration or 0)
        transcript = corrected_transcript(recording)
        talk = Talk(events, evidence, transcript)
        spots = HotSpotRows(recording, talk, speakers.of_title)
        self._tables = [
            _event_changes(analysis, stored, detected, corrected),
            _sentence_changes(recording, talk.sentences, speakers.of_title),
            spots.changes,
            chapter_changes(recording, talk),
        ]
        self._summary = summarise(events, recording.duration or 0, transcript.transcribed)
        self._summary["hot_spot_count"] = spots.count

    def store(self, revision: int) -> None:
        """The caller holds the recording's lock."""
        self._speakers.save()
        for table in self._tables:
            table.write()
        self._speakers.delete_unused()
        self._analysis.save(update_fields=["events_from"])
        Summary(recording_id=self._analysis.recording_id, revision=revision, **self._summary).save()


def named(events: Sequence[found.Event], titles: Mapping[str, str]) -> list[found.Event]:
    """With each voice's title for its `speaker`."""
    return [
        found.Event(x.span, x.label, x.score, titles.get(x.speaker, x.speaker), x.gender)
        if x.speaker
        else x
        for x in events
    ]


def _stored_events(analysis: Analysis) -> dict[tuple, int]:
    rows = analysis.events.order_by().values_list("pk", *Event.COLUMNS, "correction")
    return {row[1:]: row[0] for row in rows}


def _detected_among(stored: dict[tuple, int]) -> list[found.Event]:
    rows = sorted(row for row in stored if row[-1] != Event.ADDED)
    return [found.Event(Span(*row[:2]), *row[2:-1]) for row in rows]


def _event_changes(
    analysis: Analysis,
    stored: dict[tuple, int],
    detected: Sequence[found.Event],
    corrected: Sequence[found.Event],
) -> RowChanges:
    before, after = (
        {(x.span.start, x.span.end, x.label, x.score, x.speaker, x.gender) for x in events}
        for events in (detected, corrected)
    )
    groups = {"": before & after, Event.REMOVED: before - after, Event.ADDED: after - before}
    wanted = {(*row, correction) for correction, rows in groups.items() for row in rows}
    return RowChanges(
        Event,
        ["analysis_id", *Event.COLUMNS, "correction"],
        new=[(analysis.pk, *row) for row in sorted(wanted - stored.keys())],
        gone=[stored[row] for row in stored.keys() - wanted],
    )


def _sentence_changes(
    recording: Recording,
    sentences: Sequence[spoken.TimedSentence],
    speakers: Mapping[str, Speaker],
) -> RowChanges:
    rows = recording.sentences.order_by().values_list("start", "end", "text", "pk", "speaker")
    stored = {row[:3]: row[3:] for row in rows}
    changes = RowChanges(Sentence, ["speaker_id", "recording_id", "start", "end", "text", "words"])
    for sentence in sentences:
        key = sentence.span.start, sentence.span.end, sentence.text
        speaker = speakers.get(sentence.speaker)
        pk, speaker_id = stored.pop(key, (None, None))
        if pk is None:
            own = [[x.span.start, x.span.end, x.text] for x in sentence.words]
            changes.new.append((speaker, recording.pk, *key, as_json(own)))
        elif differs(speaker, speaker_id):
            changes.moved.append((speaker, pk))
    changes.gone = [pk for pk, _ in stored.values()]
    return changes


def _stand_in(events: Sequence[found.Event], duration: float) -> Evidence:
    """Lets people go on working while lost evidence is measured again."""
    frames = round(duration / LEVEL_HOP) + 1
    flags = [activity(spans_of(events, label), LEVEL_HOP, frames) for label in LABELS]
    scores = Scores(LABELS, LEVEL_HOP, np.array(flags, np.float32).T)
    return Evidence(duration, scores, np.full(frames, USUAL_LEVEL, np.float32))
