"""The meanings that the preview offers for a written label."""

from collections.abc import Iterable

from aedweb.common.formatting import label_name
from detection.annotations.mapping import IGNORED, SPEAKER_NAME
from detection.annotations.spellings import Meaning
from detection.core.events import FEMALE, LABELS, MALE, MUSIC, SPEECH

_OURS = (
    *(Meaning((label,)) for label in LABELS),
    Meaning((SPEECH,), FEMALE),
    Meaning((SPEECH,), MALE),
    SPEAKER_NAME,
    Meaning((SPEECH, MUSIC)),
)


def choices_for(written: str, others: Iterable[Meaning]) -> dict[str, Meaning]:
    """By form value. `others` are meanings that this file or its show already uses."""
    meanings = (*_OURS, *others, Meaning((written,)), IGNORED)
    ignore_last = sorted(dict.fromkeys(meanings), key=lambda meaning: meaning == IGNORED)
    return {value_of(meaning): meaning for meaning in ignore_last}


def value_of(meaning: Meaning) -> str:
    if meaning in (IGNORED, SPEAKER_NAME):
        return "ignore" if meaning == IGNORED else "speaker"
    if not set(meaning.labels) <= set(LABELS):
        # A browser would rewrite line breaks in a value.
        return f"keep:{meaning.labels[0]!a}"
    return ":".join(filter(None, ["+".join(meaning.labels), meaning.gender]))


def describe(meaning: Meaning, written: str) -> str:
    if meaning == IGNORED:
        return "Ignore"
    if meaning == SPEAKER_NAME:
        return "A speaker’s name"
    if not set(meaning.labels) <= set(LABELS):
        return "Keep as written" if meaning.labels == (written,) else f"“{meaning.labels[0][:40]}”"
    names = " and ".join(map(label_name, meaning.labels)).capitalize()
    return f"{names}, {meaning.gender} voice" if meaning.gender else names
