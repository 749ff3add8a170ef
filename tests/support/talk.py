"""Talk written out by hand."""

import numpy as np

from detection.core.events import Span, Word
from detection.core.transcript import Transcript
from detection.interpret.talk import Talk
from tests.support.evidence import event, evidence_of


def said(start, end, text, speaker="S1"):
    """A speech event, and words that fill it evenly."""
    texts = text.split()
    edges = np.linspace(start, end, len(texts) + 1).round(3).tolist()
    words = [Word(Span(*edges[at : at + 2]), f" {word}") for at, word in enumerate(texts)]
    return event(start, end, "speech", speaker=speaker), words


def talk_of(*lines, events=(), **fields):
    events = sorted([*events, *(turn for turn, _ in lines)])
    words = tuple(word for _, words in lines for word in words)
    transcript = Transcript(words, tuple(turn.span for turn, _ in lines), "en")
    return Talk(events, evidence_of(events, **fields), transcript)


def in_turn(*lines, start=0):
    """Lines of (speaker, text), each five seconds long, after a breath."""
    return [
        said(start + 5 * index, start + 5 * index + 4.6, text, speaker)
        for index, (speaker, text) in enumerate(lines)
    ]
