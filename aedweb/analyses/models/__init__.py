"""Analyses, what people decided about a recording, and the rows that follow from both."""

from aedweb.analyses.models.analysis import Analysis, Event
from aedweb.analyses.models.edits import Correction, SpeakerEdit, Threshold, WordEdit
from aedweb.analyses.models.findings import (
    NAME_LENGTH,
    Chapter,
    HotSpot,
    Sentence,
    Speaker,
    Summary,
)

__all__ = [
    "NAME_LENGTH",
    "Analysis",
    "Chapter",
    "Correction",
    "Event",
    "HotSpot",
    "Sentence",
    "Speaker",
    "SpeakerEdit",
    "Summary",
    "Threshold",
    "WordEdit",
]
