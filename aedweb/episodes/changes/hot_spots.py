from django import forms
from django.contrib.auth.models import User
from django.core.exceptions import ValidationError

from aedweb.analyses.transcribing import request_transcript
from aedweb.common.forms import LineField
from aedweb.episodes.changes.base import Change, SpanForm
from aedweb.episodes.episode import Episode
from aedweb.episodes.models import HotSpotEdit
from aedweb.episodes.picks import Pick
from detection.core.events import (
    SPEECH,
    Span,
    intersect_spans,
    spans_of,
    subtract_spans,
    total_seconds,
)

LONGEST_CLIP_SECONDS = 3600
WORTH_TRANSCRIBING_SECONDS = 0.5


class ClipForm(SpanForm):
    title = LineField(required=False)

    def span_within(self, duration: float) -> Span:
        span = super().span_within(duration)
        if span.duration > LONGEST_CLIP_SECONDS:
            raise ValidationError("A clip can be at most an hour long.")
        return span


class AddHotSpot(Change, ClipForm):
    def apply(self, episode: Episode, user: User) -> None:
        span = self.span_within(episode.duration)
        edit = HotSpotEdit(anchor_start=span.start, anchor_end=span.end, added=True)
        edit.title = self.cleaned_data["title"]
        _move(episode, edit, span)


class _HotSpotChange(Change):
    key = forms.CharField()

    def pick_in(self, episode: Episode) -> Pick:
        for pick in episode.picks:
            if pick.key == self.cleaned_data["key"]:
                return pick
        raise ValidationError("That hot spot is no longer there.")


class MarkHotSpot(_HotSpotChange):
    """Sets only the fields that were sent."""

    title = LineField(required=False)
    starred = forms.BooleanField(required=False)
    dismissed = forms.BooleanField(required=False)

    def apply(self, episode: Episode, user: User) -> None:
        edit = self.pick_in(episode).edit
        for field in {"title", "starred", "dismissed"}.intersection(self.data):
            setattr(edit, field, self.cleaned_data[field])
        _store(episode, edit)


class TrimHotSpot(_HotSpotChange, ClipForm):
    def apply(self, episode: Episode, user: User) -> None:
        edit = self.pick_in(episode).edit
        edit.trimmed = True
        _move(episode, edit, self.span_within(episode.duration))


class ResetEdges(_HotSpotChange):
    def apply(self, episode: Episode, user: User) -> None:
        pick = self.pick_in(episode)
        if pick.detected is None:
            raise ValidationError("The detector has no hot spot here to go back to.")
        pick.edit.trimmed = False
        _move(episode, pick.edit, pick.detected.span)


def _move(episode: Episode, edit: HotSpotEdit, span: Span) -> None:
    edit.start, edit.end = span.start, span.end
    _store(episode, edit)
    request_words(episode, [span])


def _store(episode: Episode, edit: HotSpotEdit) -> None:
    edit.recording = episode.recording
    if not edit.changes_nothing:
        edit.save()
    elif edit.pk:
        edit.delete()


def request_words(episode: Episode, spans: list[Span]) -> None:
    """Queue a transcript of whatever talk in the spans has none yet."""
    talk = intersect_spans(spans, spans_of(episode.detected, SPEECH))
    missing = subtract_spans(talk, episode.evidence.transcript.transcribed)
    if total_seconds(missing) >= WORTH_TRANSCRIBING_SECONDS:
        request_transcript(episode.analysis, spans=missing)
