"""The transcript as WebVTT and SRT, with cues for the sounds around it."""

import html
import io
import textwrap
from bisect import bisect_right
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from itertools import accumulate

import webvtt

from detection.core.events import SILENCE, SPEECH, TOKEN, Event, Span, Word, spans_of
from detection.exports.episode import Episode
from detection.exports.names import one_line

_LINE_LENGTH = 42
_MAX_SECONDS = 7.0
_PAUSE = 1.0
_SENTENCE_ENDS = tuple(".?!…。？！")
# SRT has no escapes, and its players act on tags and on {\codes}.
_SRT_LOOKALIKES = str.maketrans("<>{}", "‹›｛｝")


@dataclass(frozen=True, order=True)
class _Cue:
    span: Span
    text: str
    speaker: str = ""


def write_vtt(episode: Episode) -> str:
    captions = []
    for cue in _cues(episode):
        lines = [html.escape(line, quote=False) for line in _wrap(cue.text)]
        if cue.speaker:
            lines[0] = f"<v {html.escape(cue.speaker, quote=False)}>{lines[0]}"
        captions.append(_caption(cue.span, lines))
    return _write(captions, "vtt")


def write_srt(episode: Episode) -> str:
    """A speaker is named where the voice changes."""
    captions, speaker = [], ""
    for cue in _cues(episode):
        name = f"{cue.speaker}: " if cue.speaker not in ("", speaker) else ""
        speaker = cue.speaker or speaker
        captions.append(_caption(cue.span, _wrap((name + cue.text).translate(_SRT_LOOKALIKES))))
    return _write(captions, "srt")


def _write(captions: list[webvtt.Caption], format: str) -> str:
    output = io.StringIO()
    webvtt.WebVTT(captions=captions).write(output, format=format)
    return output.getvalue().rstrip() + "\n"


def _wrap(text: str) -> list[str]:
    return textwrap.wrap(text, _LINE_LENGTH, break_long_words=False, break_on_hyphens=False)


def _caption(span: Span, lines: list[str]) -> webvtt.Caption:
    start = round(span.start * 1000)
    # A cue must end after it starts.
    return webvtt.Caption(_stamp(start), _stamp(max(start + 1, round(span.end * 1000))), lines)


def _stamp(milliseconds: int) -> str:
    minutes, rest = divmod(milliseconds, 60_000)
    return f"{minutes // 60:02}:{minutes % 60:02}:{rest / 1000:06.3f}"


def _cues(episode: Episode) -> list[_Cue]:
    labels = {event.label for event in episode.events} - {SPEECH, SILENCE, TOKEN}
    sounds = [
        _Cue(span, f"[{one_line(label).replace('_', ' ')}]")
        for label in labels
        for span in spans_of(episode.events, label)
    ]
    return sorted([*sounds, *(cue for cue in _spoken(episode) if cue.text)])


def _spoken(episode: Episode) -> Iterator[_Cue]:
    words = sorted(episode.words, key=lambda word: word.span.start)
    held: list[Word] = []
    voice = ""
    for word, speaker in zip(words, _speakers(words, episode.events), strict=True):
        if held and (_breaks(held, word) or (speaker and voice and speaker != voice)):
            yield _cue(held, voice)
            held, voice = [], ""
        held.append(word)
        voice = voice or speaker
    if held:
        yield _cue(held, voice)


def _cue(words: list[Word], speaker: str) -> _Cue:
    text = one_line("".join(word.text for word in words))
    return _Cue(Span(words[0].span.start, words[-1].span.end), text, one_line(speaker))


def _breaks(held: list[Word], word: Word) -> bool:
    return (
        held[-1].text.rstrip().endswith(_SENTENCE_ENDS)
        or word.span.start - held[-1].span.end > _PAUSE
        or word.span.end - held[0].span.start > _MAX_SECONDS
        or len(_wrap("".join(each.text for each in (*held, word)).strip())) > 2
    )


def _later_end(one: Event, other: Event) -> Event:
    return one if one.span.end > other.span.end else other


def _speakers(words: list[Word], events: Sequence[Event]) -> Iterator[str]:
    """For each word, the latest turn that is under way at its middle."""
    turns = sorted(event for event in events if event.label == SPEECH)
    starts = [turn.span.start for turn in turns]
    longest: list[Event] = list(accumulate(turns, _later_end))
    for word in words:
        last = bisect_right(starts, word.span.middle) - 1
        candidates = (turns[last], longest[last]) if last >= 0 else ()
        yield next((turn.speaker for turn in candidates if turn.span.end > word.span.middle), "")
