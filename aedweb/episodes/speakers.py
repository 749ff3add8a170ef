"""Gives the detector's voices ("S1", "S2"...) the names that people chose for them."""

import re
from collections import defaultdict
from collections.abc import Iterable, Mapping

from aedweb.episodes.matching import best_pairs
from aedweb.episodes.models import SpeakerName
from detection.core.events import Event, Span, intersect_spans, total_seconds

_VOICE = re.compile(r"S([0-9]+)")


def speaker_title(speaker: str) -> str:
    """What pages call a speaker: "Speaker 2" for "S2", and otherwise the name."""
    match = _VOICE.fullmatch(speaker)
    return f"Speaker {match[1]}" if match else speaker


def voice_titled(title: str) -> str:
    """The reverse of `speaker_title`."""
    return re.sub(r"^Speaker ([0-9]+)$", r"S\1", title)


def turns_by_voice(events: Iterable[Event]) -> dict[str, list[Span]]:
    """In the order in which the voices first speak."""
    turns = defaultdict(list)
    for event in events:
        if event.speaker:
            turns[event.speaker].append(event.span)
    return dict(turns)


def match_names(
    turns: Mapping[str, list[Span]], names: Iterable[SpeakerName]
) -> dict[str, SpeakerName]:
    """A name goes to one voice only, so that a higher count of speakers can split a named one."""
    candidates = []
    for name in names:
        named = [Span(*turn) for turn in name.turns]
        for voice, spans in turns.items():
            shared = total_seconds(intersect_spans(named, spans))
            if shared > min(total_seconds(named), total_seconds(spans)) / 2:
                candidates.append((shared, voice, name))
    return best_pairs(candidates)
