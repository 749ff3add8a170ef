"""Transcriber `.trs` files: turns, Background tags and Event tags."""

import re
import sys
from collections.abc import Iterator
from itertools import groupby, pairwise, product
from math import nan
from typing import NamedTuple

from detection.annotations.rows import Collector
from detection.annotations.streaming import Tag
from detection.annotations.vocabulary import fold, gender_of, usual_meaning
from detection.core.events import APPLAUSE, MUSIC, SPEECH, Span, last_begun, merge_spans

_CODES = re.compile(r"[^\s+]{1,30}(?: ?\+ ?[^\s+]{1,30})*")
_CUE = re.compile(r"\[([^\[\]]{1,60})\]")
# How the NIST and ESTER campaigns mark a turn that is not to be scored.
_EXCLUDED = re.compile("excluded.region|ignore.time.segment.in.scoring", re.IGNORECASE)
_TUNES = {"jingle", "indicatif", "generique"}


class _Stretch(NamedTuple):
    """The part of a turn from one Sync tag to the next. `sounds` are labels with their extents."""

    turn: int
    span: Span
    voices: dict[str, str]
    words: str = ""
    sounds: tuple[tuple[str, str], ...] = ()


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
        times = attributes.get("startTime"), attributes.get("endTime")
        if name == "Trans":
            collector.recording = attributes.get("audio_filename", "")
        elif name == "Speaker":
            speakers[attributes.get("id", "")] = attributes
        elif name == "Section":
            if not (is_transcribed := attributes.get("type") != "nontrans"):
                collector.add_unannotated(collector.span(number + 1, *times))
        elif name == "Turn":
            number += 1
            if (keys := attributes.get("speaker", "")) not in casts:
                casts[keys] = _voices(keys, speakers)
            whole = _Stretch(number, collector.span(number, *times), casts[keys], text)
            parts = list(_cut(tags, whole, changes, collector))
            cues = (label for part in parts for label, _ in part.sounds)
            written = [*whole.voices, *cues, *(part.words for part in parts)]
            if is_transcribed and any(map(_EXCLUDED.search, written)):
                collector.add_unannotated(whole.span)
            elif is_transcribed:
                stretches += parts
    # Each Background tag replaces the one before, also across turns.
    changes.append((max((x.span.end for x in stretches), default=0.0), 0, []))
    beds = [
        (turn, Span(start, end), label)
        for (start, turn, labels), (end, _, _) in pairwise(changes)
        for label in labels
        if end > start
    ]
    _add_speech(stretches, [span for _, span, label in beds if _fills_stretch(label)], collector)
    _add_texts(stretches, collector)
    for bed in beds:
        collector.add(*bed)
    _add_events(stretches, collector)


def _voices(keys: str, speakers: dict[str, dict[str, str]]) -> dict[str, str]:
    """The gender of each of a turn's speakers, by name."""
    found = ((key, speakers.get(key, {})) for key in keys.split())
    return {each.get("name") or key: gender_of(each.get("type", "")) for key, each in found}


def _cut(
    tags: Iterator[Tag], whole: _Stretch, changes: list[_Change], collector: Collector
) -> Iterator[_Stretch]:
    """Reads to the end of a turn, and adds its Background tags to `changes`."""
    number, start = whole.turn, whole.span.start
    texts, events = [whole.words], list[tuple[str, str]]()
    for name, tag, text in tags:
        is_timed = name in ("Sync", "Background")
        time = collector.time(number, name, tag.get("time")) if is_timed else nan
        if name == "Background":
            labels = [] if tag.get("level") == "off" else tag.get("type", "").split()
            changes.append((time, number, labels))
        elif name == "Event" and _is_sound(tag):
            events.append((sys.intern(tag.get("desc", "")), sys.intern(tag.get("extent", ""))))
        elif name == "/Turn" or start < time <= whole.span.end:
            span = Span(start, time if is_timed else whole.span.end)
            said = " ".join(" ".join(texts).split())
            sounds = *((cue, "") for cue in _CUE.findall(said)), *events
            words = sys.intern(_CUE.sub("", said).strip())
            yield _Stretch(number, span, whole.voices, words, sounds)
            if name == "/Turn":
                return
            start, texts, events = time, [], []
        if text:
            texts.append(text)


def _add_speech(stretches: list[_Stretch], beds: list[Span], collector: Collector) -> None:
    """A turn is speech by each of its speakers, but for stretches that hold only music."""
    # Where nothing is transcribed, a lack of words says nothing.
    music = merge_spans(beds) if any(stretch.words for stretch in stretches) else []
    spoken = []
    begun: set[str] = set()
    for stretch in stretches:
        sounds = [(label, extent) for label, extent in stretch.sounds if _fills_stretch(label)]
        is_bedded = stretch.span.middle < last_begun(music, stretch.span.middle).end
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
                found.append((first.turn, first.span.start, stretch.span.end, label))
    found += [(x.turn, x.span.start, x.span.end, label) for label, x in begun.items()]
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
