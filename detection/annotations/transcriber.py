"""Transcriber `.trs` files: turns, Background tags and Event tags."""

import re
from bisect import bisect_right
from collections.abc import Iterator
from dataclasses import dataclass, field
from itertools import groupby
from xml.etree.ElementTree import Element

from detection.annotations.rows import Annotations, Collector
from detection.annotations.tiers import Interval
from detection.annotations.vocabulary import fold, gender_of, usual_meaning
from detection.core.events import APPLAUSE, MUSIC, SPEECH, Span, merge_spans

_CODES = re.compile(r"[^\s+]{1,30}(?: ?\+ ?[^\s+]{1,30})*")
_CUE = re.compile(r"\[([^\[\]]{1,60})\]")
# How the NIST and ESTER campaigns mark a turn that is not to be scored.
_EXCLUDED = re.compile("excluded.region|ignore.time.segment.in.scoring", re.IGNORECASE)
_TUNES = {"jingle", "indicatif", "generique"}


@dataclass
class _Stretch:
    """The part of a turn from one Sync tag to the next."""

    turn: int
    span: Span
    has_speaker: bool
    texts: list[str] = field(default_factory=list)
    events: list[Element] = field(default_factory=list)

    @property
    def text(self) -> str:
        return " ".join(" ".join(self.texts).split())

    @property
    def words(self) -> str:
        return _CUE.sub("", self.text).strip()

    @property
    def sounds(self) -> list[tuple[str, str]]:
        """Each label with its extent."""
        tags = filter(_is_sound, self.events)
        tagged = [(tag.get("desc", ""), tag.get("extent", "")) for tag in tags]
        return [(cue, "") for cue in _CUE.findall(self.text)] + tagged


def read(root: Element) -> Annotations:
    reader = _Reader(root)
    turns = list(root.iterfind("Episode/Section/Turn"))
    skipped = reader.untranscribed(root)
    stretches = [
        stretch
        for number, turn in enumerate(turns, 1)
        if turn not in skipped
        for stretch in reader.turn(number, turn)
    ]
    end = max((each.span.end for each in stretches), default=0.0)
    backgrounds = list(reader.backgrounds(turns, end))
    reader.speech(turns, stretches, backgrounds)
    reader.texts(stretches)
    for number, span, label in backgrounds:
        reader.collector.add(number, span, label)
    return reader.collector.finish(approximate=reader.events(stretches))


class _Reader:
    def __init__(self, root: Element) -> None:
        self.collector = Collector("Transcriber", "Turn")
        self.collector.recording = root.get("audio_filename", "")
        self.speakers = {each.get("id"): each for each in root.iterfind("Speakers/Speaker")}

    def untranscribed(self, root: Element) -> set[Element]:
        """Notes the time that nobody annotated, and gives its turns."""
        parts = root.findall("Episode/Section[@type='nontrans']")
        for turn in root.iterfind("Episode/Section/Turn"):
            if _EXCLUDED.search(" ".join([*self._names(turn), *turn.itertext()])):
                parts.append(turn)
        for number, part in enumerate(parts, 1):
            span = self.collector.span(number, part.get("startTime"), part.get("endTime"))
            self.collector.add_unannotated(span)
        return {turn for part in parts for turn in part.iter("Turn")}

    def _names(self, turn: Element) -> dict[str, str]:
        """Its speakers, each with a gender."""
        names = {}
        for key in turn.get("speaker", "").split():
            details = self.speakers[key].attrib if key in self.speakers else {}
            names[details.get("name") or key] = gender_of(details.get("type", ""))
        return names

    def turn(self, number: int, turn: Element) -> list[_Stretch]:
        span = self.collector.span(number, turn.get("startTime"), turn.get("endTime"))
        if span is None:
            return []
        first = _Stretch(number, span, bool(self._names(turn)), [turn.text or ""])
        return self._stretches(turn, first)

    def speech(self, turns: list[Element], stretches: list[_Stretch], beds: list[Interval]) -> None:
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
        for number, parts in groupby(spoken, key=lambda stretch: stretch.turn):
            spans = merge_spans(part.span for part in parts)
            for name, gender in self._names(turns[number - 1]).items():
                for span in spans:
                    if _fills_stretch(name):
                        self.collector.add(number, span, name)
                    else:
                        self.collector.add(number, span, SPEECH, speaker=name, gender=gender)

    def _stretches(self, turn: Element, first: _Stretch) -> list[_Stretch]:
        stretches, end = [first], first.span.end
        for tag in turn:
            last = stretches[-1]
            time = (
                self.collector.time(last.turn, "Sync", tag.get("time")) if tag.tag == "Sync" else 0
            )
            if time and last.span.start < time <= end:
                last.span = Span(last.span.start, time)
                stretches.append(_Stretch(last.turn, Span(time, end), last.has_speaker))
            elif tag.tag == "Event":
                last.events.append(tag)
            stretches[-1].texts.append(tag.tail or "")
        return stretches

    def texts(self, stretches: list[_Stretch]) -> None:
        """Text outside a speaker's turn is speech, unless all of it is codes such as `HA+MU2`."""
        texts = [(each, each.words) for each in stretches]
        are_codes = all(_CODES.fullmatch(text) for _, text in texts if text)
        for stretch, text in texts:
            if text and not stretch.has_speaker:
                is_code = are_codes or _fills_stretch(text)
                for label in text.split("+") if is_code else [SPEECH]:
                    self.collector.add(stretch.turn, stretch.span, label)

    def backgrounds(self, turns: list[Element], end: float) -> Iterator[Interval]:
        """Each Background tag replaces the one before, also across turns."""
        changes = [
            (time, number, tag)
            for number, turn in enumerate(turns, 1)
            for tag in turn.iterfind("Background")
            if (time := self.collector.time(number, "Background", tag.get("time"))) is not None
        ]
        ends = [time for time, _, _ in changes[1:]] + [end]
        for (start, number, tag), until in zip(changes, ends, strict=False):
            if tag.get("level") != "off" and until > start:
                for label in tag.get("type", "").split():
                    yield Interval(number, Span(start, until), label)

    def events(self, stretches: list[_Stretch]) -> bool:
        """Whether there were any. They have no times, so each gets the stretch that holds it."""
        begun: dict[str, _Stretch] = {}
        found = []
        for stretch in stretches:
            for label, extent in stretch.sounds:
                if extent == "begin":
                    begun.setdefault(label, stretch)
                else:
                    first = begun.pop(label, stretch) if extent == "end" else stretch
                    found.append((first, stretch, label))
        found += [(stretch, stretch, label) for label, stretch in begun.items()]
        # Two tags in one stretch give one event, as nothing tells their times apart.
        for turn, start, end, label in dict.fromkeys(
            (first.turn, first.span.start, last.span.end, label) for first, last, label in found
        ):
            self.collector.add(turn, self.collector.between(turn, start, end), label)
        return bool(found)


def _fills_stretch(label: str) -> bool:
    """A breath or a laugh is part of a speaker's turn; music and applause are not."""
    meaning = usual_meaning(label)
    return fold(label) in _TUNES or bool(meaning and meaning.labels in ((MUSIC,), (APPLAUSE,)))


def _is_sound(event: Element) -> bool:
    """Other events mark names, languages and pronunciation."""
    kind = event.get("type", "noise")
    return kind == "noise" or (kind == "pronounce" and bool(usual_meaning(event.get("desc", ""))))
