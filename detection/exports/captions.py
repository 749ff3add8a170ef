"""The transcript as text, and as WebVTT and SRT with cues for the sounds in its pauses.

Cues never overlap, because many players show only one at a time.
"""

import html
import io
import textwrap
from bisect import bisect_right
from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass
from itertools import pairwise

import webvtt

from detection.core.clock import clock
from detection.core.events import (
    SILENCE,
    SPEECH,
    TOKEN,
    Event,
    Span,
    Word,
    spans_of,
    subtract_spans,
)
from detection.exports.episode import EpisodeContent, one_line, rounded, shorten
from detection.speech.lexicon import ends_sentence
from detection.speech.sentences import sentences, text_of

_VTT_LINE = 42
# The podcast namespace's limit.
_SRT_LINE = 32
_LINES = 2
_MAX_SECONDS = 7.0
_CUE_PAUSE, _PARAGRAPH_PAUSE = 1.0, 4.0
# A monologue gets a new paragraph at the first sentence after this long.
_LONGEST_PARAGRAPH = 45.0
# A bed would flash up in every breath.
_SHORTEST_REMNANT = 1.0
# SRT has no escapes, and its players act on tags and on {\codes}.
_SRT_LOOKALIKES = str.maketrans("<>{}", "‹›｛｝")
_UNKNOWN = "Unknown"


@dataclass(frozen=True, order=True)
class _Cue:
    span: Span
    lines: Sequence[str]
    speaker: str = ""


# From a cue's text, its speaker and the speaker before, to its lines.
_Wrap = Callable[[str, str, str], list[str]]


def write_text(episode: EpisodeContent) -> str:
    """A paragraph for each turn."""
    words = sorted(episode.words, key=lambda word: word.span.start)
    openings = {sentence.span.start for sentence in sentences(words)}

    def is_complete(held: list[Word], coming: list[Word], speaker: str) -> bool:
        start = coming[0].span.start
        is_long = start in openings and start - held[0].span.start > _LONGEST_PARAGRAPH
        return is_long or start - held[-1].span.end > _PARAGRAPH_PAUSE

    paragraphs = []
    speakers = word_speakers(words, episode.events)
    for said, speaker in group_words(([word] for word in words), speakers, is_complete):
        name = f" {one_line(speaker)}:" if speaker else ""
        paragraphs.append(f"[{clock(said[0].span.start)}]{name} {one_line(text_of(said))}\n")
    return "\n".join(paragraphs)


def write_vtt(episode: EpisodeContent) -> str:
    captions = []
    for cue in _cues(episode, _vtt_lines):
        lines = [html.escape(line, quote=False) for line in cue.lines]
        if cue.speaker:
            lines[0] = f"<v {html.escape(cue.speaker, quote=False)}>{lines[0]}"
        captions.append(_caption(cue.span, lines))
    return _write(captions, "vtt")


def write_srt(episode: EpisodeContent) -> str:
    captions = [
        _caption(cue.span, [line.translate(_SRT_LOOKALIKES) for line in cue.lines])
        for cue in _cues(episode, _srt_lines)
    ]
    return _write(captions, "srt")


def word_speakers(words: Sequence[Word], events: Sequence[Event]) -> Iterator[str]:
    """Each has its sentence's, as on the page, since turns are timed less finely than words.

    A sentence outside all turns has none.
    """
    talk = spans_of(events, SPEECH)
    for sentence in sentences(words, events, keep_all=True):
        index = bisect_right(talk, sentence.span.start, key=lambda span: span.end)
        in_turn = index < len(talk) and talk[index].start < sentence.span.end
        yield from [sentence.speaker if in_turn else ""] * len(sentence.words)


def group_words(
    units: Iterable[list[Word]],
    speakers: Iterable[str],
    is_complete: Callable[[list[Word], list[Word], str], bool],
) -> Iterator[tuple[list[Word], str]]:
    """Paragraphs, cues or phrases with their speaker. A unit of words is never parted.

    A group ends where another speaker starts, or where it `is_complete` before the coming unit.
    """
    held: list[Word] = []
    voice = ""
    for unit, speaker in zip(units, speakers, strict=True):
        is_new_voice = speaker and voice and speaker != voice
        if held and (is_new_voice or is_complete(held, unit, voice or speaker)):
            yield held, voice
            held, voice = [], ""
        held += unit
        voice = voice or speaker
    if held:
        yield held, voice


def _vtt_lines(text: str, speaker: str, before: str) -> list[str]:
    return textwrap.wrap(text, _VTT_LINE, break_on_hyphens=False)


def _srt_lines(text: str, speaker: str, before: str) -> list[str]:
    """A name holds until the next one. It is repeated before words that could pass for a name."""
    if speaker != before or (speaker and ":" in text):
        name = shorten((speaker or _UNKNOWN).replace(":", "꞉"), _SRT_LINE - 1)
        text = f"{name}: {text}"
    return textwrap.wrap(text, _SRT_LINE, break_on_hyphens=False)


def _write(captions: list[webvtt.Caption], format: str) -> str:
    output = io.StringIO()
    webvtt.WebVTT(captions=captions).write(output, format=format)
    return output.getvalue().rstrip() + "\n"


def _caption(span: Span, lines: list[str]) -> webvtt.Caption:
    return webvtt.Caption(clock(span.start, 3), clock(span.end, 3), lines)


def _cues(episode: EpisodeContent, wrap: _Wrap) -> list[_Cue]:
    spoken = list(_one_at_a_time(list(_spoken(episode, wrap))))
    return sorted([*spoken, *_sounds(episode.events, [cue.span for cue in spoken])])


def _spoken(episode: EpisodeContent, wrap: _Wrap) -> Iterator[_Cue]:
    words = sorted((x for x in episode.words if one_line(x.text)), key=lambda x: x.span.start)
    before = ""

    def is_complete(held: list[Word], coming: list[Word], speaker: str) -> bool:
        return (
            ends_sentence(held[-1].text)
            or coming[0].span.start - held[-1].span.end > _CUE_PAUSE
            or coming[0].span.end - held[0].span.start > _MAX_SECONDS
            or len(wrap(one_line(text_of(held + coming)), speaker, before)) > _LINES
        )

    speakers = map(one_line, word_speakers(words, episode.events))
    for said, speaker in group_words(([word] for word in words), speakers, is_complete):
        lines = wrap(one_line(text_of(said)), speaker, before)
        yield _Cue(Span(said[0].span.start, said[-1].span.end), lines, speaker)
        before = speaker


def _one_at_a_time(cues: list[_Cue]) -> Iterator[_Cue]:
    """In whole milliseconds, each ending after it starts and before the next one does."""
    free_from = 0
    for number, cue in enumerate(cues, 1):
        until = min([cue.span.end, *(after.span.start for after in cues[number : number + 1])])
        start = max(free_from, round(cue.span.start * 1000))
        free_from = max(start + 1, round(until * 1000))
        yield _Cue(Span(start / 1000, free_from / 1000), cue.lines, cue.speaker)


def _sounds(events: Sequence[Event], taken: list[Span]) -> Iterator[_Cue]:
    """A line for each sound, in a new cue whenever one starts or stops."""
    changes: dict[float, set[str]] = {}
    for label in {event.label for event in events} - {SPEECH, SILENCE, TOKEN}:
        whole = set(map(rounded, spans_of(events, label)))
        for span in subtract_spans(whole, taken):
            if span in whole or span.duration >= _SHORTEST_REMNANT:
                for time in (span.start, span.end):
                    changes.setdefault(time, set()).add(label)
    heard: set[str] = set()
    for start, end in pairwise(sorted(changes)):
        heard ^= changes[start]
        if heard:
            names = (shorten(one_line(x).replace("_", " "), _SRT_LINE - 2) for x in sorted(heard))
            yield _Cue(Span(start, end), [f"[{name}]" for name in names][:_LINES])
