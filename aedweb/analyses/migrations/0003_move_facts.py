"""Moves what 0.1 stored to its owner. It changes no file, so it can simply be run again.

Whatever is derived is marked as stale, and rebuilt when the site starts.
"""

import re
from collections import defaultdict
from pathlib import Path

from django.db import migrations

from detection.core.archive import read_archive
from detection.core.errors import ModelError
from detection.core.events import (
    Span,
    Word,
    intersect_spans,
    merge_spans,
    subtract_spans,
    total_seconds,
)
from detection.core.transcript import Transcript

COPY_DETECTED_HOT_SPOTS = """
    INSERT INTO analyses_hotspot (
        recording_id, kind, start, "end", score, text, reactions, reaction_labels,
        why, title, starred, dismissed, trimmed, added
    )
    SELECT recording_id, 'reaction', start, "end", score, text, reactions, reaction_labels,
        '', '', FALSE, FALSE, FALSE, FALSE
    FROM analyses_oldhotspot JOIN analyses_analysis ON analyses_analysis.id = analysis_id
    WHERE is_current
"""
COPY_CORRECTIONS = """
    INSERT INTO analyses_correction (recording_id, author_id, removed, added)
    SELECT recording_id, author_id, removed, added FROM episodes_correction ORDER BY id
"""


def move_facts(apps, schema_editor):
    recordings = apps.get_model("recordings", "Recording").objects
    for pk in list(recordings.values_list("pk", flat=True)):
        recording = recordings.get(pk=pk)
        analyses = list(recording.analyses.exclude(finished_at=None).order_by("-is_current", "-id"))
        if analyses:
            _move_rules(recording, analyses, _move_words(recording, analyses))
            _move_names(recording, analyses[0])
            _move_hot_spot_edits(recording)
            _move_summary(apps, analyses[0])
    _move_jobs(apps)


def _move_words(recording, analyses):
    """Each evidence file had words of its own. The shown one's come first; the rest fill gaps."""
    language = recording.show.language if recording.show else ""
    known, version = [], [0, 0]
    for analysis in analyses:
        try:
            header, _ = read_archive(Path(analysis.evidence.path), "evidence", 1)
        except (ModelError, OSError, ValueError):
            continue
        if known and language not in ("", header["language"]):
            continue
        heard = Transcript(tuple(Word(Span(*word[:2]), word[2]) for word in header["words"]))
        repeated = {word for span in known for word in heard.words_in(span)}
        words = [[*_pair(word.span), word.text] for word in heard.words if word not in repeated]
        if spans := subtract_spans(_spans(header["transcribed"]), known):
            piece = recording.transcript_pieces.create(
                language="" if known else header["language"],
                spans=list(map(_pair, spans)),
                words=words,
            )
            known, version = merge_spans([*known, *spans]), [version[0] + 1, piece.pk]
    return version


def _move_rules(recording, analyses, words):
    recording.speaker_count = analyses[0].rules_json["speaker_count"]
    recording.save(update_fields=["speaker_count"])
    for analysis in analyses:
        defaults = _thresholds(analysis.detector.rules_json)
        changed = {
            label: value
            for label, value in _thresholds(analysis.rules_json).items()
            if defaults.get(label, value) != value
        }
        for label, value in changed.items():
            recording.thresholds.create(detector=analysis.detector, label=label, value=value)
        # So the stored events stay as they are until one of these changes.
        count = analysis.rules_json["speaker_count"]
        analysis.events_from = {"thresholds": changed, "speaker_count": count, "words": words}
        analysis.save(update_fields=["events_from"])


def _move_names(recording, analysis):
    """Voices with one name were merged, and that name could be another speaker's number."""
    groups = defaultdict(list)
    for name in recording.speaker_names.all():
        groups[name.name].append(_spans(name.turns))
    if not groups:
        return
    voices = defaultdict(list)
    for event in analysis.events.exclude(speaker=""):
        voices[int(event.speaker[1:])].append(Span(event.start, event.end))
    for name, members in groups.items():
        rows = [_pinned_speaker(recording, turns, voices) for turns in members]
        numbered = re.fullmatch(r"Speaker ([0-9]{1,6})", name)
        number = int(numbered[1]) if numbered else rows[0].number
        first = next((row for row in rows if row.number == number), rows[0])
        first.number, first.name = number, "" if numbered else name
        first.save()
        for row in rows:
            if row is not first:
                row.merged_into = first
                row.save()


def _pinned_speaker(recording, turns, voices):
    shared = {number: total_seconds(intersect_spans(turns, x)) for number, x in voices.items()}
    own = max(shared, key=shared.get, default=1)
    others = [span for number, spans in voices.items() if number != own for span in spans]
    return recording.speakers.create(
        pinned=True,
        number=own,
        turns=list(map(_pair, turns)),
        others=list(map(_pair, subtract_spans(others, turns))),
    )


def _move_hot_spot_edits(recording):
    kept = ("start", "end", "score", "title", "starred", "dismissed", "trimmed", "added")
    for edit in recording.hot_spot_edits.all():
        fields = {name: getattr(edit, name) for name in kept}
        recording.hot_spots.create(anchor=[edit.anchor_start, edit.anchor_end], **fields)


def _move_summary(apps, analysis):
    totals = analysis.totals
    apps.get_model("analyses", "Summary").objects.create(
        recording_id=analysis.recording_id,
        stale=True,
        hot_spot_count=analysis.hot_spot_count,
        totals=totals,
        strip=analysis.strip,
        speech=totals.get("speech", 0),
        music=totals.get("music", 0),
        music_under_speech=totals.get("speech_over_music", 0),
    )


def _move_jobs(apps):
    """A transcription was of an analysis, and is now of the recording."""
    analyses = apps.get_model("analyses", "Analysis").objects
    recordings = apps.get_model("recordings", "Recording").objects
    owners = dict(analyses.values_list("pk", "recording"))
    jobs = apps.get_model("jobs", "Job").objects.filter(name="transcribe")
    # Of each kind, a recording points to the last that is unfinished or else to the last.
    for job in sorted(jobs, key=lambda job: (job.state in ("queued", "running"), job.pk)):
        if not (owner := owners.get(job.arguments["analysis_id"])):
            job.delete()
            continue
        whole = job.arguments["whole"]
        job.arguments = {"recording_id": owner, "whole": whole}
        job.save(update_fields=["arguments"])
        recordings.filter(pk=owner).update(**{"transcript_job" if whole else "words_job": job})


def _thresholds(rules):
    return {row["label"]: row["threshold"] for row in rules["labels"]}


def _spans(pairs):
    return [Span(*pair) for pair in pairs]


def _pair(span):
    return [span.start, span.end]


class Migration(migrations.Migration):
    dependencies = [
        ("analyses", "0002_owners"),
        ("episodes", "0001_initial"),
        ("jobs", "0002_names"),
    ]

    operations = [
        migrations.RunSQL([COPY_DETECTED_HOT_SPOTS, COPY_CORRECTIONS]),
        migrations.RunPython(move_facts),
    ]
