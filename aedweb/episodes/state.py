"""The episode as the JSON that its page draws."""

from typing import Any

import numpy as np
from django.contrib.auth.models import User
from django.db.models import F

from aedweb.analyses.models import HotSpot
from aedweb.analyses.status import Status, event_rows, load_partial
from aedweb.analyses.writing import writing_jobs
from aedweb.episodes.episode import Episode
from aedweb.episodes.playback import playback_url
from aedweb.jobs.models import Job, State
from aedweb.recordings.files import is_whole
from detection.core.events import PASSAGE, REACTION, Span
from detection.core.evidence import Scores, frames_of
from detection.exports.formats import timestamps_warning

# A single click in the audio must not flatten the rest of a feature's curve.
FEATURE_PERCENTILES = (1, 99)
SHORTEST_GAP = 3.0
Json = dict[str, Any]
_CARD_FIELDS = ("kind", "score", "reactions", "why", "post")
_CLIP_FIELDS = ("title", "starred", "dismissed", "tightened")
_CHAPTER_FIELDS = ("start", "end", "title", "pinned", "titled")


def card(spot: HotSpot) -> Json:
    clip, text = spot.as_clip(), spot.text
    edges = [clip.extent.start, clip.extent.end]
    before, after = spot.punch_line or (len(text), len(text))
    return {name: getattr(spot, name) for name in _CARD_FIELDS + _CLIP_FIELDS} | {
        "key": spot.pk,
        "start": round(spot.start, 3),
        "end": round(spot.end, 3),
        "parts": [{"start": round(start, 3), "end": round(end, 3)} for start, end in clip.parts],
        "edges": edges,
        "speaker": spot.speaker_title,
        # The lead-in, the line before the reaction, and what is said after it.
        "words": [x.strip() for x in (text[:before], text[before:after], text[after:])],
        "draftTitle": spot.draft_title,
        "isClip": bool(spot.clip and not spot.dismissed),
        "added": clip.suggested is None,
        "canReset": clip.parts != [clip.suggested or edges],
    }


def scaled(features: Scores) -> Scores:
    """Each feature stretched over 0 to 1, as scores are."""
    values = np.nan_to_num(features.values.astype(np.float32))
    low, high = np.percentile(values, FEATURE_PERCENTILES, axis=0)
    values = (values - low) / np.where(high > low, high - low, 1)
    return Scores(features.labels, features.hop, values.clip(0, 1))


def thinned(curves: Scores, span: Span, points: int, *, peaks: bool) -> dict[str, Any]:
    """A point is the mean of its frames or, so that short events stay visible, their peak."""
    frames = frames_of(span, curves.hop)
    values = curves.values[frames].astype(np.float64)
    stride = max(1, -(-len(values) // points))
    firsts = np.arange(0, len(values), stride)
    if peaks:
        values = np.maximum.reduceat(values, firsts)
    else:
        values = np.add.reduceat(values, firsts) / np.diff(firsts, append=len(values))[:, None]
    return {
        "start": frames.start * curves.hop,
        "step": stride * curves.hop,
        "curves": dict(zip(curves.labels, values.round(3).T.tolist(), strict=True)),
    }


def page_state(status: Status, user: User, known_revision: str = "") -> Json:
    """The jobs, and the `result` unless the page has that revision already."""
    current, pending = status.current, status.pending
    jobs = {
        "analysis": pending.job if pending else None,
        "words": status.words_job,
        "transcript": current.recording.transcript_job if current else None,
        "writing": writing_jobs(current.recording_id).first() if current else None,
    }
    state: Json = {"jobs": {name: _job(job) for name, job in jobs.items()}}
    if current and str(current.recording.summary.revision) != known_revision:
        state["result"] = _result(Episode(current), user)
    if not current and pending and (partial := load_partial(pending, "result")):
        labels = [{"label": label} for label in pending.detector.rules.labels]
        state["partial"] = partial | {"thresholds": labels}
    return state


def _result(episode: Episode, user: User) -> Json:
    analysis, recording = episode.analysis, episode.recording
    header, defaults = analysis.find_evidence_header(), analysis.detector.rules.thresholds
    others = recording.analyses.finished().exclude(pk=analysis.pk).select_related("detector")
    speaker_edit = episode.last_step("speaker_edits", user)
    correction = episode.last_step("corrections", user)
    titles = {speaker.pk: speaker.title for speaker in episode.speakers}
    sentences = recording.sentences.values_list("start", "end", "text", "speaker", "pk")
    return {
        "revision": str(episode.summary.revision),
        "analysis": analysis.pk,
        "duration": episode.duration,
        "audio": playback_url(recording),
        "detector": analysis.detector.name,
        "version": analysis.detector.version,
        "otherResults": [(other.pk, str(other.detector)) for other in others],
        "warnings": analysis.warnings + ([fault] if (fault := recording.original_fault) else []),
        "damaged": not (header and is_whole(recording.peaks)),
        "events": event_rows(episode.events),
        "totals": episode.summary.totals,
        "summary": episode.summary.abstract,
        "best": [spot.pk for spot in episode.best],
        "hotSpots": [card(spot) for spot in episode.all_spots if spot.kind == REACTION],
        "passages": [card(spot) for spot in episode.all_spots if spot.kind == PASSAGE],
        "passageSeconds": recording.passage_seconds,
        "chapters": list(recording.chapters.values(*_CHAPTER_FIELDS, key=F("pk"))),
        "timestampsWarning": timestamps_warning(x.span for x in episode.chapters),
        "speakers": _speakers(episode),
        "speakerCount": recording.speaker_count,
        "speakerUndo": speaker_edit and speaker_edit.action,
        "sentences": [[*row, titles.get(speaker, ""), pk] for *row, speaker, pk in sentences],
        "gaps": [(x.start, x.end) for x in episode.wordless() if x.duration >= SHORTEST_GAP],
        "transcribed": episode.summary.transcribed,
        "canUndoWords": bool(episode.last_step("word_edits", user)),
        "thresholds": [
            {"label": label, "value": value, "initial": defaults[label]}
            for label, value in analysis.rules.thresholds.items()
        ],
        "features": header.features if header else [],
        "changePoints": [round(time, 2) for time in header.change_points] if header else [],
        "corrections": recording.corrections.count(),
        "canUndo": bool(correction),
        "canUndoSpeaker": bool(correction and "exact" in (correction.added or {})),
    }


def _job(job: Job | None) -> Json | None:
    if job is None or job.state == State.DONE:
        return None
    return {name: getattr(job, name) for name in ("state", "active", "stage", "progress", "error")}


def _speakers(episode: Episode) -> list[Json]:
    merged = set(episode.recording.speakers.values_list("merged_into", flat=True))
    return [
        {"id": row.pk, "name": row.title, "seconds": row.seconds, "gender": row.gender}
        | {"named": bool(row.person_id), "merged": row.pk in merged}
        | {"corrected": bool(row.gender_correction)}
        for row in episode.speakers
    ]
