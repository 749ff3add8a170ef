"""The episode as the JSON that its page draws."""

from collections.abc import Sequence
from typing import Any

from django.contrib.auth.models import User

from aedweb.analyses.partial import partial_result
from aedweb.analyses.status import Status
from aedweb.analyses.summary import totals
from aedweb.episodes.cards import card
from aedweb.episodes.changes.rules import default_thresholds
from aedweb.episodes.corrections import main_speaker
from aedweb.episodes.editing import revision_of
from aedweb.episodes.episode import Episode
from aedweb.episodes.speakers import speaker_title
from aedweb.jobs.models import Job, State
from detection.core.events import SPEECH, Event, spans_of, subtract_spans, total_seconds
from detection.transcript.sentences import sentences

Json = dict[str, Any]
# The transcriber skips scraps of speech, so a whole transcript leaves a little uncovered.
UNTRANSCRIBED_SHARE = 0.02


def result_state(episode: Episode, user: User, revision: str) -> Json:
    """`revision` must have been read before the episode's parts, so that it is never ahead."""
    analysis, evidence = episode.analysis, episode.evidence
    others = episode.recording.analyses.finished().exclude(pk=analysis.pk)
    defaults = default_thresholds(analysis.detector)
    return {
        "revision": revision,
        "analysis": analysis.pk,
        "duration": episode.duration,
        "detector": analysis.detector.name,
        "otherResults": list(others.values_list("pk", "detector__name")),
        "warnings": analysis.warnings,
        "events": _event_rows(episode.events),
        "totals": totals(episode.events) if episode.corrections else analysis.totals,
        "hotSpots": [card(pick, evidence) for pick in episode.picks],
        "speakers": _speakers(episode),
        "speakerCount": analysis.rules.speaker_count,
        "sentences": _sentence_rows(episode),
        "transcribed": _is_transcribed(episode),
        "thresholds": [
            {"label": label, "value": value, "initial": defaults.get(label, value)}
            for label, value in analysis.rules.thresholds.items()
        ],
        "features": evidence.features.labels if evidence.features else [],
        "changePoints": [round(time, 2) for time in evidence.change_points],
        "corrections": len(episode.corrections),
        "canUndo": any(correction.author_id == user.pk for correction in episode.corrections),
    }


def page_state(status: Status, user: User, known_revision: str = "") -> Json:
    """The jobs, and the `result` unless the page has that revision already."""
    current, pending = status.current, status.pending
    state: Json = {
        "jobs": {
            "analysis": _job(pending.job) if pending else None,
            "words": _job(current.words_job) if current else None,
            "transcript": _job(current.transcript_job) if current else None,
        }
    }
    if current and (revision := revision_of(current)) != known_revision:
        state["result"] = result_state(Episode(current), user, revision)
    if not current and pending and (partial := partial_result(pending)):
        state["partial"] = {
            "seconds": partial.seconds,
            "events": _event_rows(partial.events),
            "thresholds": [{"label": label} for label in default_thresholds(pending.detector)],
        }
    return state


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
            speaker_title(event.speaker),
            event.gender,
        ]
        for event in events
    ]


def _speakers(episode: Episode) -> list[Json]:
    speakers: dict[str, Json] = {}
    for voice in episode.turns:
        title = speaker_title(episode.name_of(voice))
        speaker = speakers.setdefault(title, {"name": title, "seconds": 0.0, "voices": 0})
        speaker["voices"] += 1
    for event in episode.events:
        if event.speaker:
            speakers[speaker_title(event.speaker)]["seconds"] += event.span.duration
    return list(speakers.values())


def _sentence_rows(episode: Episode) -> list[list[Any]]:
    return [
        [
            round(sentence.span.start, 3),
            round(sentence.span.end, 3),
            sentence.text,
            speaker_title(main_speaker(episode.speech, sentence.span)),
        ]
        for sentence in sentences(episode.evidence.transcript.words)
    ]


def _is_transcribed(episode: Episode) -> bool:
    talk = spans_of(episode.detected, SPEECH)
    missing = subtract_spans(talk, episode.evidence.transcript.transcribed)
    return total_seconds(missing) <= UNTRANSCRIBED_SHARE * total_seconds(talk)
