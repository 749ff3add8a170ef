"""What a hot spot's card says."""

from typing import Any

from aedweb.episodes.picks import Pick
from aedweb.episodes.speakers import speaker_title
from detection.core.events import TOKEN, HotSpot
from detection.core.evidence import Evidence
from detection.transcript.sentences import sentences

# A sentence that starts this close to the reaction is talk over it, not its cause.
PUNCH_LINE_SECONDS = 0.3
NOTICEABLE_DECIBELS = 1.5


def card(pick: Pick, evidence: Evidence) -> dict[str, Any]:
    spot, edit = pick.spot, pick.edit
    return {
        "key": pick.key,
        "start": round(spot.span.start, 3),
        "end": round(spot.span.end, 3),
        "score": spot.score,
        "speaker": speaker_title(spot.speaker),
        "words": split_words(spot, evidence),
        "reactions": [
            {"label": event.label, "start": event.span.start, "end": event.span.end}
            for event in spot.reactions
        ],
        "why": why(pick),
        "title": edit.title,
        "starred": edit.starred,
        "dismissed": edit.dismissed,
        "added": edit.added,
        "canReset": pick.detected is not None and pick.detected.span != spot.span,
    }


def split_words(spot: HotSpot, evidence: Evidence) -> tuple[str, str, str]:
    """The lead-in, the line before the reaction, and what is said after it."""
    said = sentences(evidence.transcript.words_in(spot.span))
    texts = [sentence.text for sentence in said]
    before = sum(x.span.start < spot.reaction_start - PUNCH_LINE_SECONDS for x in said)
    if not spot.reactions or not before:
        return " ".join(texts), "", ""
    return " ".join(texts[: before - 1]), texts[before - 1], " ".join(texts[before:])


def why(pick: Pick) -> str:
    """The parts of the score, in words."""
    spot = pick.detected
    if pick.edit.added:
        return "Added by hand."
    if spot is None:
        return "No longer detected; kept because it was edited."
    if abs(spot.loudness) < NOTICEABLE_DECIBELS:
        volume = "as loud as the talk"
    else:
        comparison = "over" if spot.loudness > 0 else "under"
        volume = f"{abs(spot.loudness):.0f} dB {comparison} the talk"
    reason = f"{spot.reaction_seconds:.1f} s of reaction, {volume}, {spot.strength:.0%} sure."
    if all(event.label == TOKEN for event in spot.reactions):
        return f"{reason} Tokens count for less than laughter or applause."
    return reason
