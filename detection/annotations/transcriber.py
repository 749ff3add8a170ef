"""Transcriber `.trs` files: turns, Background tags and Event tags."""

import re
from dataclasses import dataclass, field
from xml.etree.ElementTree import Element

from detection.annotations.collector import Collector
from detection.annotations.rows import Annotations
from detection.annotations.spellings import gender_of, usual_meaning
from detection.core.events import SPEECH, Span

_CODES = re.compile(r"[^\s+]{1,30}(?: ?\+ ?[^\s+]{1,30})*")
_CUE = re.compile(r"\[([^\[\]]{1,60})\]")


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


def read(root: Element) -> Annotations:
    reader = _Reader(root)
    turns = list(root.iterfind("Episode/Section/Turn"))
    stretches = [each for number, turn in enumerate(turns, 1) for each in reader.turn(number, turn)]
    reader.texts(stretches)
    reader.backgrounds(turns, max((each.span.end for each in stretches), default=0.0))
    return reader.collector.finish(approximate=reader.events(stretches))


class _Reader:
    def __init__(self, root: Element) -> None:
        self.collector = Collector("Transcriber", "Turn")
        self.collector.recording = root.get("audio_filename", "")
        self.speakers = {each.get("id"): each for each in root.iterfind("Speakers/Speaker")}

    def turn(self, number: int, turn: Element) -> list[_Stretch]:
        span = self.collector.span(number, turn.get("startTime"), turn.get("endTime"))
        if span is None:
            return []
        speakers = turn.get("speaker", "").split()
        for key in speakers:
            details = self.speakers[key].attrib if key in self.speakers else {}
            name, gender = details.get("name") or key, gender_of(details.get("type", ""))
            self.collector.add(number, span, SPEECH, speaker=name, gender=gender)
        return self._stretches(turn, _Stretch(number, span, bool(speakers), [turn.text or ""]))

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
        texts = [(each, _CUE.sub("", each.text).strip()) for each in stretches]
        are_codes = all(_CODES.fullmatch(text) for _, text in texts if text)
        for stretch, text in texts:
            if text and not stretch.has_speaker:
                for label in text.split("+") if are_codes else [SPEECH]:
                    self.collector.add(stretch.turn, stretch.span, label)

    def backgrounds(self, turns: list[Element], end: float) -> None:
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
                    self.collector.add(number, Span(start, until), label)

    def events(self, stretches: list[_Stretch]) -> bool:
        """Whether there were any. They have no times, so each gets the stretch that holds it."""
        begun: dict[str, _Stretch] = {}
        found = []
        for stretch in stretches:
            sounds = [(cue, "") for cue in _CUE.findall(stretch.text)]
            sounds += [
                (tag.get("desc", ""), tag.get("extent", ""))
                for tag in stretch.events
                if _is_sound(tag)
            ]
            for label, extent in sounds:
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


def _is_sound(event: Element) -> bool:
    """Other events mark names, languages and pronunciation."""
    kind = event.get("type", "noise")
    return kind == "noise" or (kind == "pronounce" and bool(usual_meaning(event.get("desc", ""))))
