"""Whatever a person does to a suggestion makes it their clip."""

from collections.abc import Callable, Iterable, Sequence
from dataclasses import astuple
from typing import Any

from django import forms
from django.contrib.auth.models import User
from django.core.exceptions import ValidationError

from aedweb.analyses.models import Clip, HotSpot
from aedweb.common.forms import LineField
from aedweb.episodes.changes.base import ID, SpanForm, change, require, span_within
from aedweb.episodes.episode import Episode
from aedweb.recordings.models import Recording
from detection.core.events import REACTION, Parts, Span, intersect_spans, subtract_spans

LONGEST_CLIP_SECONDS = 3600
LONGEST_TIGHTENED_SECONDS = 600
MOST_PARTS = 500
PASSAGE_SECONDS = (20, 30, 45, 60, 90, 120)
_TICK = forms.BooleanField(required=False)
_MARKS = dict.fromkeys(("starred", "dismissed", "tightened"), _TICK)
Fields = dict[str, Any]


class ClipForm(SpanForm):
    title = LineField(required=False)

    def span_within(self, duration: float) -> Span:
        return _as_clip(super().span_within(duration))


def add_clip(recording: Recording, span: Span, title: str = "") -> None:
    """A card that has these edges already is kept, and comes back if it was dismissed."""
    same = recording.hot_spots.filter(start=span.start, end=span.end)
    if spot := same.shown().first() or same.first():
        spot.decide(title=title or spot.title, dismissed=False)
    else:
        new_clip(recording, [span], title).save()


def new_clip(recording: Recording, parts: Sequence[Span], title: str = "") -> Clip:
    """It takes the place of the best hot spot that it covers."""
    span = Parts(parts).span
    covered = recording.hot_spots.filter(kind=REACTION, start__lt=span.end, end__gt=span.start)
    score = covered.values_list("score", flat=True).first() or 0
    return Clip(recording=recording, title=title, score=score, **with_parts(parts))


def _as_clip(span: Span) -> Span:
    if span.duration > LONGEST_CLIP_SECONDS:
        raise ValidationError("A clip can be at most an hour long.")
    return span


@change(**ClipForm.base_fields)
def add_hot_spot(episode: Episode, user: User, start: float, end: float, title: str = "") -> None:
    add_clip(episode.recording, span_within(episode.duration, start, end), title)


@change(seconds=forms.IntegerField(min_value=PASSAGE_SECONDS[0], max_value=PASSAGE_SECONDS[-1]))
def set_passage_length(episode: Episode, user: User, seconds: int) -> None:
    Recording.objects.filter(pk=episode.recording.pk).update(passage_seconds=seconds)


def tighten(episode: Episode, values: Fields, clip: Clip | None = None) -> None:
    """Turns `tightened` into the fields of a clip. It reads the sound, so call it unlocked."""
    if (wanted := values.pop("tightened", None)) is None:
        return
    from detection.interpret.cuts import tightened

    clip = clip or spot_with(episode, values["key"]).as_clip()
    rows = loose = clip.untightened or clip.parts
    if wanted:
        if clip.extent.duration > LONGEST_TIGHTENED_SECONDS:
            raise ValidationError("Only a clip of up to ten minutes can be tightened.")
        parts, source = Parts(clip.as_input().parts), episode.recording.original_path()
        rows = _rows(tightened(parts, *episode.near(parts.span), source, episode.language))
    values |= _cut(rows, loose, clip.extent)


@change(tighten, key=ID, title=LineField(required=False), **_MARKS)
def mark_hot_spot(episode: Episode, user: User, key: int, **marks: object) -> None:
    spot_with(episode, key).decide(**marks)


@change(key=ID, **SpanForm.base_fields)
def trim_hot_spot(episode: Episode, user: User, key: int, start: float, end: float) -> None:
    """Cuts stay, unless an edge is put among the words that were struck from the start or end."""
    spot, span = spot_with(episode, key), span_within(episode.duration, start, end)
    old = (clip := spot.as_clip()).extent
    start = old.start if span.start == round(clip.parts[0][0], 3) else span.start
    new = Span(start, old.end if span.end == round(clip.parts[-1][1], 3) else span.end)

    def trimmed(parts: Parts) -> Iterable[Span]:
        cuts = subtract_spans([old], parts)
        stay = (x for x in cuts if x.overlap(parts.span) or x.overlap(new) == x.duration)
        return subtract_spans([new], stay)

    spot.decide(**_edited(clip, trimmed, new))


@change(key=ID)
def reset_edges(episode: Episode, user: User, key: int) -> None:
    clip = (spot := spot_with(episode, key)).as_clip()
    spot.decide(**with_parts([Span(*clip.suggested) if clip.suggested else clip.extent]))


def _find_cuts(episode: Episode, values: Fields) -> None:
    from detection.interpret.cuts import cut_out, put_back

    clip, source = spot_with(episode, values["key"]).as_clip(), episode.recording.original_path()
    stretch = span_within(episode.duration, values.pop("start"), values.pop("end"))
    edges, (words, _) = clip.extent, episode.near(clip.extent)
    edit = cut_out if (struck := values.pop("struck", False)) else put_back
    # With the first or last word, the edge returns to where it was.
    times = [edges.start, *(x.span.middle for x in words), edges.end]
    times = [time for time in times if edges.start <= time <= edges.end]
    back = [x for x in (Span(*times[:2]), Span(*times[-2:])) if x.overlap(stretch) and not struck]
    values |= _edited(clip, lambda x: [*edit(x, stretch, words, source), *back], edges)


@change(_find_cuts, key=ID, struck=_TICK, **SpanForm.base_fields)
def strike_words(episode: Episode, user: User, key: int, **fields: object) -> None:
    """Those from `start` to `end` are `struck` out, or else put back."""
    spot_with(episode, key).decide(**fields)


def with_parts(parts: Sequence[Span]) -> Fields:
    return _cut(_rows(parts), None, Parts(parts).span)


def _edited(clip: Clip, edit: Callable[[Parts], Iterable[Span]], edges: Span) -> Fields:
    """The untightened parts are edited too, so that undoing Tighten undoes nothing else."""
    both = (x and edit(Parts(Span(*row) for row in x)) for x in (clip.parts, clip.untightened))
    parts, loose = (x if x is None else _rows(intersect_spans(x, [edges])) for x in both)
    return _cut(parts, loose, edges)


def _cut(rows: object, loose: object, edges: Span) -> Fields:
    loose = None if loose == rows else loose
    return {"parts": rows, "untightened": loose, "edges": [*astuple(_as_clip(edges))]}


def _rows(parts: Iterable[Span]) -> list[list[float]]:
    if not (rows := [[part.start, part.end] for part in parts]):
        raise ValidationError("All of that is struck out. Put some of it back first.")
    if len(rows) > MOST_PARTS:
        raise ValidationError(f"A clip can have at most {MOST_PARTS} parts.")
    return rows


def spot_with(episode: Episode, key: int) -> HotSpot:
    spot = episode.recording.hot_spots.filter(pk=key).first()
    return require(spot, "That hot spot is no longer there.")
