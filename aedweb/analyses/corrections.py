"""Replays people's corrections over the detector's events and the transcriber's words."""

from bisect import bisect_left, bisect_right
from collections import defaultdict
from collections.abc import Iterable, Sequence
from dataclasses import replace
from functools import lru_cache
from operator import attrgetter

from aedweb.analyses.models import Correction
from aedweb.recordings.models import Recording
from aedweb.recordings.transcripts import load_transcript, transcript_version
from detection.core.events import SILENCE, SPEECH, Event, Span, Word, subtract_spans
from detection.core.transcript import Transcript
from detection.speech.corrections import replace_word, respelled

# Another analysis puts a corrected event's edges a little differently, by up to a frame of the
# coarsest engine. What then sticks out is the same event, not a new one.
SLIVER_SECONDS = 1.0
_middle = attrgetter("span.middle")


def apply_corrections(detected: Sequence[Event], corrections: Iterable[Correction]) -> list[Event]:
    lanes: dict[str, list[Event]] = defaultdict(list)
    for event in sorted(detected, key=lambda event: event.span.start):
        lanes[event.label].append(event)
    turns = list(lanes[SPEECH])
    for correction in corrections:
        if removed := correction.removed:
            _replace(lanes[removed["label"]], Span(removed["start"], removed["end"]), [])
        if added := correction.added:
            span = Span(added["start"], added["end"])
            speaker = main_speaker(turns, Span(*added["voice"])) if added["voice"] else ""
            event = Event(span, added["label"], speaker=speaker, gender=added["gender"])
            _replace(lanes[SILENCE], span, [])
            _replace(lanes[event.label], span, [event], exact="exact" in added)
    events = [event for lane in lanes.values() for event in lane]
    return sorted(events, key=lambda event: (event.span.start, event.span.end, event.label))


def main_speaker(turns: Sequence[Event], span: Span) -> str:
    """Who talks most during the span. `turns` are sorted and do not overlap."""
    talked: dict[str, float] = defaultdict(float)
    for turn in turns[_touching(turns, span)]:
        talked[turn.speaker] += turn.span.overlap(span)
    return max(talked, key=talked.__getitem__, default="")


def _touching(lane: Sequence[Event], span: Span) -> slice:
    first = bisect_right(lane, span.start, key=lambda event: event.span.end)
    return slice(first, bisect_left(lane, span.end, key=lambda event: event.span.start))


def _replace(lane: list[Event], span: Span, events: list[Event], *, exact: bool = False) -> None:
    touched, kept = _touching(lane, span), list(events)
    for event in lane[touched]:
        mostly_inside = event.span.overlap(span) > event.span.duration / 2
        for rest in subtract_spans([event.span], [span]):
            if exact or rest.duration > SLIVER_SECONDS or not mostly_inside:
                kept.append(replace(event, span=rest))
    lane[touched] = sorted(kept)


def corrected_transcript(recording: Recording) -> Transcript:
    edits = tuple(recording.word_edits.values_list("pk", flat=True))
    version = recording.folder, *transcript_version(recording)
    return _corrected(recording, version, edits, tuple(recording.names))


@lru_cache(maxsize=2)
def _corrected(recording: Recording, version: tuple, edits: tuple, names: tuple) -> Transcript:
    """Edits are only ever added or deleted, so their ids say what they are."""
    transcript = load_transcript(recording)
    words, steps = list(transcript.words), list(recording.word_edits.all())
    if names:
        # What a person has replaced must still be there to be found.
        own = {x for step in steps for old, _ in replace_word(words, step.old, "?") for x in old}
        others = respelled([x for x in words if x not in own], names, transcript.language)
        words = sorted([*own, *others], key=_middle)
    for edit in steps:
        if edit.old:
            places = {id(word): index for index, word in enumerate(words)}
            for before, after in reversed(replace_word(words, edit.old, edit.new)):
                first = places[id(before[0])]
                words[first : first + len(before)] = after
        else:
            # By their middles, since words that are transcribed again have slightly other edges.
            first, end = (bisect_left(words, time, key=_middle) for time in edit.span or ())
            words[first:end] = [Word(Span(*word[:2]), word[2]) for word in edit.words]
    words.sort(key=lambda word: word.span.start)
    return replace(transcript, words=tuple(words))
