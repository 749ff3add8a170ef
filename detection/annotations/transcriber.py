"""Transcriber `.trs` files: turns, Background tags and Event tags."""

import re
import sys
from bisect import bisect_right
from collections.abc import Iterator
from dataclasses import dataclass
from itertools import groupby, product

from detection.annotations.markup import Tag
from detection.annotations.rows import Collector
from detection.annotations.tiers import Interval
from detection.annotations.vocabulary import fold, gender_of, usual_meaning
from detection.core.events import APPLAUSE, MUSIC, SPEECH, Span, merge_spans

_CODES = re.compile(r"[^\s+]{1,30}(?: ?\+ ?[^\s+]{1,30})*")
_CUE = re.compile(r"\[([^\[\]]{1,60})\]")
# How the NIST and ESTER campaigns mark a turn that is not to be scored.
_EXCLUDED = re.compile("excluded.region|ignore.time.segment.in.scoring", re.IGNORECASE)
_TUNES = {"jingle", "indicatif", "generique"}


@dataclass(slots=True)
class _Stretch:
    """The part of a turn from one Sync tag to the next."""

    turn: int
    start: float
    end: float
    voices: dict[str, str]
    text: str = ""
    tags: tuple[tuple[str, str], ...] = ()

    @property
    def span(self) -> Span:
        return Span(self.start, self.end)

    @property
    def words(self) -> str:
        return _CUE.sub("", self.text).strip()

    @property
    def sounds(self) -> list[tuple[str, str]]:
        """Each label with its extent."""
        return [*((cue, "") for cue in _CUE.findall(self.text)), *self.tags]


# The time, the turn and the labels from then on.
_Change = tuple[float, int, list[str]]


def read(tags: Iterator[Tag], collector: Collector) -> None:
    collector.format, collector.place = "Transcriber", "Turn"
    speakers: dict[str, dict[str, str]] = {}
    casts: dict[str, dict[str, str]] = {}
    stretches: list[_Stretch] = []
    changes: list[_Change] = []
    number, is_transcribed = 0, True
    for name, attributes, text in tags:
        if name == "Trans":
            collector.recording = attributes.get("audio_filename", "")
        elif name == "Speaker":
            speakers[attributes.get("id", "")] = attributes
        elif name == "Section":
            if not (is_transcribed := attributes.get("type") != "nontrans"):
                collector.add_unannotated(_span(attributes, number + 1, collector))
        elif name == "Turn":
            number += 1
            if (keys := attributes.get("speaker", "")) not in casts:
                casts[keys] = _voices(keys, speakers)
            span = _span(attributes, number, collector) if is_transcribed else None
            start, end = (span.start, span.end) if span else (0.0, 0.0)
            whole = _Stretch(number, start, end, casts[keys], text)
            parts = _cut(tags, whole, changes, collector)
            if any(map(_EXCLUDED.search, [*whole.voices, *(part.text for part in parts)])):
                collector.add_unannotated(span)
            elif span:
                stretches += parts
    end = max((each.end for each in stretches), default=0.0)
    backgrounds = list(_backgrounds(changes, end))
    _add_speech(stretches, backgrounds, collector)
    _add_texts(stretches, collector)
    for background in backgrounds:
        collector.add(*background)
    _add_events(stretches, collector)


def _span(part: dict[str, str], number: int, collector: Collector) -> Span | None:
    return collector.span(number, part.get("startTime"), part.get("endTime"))


def _voices(keys: str, speakers: dict[str, dict[str, str]]) -> dict[str, str]:
    """The gender of each of a turn's speakers, by name."""
    found = ((key, speakers.get(key, {})) for key in keys.split())
    return {each.get("name") or key: gender_of(each.get("type", "")) for key, each in found}


def _cut(
    tags: Iterator[Tag], whole: _Stretch, changes: list[_Change], collector: Collector
) -> list[_Stretch]:
    """Reads to the end of a turn, and adds its Background tags to `changes`."""
    stretches, end, number = [whole], whole.end, whole.turn
    texts, sounds = [whole.text], list[tuple[str, str]]()
    for name, tag, text in tags:
        last = stretches[-1]
        is_timed = name == "Background" or (name == "Sync" and end)
        time = collector.time(number, name, tag.get("time")) if is_timed else None
        cut = time if name == "Sync" and time and last.start < time <= end else None
        if cut or name == "/Turn":
            last.text, last.tags = sys.intern(" ".join(" ".join(texts).split())), tuple(sounds)
            texts, sounds = [], []
            if not cut:
                break
            last.end = cut
            stretches.append(_Stretch(number, cut, end, last.voices))
        elif name == "Background" and time is not None:
            labels = [] if tag.get("level") == "off" else tag.get("type", "").split()
            changes.append((time, number, labels))
        elif name == "Event" and _is_sound(tag):
            sounds.append((sys.intern(tag.get("desc", "")), sys.intern(tag.get("extent", ""))))
        if text:
            texts.append(text)
    return stretches


def _backgrounds(changes: list[_Change], end: float) -> Iterator[Interval]:
    """Each Background tag replaces the one before, also across turns."""
    ends = [time for time, _, _ in changes[1:]] + [end]
    for (start, number, labels), until in zip(changes, ends, strict=False):
        if until > start:
            yield from (Interval(number, Span(start, until), label) for label in labels)


def _add_speech(stretches: list[_Stretch], beds: list[Interval], collector: Collector) -> None:
    """A turn is speech by each of its speakers, but for stretches that hold only music."""
    # Where nothing is transcribed, a lack of words says nothing.
    has_words = any(stretch.words for stretch in stretches)
    music = merge_spans(x.span for x in beds if x.span and has_words and _fills_stretch(x.text))
    starts = [span.start for span in music]
    spoken = []
    begun: set[str] = set()
    for stretch in stretches:
        sounds = [(label, extent) for label, extent in stretch.sounds if _fills_stretch(label)]
        index = bisect_right(starts, stretch.span.middle) - 1
        is_bedded = index >= 0 and stretch.span.middle < music[index].end
        if re.search(r"\w", stretch.words) or not (sounds or begun or is_bedded):
            spoken.append(stretch)
        begun |= {label for label, extent in sounds if extent == "begin"}
        begun -= {label for label, extent in sounds if extent == "end"}
    for (number, voices), parts in groupby(spoken, key=lambda each: (each.turn, each.voices)):
        for (name, gender), span in product(voices.items(), merge_spans(x.span for x in parts)):
            if _fills_stretch(name):
                collector.add(number, span, name)
            else:
                collector.add(number, span, SPEECH, speaker=name, gender=gender)


def _add_texts(stretches: list[_Stretch], collector: Collector) -> None:
    """Text outside a speaker's turn is speech, unless all of it is codes such as `HA+MU2`."""
    are_codes = all(_CODES.fullmatch(text) for stretch in stretches if (text := stretch.words))
    for stretch in stretches:
        if not stretch.voices and (text := stretch.words):
            for label in text.split("+") if are_codes or _fills_stretch(text) else [SPEECH]:
                collector.add(stretch.turn, stretch.span, label)


def _add_events(stretches: list[_Stretch], collector: Collector) -> None:
    """Events have no times, so each gets the stretch that holds it."""
    begun: dict[str, _Stretch] = {}
    found = []
    for stretch in stretches:
        for label, extent in stretch.sounds:
            if extent == "begin":
                begun.setdefault(label, stretch)
            else:
                first = begun.pop(label, stretch) if extent == "end" else stretch
                found.append((first.turn, first.start, stretch.end, label))
    found += [(x.turn, x.start, x.end, label) for label, x in begun.items()]
    # Two tags in one stretch give one event, as nothing tells their times apart.
    for turn, start, end, label in dict.fromkeys(found):
        collector.add(turn, collector.between(turn, start, end), label)
    collector.approximate = bool(found)


def _fills_stretch(label: str) -> bool:
    """A breath or a laugh is part of a speaker's turn; music and applause are not."""
    meaning = usual_meaning(label)
    return fold(label) in _TUNES or bool(meaning and meaning.labels in ((MUSIC,), (APPLAUSE,)))


def _is_sound(event: dict[str, str]) -> bool:
    """Other events mark names, languages and pronunciation."""
    kind = event.get("type", "noise")
    return kind == "noise" or (kind == "pronounce" and bool(usual_meaning(event.get("desc", ""))))
