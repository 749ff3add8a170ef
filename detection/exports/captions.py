"""The transcript as text, WebVTT and SRT, and where a line of any script may end.

Cues never overlap, because many players show only one at a time.
"""

import html
import io
import json
from bisect import bisect_left, bisect_right
from collections.abc import Callable, Iterable, Iterator, Sequence
from functools import cache, partial
from importlib.resources import files
from itertools import accumulate, groupby, pairwise
from math import inf
from typing import NamedTuple

import budoux
import icu
import regex
import webvtt

from detection.core import events
from detection.core.events import Span, Word, clock, spans_of, subtract_spans
from detection.core.transcript import UNSPACED
from detection.exports.episode import EpisodeContent, one_line, shorten
from detection.speech.corrections import without_fillers
from detection.speech.lexicon import ends_sentence
from detection.speech.sentences import sentences, text_of

_VTT_LINE = 42
# The podcast namespace's limit.
_SRT_LINE = 32
# In Chinese, Japanese and Korean, whose characters are twice as wide and say more.
_WIDE, _WIDE_LINE = regex.compile(r"[\p{ea=W}\p{ea=F}]"), 16
_LINES = 2
_MIN_SECONDS, _MAX_SECONDS = 0.7, 7.0
# How far a cue's start may move, so that it or its neighbour can be read.
_LEEWAY = 0.5
_PARAGRAPH_PAUSE = 4.0
# A monologue gets a new paragraph at the first sentence after this long.
_LONGEST_PARAGRAPH = 45.0
# A bed would flash up in every breath.
_SHORTEST_REMNANT = 1.0
# SRT has no escapes, and its players act on tags and on {\codes}.
_SRT_LOOKALIKES = str.maketrans("<>{}", "‹›｛｝")
_UNKNOWN = "Unknown"
# Each a speaker and their text.
_Turns = Sequence[tuple[str, str]]
# From a cue's turns and the speaker before them, to its lines.
_Layout = Callable[[_Turns, str], list[str]]
# Seconds between two pieces, which are then surely not of one word.
LONG_PAUSE = 1.0
_LONGEST_PHRASE = 8
_UNSPACED = regex.compile(f"[{UNSPACED}]")
# Not after an opening sign or a vowel that is written first; not before a closing sign, "ー",
# a small kana or a mark.
_ALLOWED = regex.compile(
    r"(?<![\s\p{lb=OP}«เ-ไ]|[“‘](?=\S))(?!\s*+(?:$|[\p{lb=CJ}\p{lb=NS}\p{lb=CL}\p{lb=CP}"
    r"\p{lb=EX}\p{lb=IS}\p{lb=IN}\p{lb=PO}\p{Pf}\p{M}ะาำๆฯ～]))"
)


class _Cue(NamedTuple):
    span: Span
    turns: _Turns
    before: str = ""


def shown_words(episode: EpisodeContent) -> list[Word]:
    words = sorted(episode.words, key=lambda word: word.span.start)
    return whole_words(words if episode.fillers else without_fillers(words, episode.language))


def write_text(episode: EpisodeContent) -> str:
    """A paragraph for each turn."""
    words = shown_words(episode)
    openings = {sentence.span.start for sentence in sentences(words)}

    def is_complete(held: list[Word], coming: Word, speaker: str) -> bool:
        start = coming.span.start
        is_long = start in openings and start - held[0].span.start > _LONGEST_PARAGRAPH
        return is_long or start - held[-1].span.end > _PARAGRAPH_PAUSE

    paragraphs = []
    speakers = word_speakers(words, episode)
    for said, speaker in group_words(words, speakers, is_complete):
        name = f" {one_line(speaker)}:" if speaker else ""
        paragraphs.append(f"[{clock(said[0].span.start)}]{name} {one_line(text_of(said))}\n")
    return "\n".join(paragraphs)


def word_speakers(words: Sequence[Word], episode: EpisodeContent) -> Iterator[str]:
    """Each has its sentence's, as on the page, since turns are timed less finely than words.

    A sentence outside all turns has none.
    """
    talk = spans_of(episode.events, events.SPEECH)
    for sentence in sentences(words, episode.events):
        index = bisect_right(talk, sentence.span.start, key=lambda span: span.end)
        in_turn = index < len(talk) and talk[index].start < sentence.span.end
        yield from [sentence.speaker if in_turn else ""] * len(sentence.words)


def group_words(
    words: Iterable[Word],
    speakers: Iterable[str],
    is_complete: Callable[[list[Word], Word, str], bool],
) -> Iterator[tuple[list[Word], str]]:
    """Paragraphs, cues or phrases with their speaker.

    A group ends where another speaker starts, or where it `is_complete` before the coming word.
    """
    held: list[Word] = []
    voice = ""
    for word, speaker in zip(words, speakers, strict=True):
        is_new_voice = speaker and voice and speaker != voice
        if held and (is_new_voice or is_complete(held, word, voice or speaker)):
            yield held, voice
            held, voice = [], ""
        held.append(word)
        voice = voice or speaker
    if held:
        yield held, voice


def _wrap(text: str, length: int) -> list[str]:
    extra = length / _WIDE_LINE - 1
    return wrap(one_line(text), lambda line: len(line) + extra * len(_WIDE.findall(line)) <= length)


def _vtt_lines(turns: _Turns, before: str) -> list[str]:
    lines = []
    for speaker, text in turns:
        own = html.escape("\n".join(_wrap(text, _VTT_LINE)), quote=False)
        if speaker:
            own = f"<v {html.escape(speaker, quote=False)}>{own}" + "</v>" * (len(turns) > 1)
        lines += own.split("\n")
    return lines


def _srt_lines(turns: _Turns, before: str) -> list[str]:
    """A name holds until the next one. It is repeated before words that could pass for a name."""
    lines: list[str] = []
    # Several sounds share a cue too, and have no speakers.
    is_dialogue = len({speaker for speaker, _ in turns}) > 1
    for speaker, text in turns:
        if speaker != before or is_dialogue or (speaker and ":" in text):
            name = shorten((speaker or _UNKNOWN).replace(":", "꞉"), _SRT_LINE - 1)
            text = f"{'- ' * bool(lines)}{name}: {text}"
        lines += _wrap(text.translate(_SRT_LOOKALIKES), _SRT_LINE)
        before = speaker
    return lines


def _write(episode: EpisodeContent, layout: _Layout, format: str) -> str:
    spoken = _joined(list(_spoken(episode, layout)), layout)
    sounds = _sounds(episode, [cue.span for cue in spoken])
    cues = sorted([*spoken, *sounds], key=lambda cue: cue.span.start)
    captions = [
        webvtt.Caption(clock(span.start, 3), clock(span.end, 3), layout(cue.turns, cue.before))
        for cue, span in zip(cues, _timed([x.span for x in cues], episode.duration), strict=True)
    ]
    webvtt.WebVTT(captions=captions).write(output := io.StringIO(), format=format)
    return output.getvalue().rstrip() + "\n"


write_vtt = partial(_write, layout=_vtt_lines, format="vtt")
write_srt = partial(_write, layout=_srt_lines, format="srt")


def _spoken(episode: EpisodeContent, layout: _Layout) -> Iterator[_Cue]:
    words, before = shown_words(episode), ""

    def is_complete(held: list[Word], coming: Word, speaker: str) -> bool:
        return (
            ends_sentence(held[-1].text)
            or _are_apart(Span(held[0].span.start, held[-1].span.end), coming.span)
            or len(layout([(speaker, text_of([*held, coming]))], before)) > _LINES
        )

    speakers = map(one_line, word_speakers(words, episode))
    for said, speaker in group_words(words, speakers, is_complete):
        span = Span(said[0].span.start, max(word.span.end for word in said))
        yield _Cue(span, [(speaker, "".join(word.text for word in said))], before)
        before = speaker


def _are_apart(first: Span, second: Span) -> bool:
    return second.start - first.end > LONG_PAUSE or second.end - first.start > _MAX_SECONDS


def _joined(cues: list[_Cue], layout: _Layout) -> list[_Cue]:
    """One that would only flash up joins the cue before it, or else the next, if both fit."""
    joined: list[_Cue] = []
    for cue, after in zip(cues, [*(x.span.start for x in cues[1:]), inf], strict=False):
        if joined and not _are_apart((last := joined[-1]).span, cue.span):
            voices = groupby([*last.turns, *cue.turns], key=lambda turn: turn[0])
            turns = [(name, "".join(text for _, text in own)) for name, own in voices]
            room = min(cue.span.start - last.span.start, after - cue.span.start)
            if room < _MIN_SECONDS and len(layout(turns, last.before)) <= _LINES:
                span = Span(last.span.start, max(last.span.end, cue.span.end))
                joined[-1] = _Cue(span, turns, last.before)
                continue
        joined.append(cue)
    return joined


def _timed(spans: list[Span], duration: float) -> Iterator[Span]:
    """One at a time. A short one stays on in the pause after it, or takes a neighbour's time."""
    starts = [*(span.start for span in spans), max([duration, *(span.end for span in spans)])]
    for n in reversed(range(len(spans))):
        starts[n] = max(0, starts[n] - _LEEWAY, min(starts[n], starts[n + 1] - _MIN_SECONDS))
    starts = [round(start, 3) for start in starts]
    for n, span in enumerate(spans):
        latest = spans[n + 1].start + _LEEWAY if n + 1 < len(spans) else starts[-1]
        wanted = min(starts[n] + _MIN_SECONDS, latest)
        starts[n + 1] = round(max(starts[n + 1], wanted, starts[n] + 0.001), 3)
        yield Span(starts[n], min(max(span.end, starts[n] + _MIN_SECONDS), starts[n + 1]))


def _sounds(episode: EpisodeContent, taken: list[Span]) -> Iterator[_Cue]:
    """A line for each sound, in a new cue whenever one starts or stops."""
    changes: dict[float, set[str]] = {}
    for label in {x.label for x in episode.events} - {events.SPEECH, events.SILENCE, events.TOKEN}:
        whole = set(map(Span.rounded, spans_of(episode.events, label)))
        for span in subtract_spans(whole, taken):
            if span in whole or span.duration >= _SHORTEST_REMNANT:
                for time in (span.start, span.end):
                    changes.setdefault(time, set()).add(label)
    heard: set[str] = set()
    for start, end in pairwise(sorted(changes)):
        heard ^= changes[start]
        if heard:
            names = (shorten(one_line(x).replace("_", " "), _SRT_LINE - 2) for x in sorted(heard))
            yield _Cue(Span(start, end), [("", f"[{name}]") for name in names][:_LINES])


def wrap(text: str, fits: Callable[[str], bool]) -> list[str]:
    """Full lines, of text that is on one line. Only a word that is wider than a line is cut."""
    lines: list[str] = []
    for start, end in pairwise([0, *_breaks(text), len(text)] if text else []):
        if lines and fits(lines[-1] + text[start:end]):
            lines[-1] += text[start:end]
            continue
        rest = text[start:end].strip()
        while rest:
            most = next((n for n in range(1, len(rest)) if not fits(rest[: n + 1])), len(rest))
            allowed = (n for n in range(most, 0, -1) if n == len(rest) or _ALLOWED.match(rest, n))
            lines.append(rest[: (cut := next(allowed, most))])
            rest = rest[cut:].strip()
    return lines


def whole_words(pieces: Iterable[Word]) -> list[Word]:
    """Cut just where a line may end. A transcriber's pieces may be parts of words, or several."""
    letters = [
        (letter, x.span.start + n * step, x.span.start + (n + 1) * step)
        for x in pieces
        if (own := one_line(f".{x.text}.")[1:-1])
        for step in [x.span.duration / len(own)]
        for n, letter in enumerate(own)
    ]
    text = "".join(letter for letter, _, _ in letters)
    paused = (n for n in range(1, len(text)) if letters[n][1] - letters[n - 1][2] > LONG_PAUSE)
    cuts = {0, *_breaks(text), *(n for n in paused if _ALLOWED.match(text, n)), len(text)}
    return [
        Word(Span(letters[a][1], max(x[2] for x in letters[a:b])).rounded(), text[a:b])
        for a, b in pairwise(sorted(cuts))
        if text[a:b].strip()
    ]


def utf16_offsets(text: str) -> list[int]:
    """Where each character starts as ICU counts, and where the text ends."""
    return [0, *accumulate(1 + (character > "\uffff") for character in text)]


def _breaks(text: str) -> list[int]:
    ends = [word.end() for word in regex.finditer(r"\S+", text)]
    for run in regex.finditer(r"\S+", text) if _UNSPACED.search(text) else ():
        inner = (run.start() + n for n in _word_ends(run[0]) if n < len(run[0]))
        ends += [n for n in inner if _UNSPACED.search(text, n - 1, n + 1)]
    return [end for end in sorted(ends) if _ALLOWED.match(text, end)]


def _word_ends(run: str) -> Iterable[int]:
    """Japanese goes by phrases, so that a particle stays with its word, and long ones by words."""
    if regex.search(r"[\p{Hiragana}\p{Katakana}]", run):
        marked = "\n".join(
            "\n".join(_parser("ja_word").parse(x)) if len(x) > _LONGEST_PHRASE else x
            for x in _parser("ja").parse(run)
        )
        marked = regex.sub(r"\n(?=\p{Hiragana}\b|ま[すせし]|です)", "", marked)
        return accumulate(map(len, marked.split("\n")))
    words, offsets = icu.BreakIterator.createWordInstance(icu.Locale.getRoot()), utf16_offsets(run)
    words.setText(run)
    ends = {bisect_left(offsets, end) for end in words}
    # ICU's dictionary cuts up the Thai words that it lacks, and BudouX some that it has.
    is_thai = regex.search(r"\p{Thai}", run)
    return ends.intersection(accumulate(map(len, _parser("th").parse(run)))) if is_thai else ends


@cache
def _parser(name: str) -> budoux.Parser:
    return budoux.Parser(json.loads((files(budoux) / "models" / f"{name}.json").read_bytes()))
