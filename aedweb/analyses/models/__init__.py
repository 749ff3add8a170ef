"""Analyses, what people decided about a recording, and the rows that follow from both."""

from aedweb.analyses.models.analysis import Analysis, Event
from aedweb.analyses.models.clips import Clip
from aedweb.analyses.models.edits import Correction, SpeakerBefore, SpeakerEdit, WordEdit
from aedweb.analyses.models.findings import Chapter, HotSpot, Sentence, Speaker, Summary
from aedweb.analyses.models.people import NAME_LENGTH, Person
from aedweb.analyses.models.thresholds import Threshold

__all__ = [
    "NAME_LENGTH",
    "Analysis",
    "Chapter",
    "Clip",
    "Correction",
    "Event",
    "HotSpot",
    "Person",
    "Sentence",
    "Speaker",
    "SpeakerBefore",
    "SpeakerEdit",
    "Summary",
    "Threshold",
    "WordEdit",
]
