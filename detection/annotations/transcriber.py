"""Transcriber `.trs` files: turns, Background tags and Event tags."""

import re
from bisect import bisect_right
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, field
from itertools import groupby, product
from xml.etree.ElementTree import Element

from detection.annotations.rows import Collector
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
    voices: dict[str, str]
    texts: list[str] = field(default_factory=list)
    tags: list[tuple[str, str]] = field(default_factory=list)

    @property
    def text(self) -> str:
        return " ".join(" ".join(self.texts).split())

    @property
    def words(self) -> str:
        return _CUE.sub("", self.text).strip()

    @property
    def sounds(self) -> list[tuple[str, str]]:
        """Each label with its extent."""
        return [(cue, "") for cue in _CUE.findall(self.text)] + self.tags


def read(root: Element, collector: Collector) -> None:
    collector.format, collector.place = "Transcriber", "Turn"
    collector.recording = root.get("audio_filename", "")
    speakers = {each.get("id", ""): each.attrib for each in root.iterfind("Speakers/Speaker")}
    turns = {turn: _voices(turn, speakers) for turn in root.iterfind("Episode/Section/Turn")}
    unannotated = root.findall("Episode/Section[@type='nontrans']")
    unannotated += [x for x in turns if _EXCLUDED.search(" ".join([*turns[x], *x.itertext()]))]
    for number, part in enumerate(unannotated, 1):
        collector.add_unannotated(_span(part, number, collector))
    skipped = {turn for part in unannotated for turn in part.iter("Turn")}
    stretches = []
    for number, (turn, voices) in enumerate(turns.items(), 1):
        if turn not in skipped and (span := _span(turn, number, collector)):
            stretches += _cut(turn, _Stretch(number, span, voices, [turn.text or ""]), collector)
    end = max((each.span.end for each in stretches), default=0.0)
    backgrounds = list(_backgrounds(turns, end, collector))
    _add_speech(stretches, backgrounds, collector)
    _add_texts(stretches, collector)
    for background in backgrounds:
        collector.add(*background)
    _add_events(stretches, collector)


def _span(part: Element, number: int, collector: Collector) -> Span | None:
    return collector.span(number, part.get("startTime"), part.get("endTime"))


def _voices(turn: Element, speakers: dict[str, dict[str, str]]) -> dict[str, str]:
    """The gender of each of its speakers, by name."""
    found = ((key, speakers.get(key, {})) for key in turn.get("speaker", "").split())
    return {each.get("name") or key: gender_of(each.get("type", "")) for key, each in found}


def _cut(turn: Element, whole: _Stretch, collector: Collector) -> list[_Stretch]:
    stretches, end = [whole], whole.span.end
    for tag in turn:
        last = stretches[-1]
        time = collector.time(last.turn, "Sync", tag.get("time")) if tag.tag == "Sync" else 0
        if time and last.span.start < time <= end:
            last.span = Span(last.span.start, time)
            stretches.append(_Stretch(last.turn, Span(time, end), last.voices))
        elif tag.tag == "Event" and _is_sound(tag):
            last.tags.append((tag.get("desc", ""), tag.get("extent", "")))
        stretches[-1].texts.append(tag.tail or "")
    return stretches


def _backgrounds(turns: Iterable[Element], end: float, collector: Collector) -> Iterator[Interval]:
    """Each Background tag replaces the one before, also across turns."""
    changes = [
        (time, number, tag)
        for number, turn in enumerate(turns, 1)
        for tag in turn.iterfind("Background")
        if (time := collector.time(number, "Background", tag.get("time"))) is not None
    ]
    ends = [time for time, _, _ in changes[1:]] + [end]
    for (start, number, tag), until in zip(changes, ends, strict=False):
        if tag.get("level") != "off" and until > start:
            for label in tag.get("type", "").split():
                yield Interval(number, Span(start, until), label)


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
    texts = [(stretch, text) for stretch in stretches if (text := stretch.words)]
    are_codes = all(_CODES.fullmatch(text) for _, text in texts)
    for stretch, text in texts:
        if not stretch.voices:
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


def _is_sound(event: Element) -> bool:
    """Other events mark names, languages and pronunciation."""
    kind = event.get("type", "noise")
    return kind == "noise" or (kind == "pronounce" and bool(usual_meaning(event.get("desc", ""))))
