"""What a hot spot's card says."""

from typing import Any

from aedweb.analyses.models import HotSpot


def card(spot: HotSpot) -> dict[str, Any]:
    suggested = spot.clip.suggested if spot.clip else [spot.start, spot.end]
    return {
        "key": spot.pk,
        "kind": spot.kind,
        "start": round(spot.start, 3),
        "end": round(spot.end, 3),
        "score": spot.score,
        "speaker": spot.speaker_title,
        "words": _split_words(spot),
        "reactions": spot.reactions,
        "why": spot.why,
        "title": spot.title,
        "starred": spot.starred,
        "dismissed": spot.dismissed,
        "added": suggested is None,
        "canReset": suggested not in (None, [spot.start, spot.end]),
    }


def _split_words(spot: HotSpot) -> list[str]:
    """The lead-in, the line before the reaction, and what is said after it."""
    start, end = spot.punch_line or (len(spot.text), len(spot.text))
    return [part.strip() for part in (spot.text[:start], spot.text[start:end], spot.text[end:])]
