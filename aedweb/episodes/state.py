"""The episode as the JSON that its page draws."""

from collections.abc import Sequence
from typing import Any

from django.contrib.auth.models import User
from django.db.models import F

from aedweb.analyses.partial import partial_result
from aedweb.analyses.status import Status
from aedweb.episodes.cards import card
from aedweb.episodes.episode import Episode
from aedweb.jobs.models import Job, State
from aedweb.recordings.files import is_whole
from aedweb.recordings.models import LOST_ORIGINAL
from detection.core.events import PASSAGE, REACTION, Event

Json = dict[str, Any]
_CHAPTER_FIELDS = ("start", "end", "title", "pinned", "titled")


def page_state(status: Status, user: User, known_revision: str = "") -> Json:
    """The jobs, and the `result` unless the page has that revision already."""
    current, pending = status.current, status.pending
    state: Json = {
        "jobs": {
            "analysis": _job(pending.job) if pending else None,
            "playback": _job(current.recording.playback_job) if current else None,
            "words": _job(status.words_job),
            "transcript": _job(status.transcript_job),
        }
    }
    if current and str(current.recording.summary.revision) != known_revision:
        state["result"] = _result(Episode(current), user)
    if not current and pending and (partial := partial_result(pending)):
        state["partial"] = {
            "seconds": partial.seconds,
            "events": _event_rows(partial.events),
            "thresholds": [{"label": label} for label in pending.detector.rules.labels],
        }
    return state


def _result(episode: Episode, user: User) -> Json:
    analysis, recording = episode.analysis, episode.recording
    outline, defaults = analysis.find_evidence_header(), analysis.detector.rules.thresholds
    others = recording.analyses.finished().exclude(pk=analysis.pk).select_related("detector")
    speaker_edit = recording.speaker_edits.last()
    return {
        "revision": str(episode.summary.revision),
        "analysis": analysis.pk,
        "duration": episode.duration,
        "detector": analysis.detector.name,
        "version": analysis.detector.version,
        "otherResults": [(other.pk, str(other.detector)) for other in others],
        "warnings": analysis.warnings + ([] if recording.has_original else [LOST_ORIGINAL]),
        "damaged": not (outline and is_whole(recording.playback) and is_whole(recording.peaks)),
        "events": _event_rows(episode.events),
        "totals": episode.summary.totals,
        "hotSpots": [card(spot) for spot in episode.all_spots if spot.kind == REACTION],
        "passages": [card(spot) for spot in episode.all_spots if spot.kind == PASSAGE],
        "passageSeconds": recording.passage_seconds,
        "chapters": list(recording.chapters.values(*_CHAPTER_FIELDS, key=F("pk"))),
        "speakers": _speakers(episode),
        "speakerCount": recording.speaker_count,
        "speakerUndo": speaker_edit and speaker_edit.author_id == user.pk and speaker_edit.action,
        "sentences": _sentence_rows(episode),
        "transcribed": episode.summary.transcribed,
        "canUndoWords": recording.word_edits.filter(author=user).exists(),
        "thresholds": [
            {"label": label, "value": value, "initial": defaults[label]}
            for label, value in analysis.rules.thresholds.items()
        ],
        "features": outline.features if outline else [],
        "changePoints": [round(time, 2) for time in outline.change_points] if outline else [],
        "corrections": recording.corrections.count(),
        "canUndo": recording.corrections.filter(author=user).exists(),
    }


def _job(job: Job | None) -> Json | None:
    if job is None or job.state == State.DONE:
        return None
    return {name: getattr(job, name) for name in ("state", "active", "stage", "progress", "error")}


def _event_rows(events: Sequence[Event]) -> list[list[Any]]:
    """Lists instead of objects, which would be three times the size."""
    return [
        [
            round(event.span.start, 3),
            round(event.span.end, 3),
            event.label,
            round(event.score, 2),
            event.speaker,
            event.gender,
        ]
        for event in events
    ]


def _speakers(episode: Episode) -> list[Json]:
    merged = set(episode.recording.speakers.values_list("merged_into", flat=True))
    return [
        {"id": row.pk, "name": row.title, "seconds": row.seconds}
        | {"named": bool(row.person_id), "merged": row.pk in merged}
        for row in episode.speakers
    ]


def _sentence_rows(episode: Episode) -> list[list[Any]]:
    titles = {speaker.pk: speaker.title for speaker in episode.speakers}
    rows = episode.recording.sentences.values_list("start", "end", "text", "speaker", "pk")
    return [[*row, titles.get(speaker, ""), pk] for *row, speaker, pk in rows]
