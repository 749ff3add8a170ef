"""A speaker and a gender inside one name, for formats that have no field for them."""

import re

from detection.core.events import SPEECH, Event

_VOICE = re.compile(r"speech(?:: (.{1,200}?))?(?: \((male|female)\))?")


def join_voice(event: Event) -> str:
    """`speech: Ana (female)` for speech, and the plain label for anything else."""
    if event.label != SPEECH:
        return event.label
    speaker = f": {event.speaker}" if event.speaker else ""
    return f"{SPEECH}{speaker} ({event.gender})" if event.gender else f"{SPEECH}{speaker}"


def split_voice(name: str) -> tuple[str, str, str]:
    """The label, speaker and gender of a name that `join_voice` may have made."""
    match = _VOICE.fullmatch(name)
    return (SPEECH, match[1] or "", match[2] or "") if match else (name, "", "")
