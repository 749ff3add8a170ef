"""Analyses, what people decided about a recording, and the rows that follow from both."""

# ruff: noqa: F401
from aedweb.analyses.models.analysis import Analysis, Event, Threshold
from aedweb.analyses.models.edits import Correction, SpeakerBefore, SpeakerEdit, WordEdit
from aedweb.analyses.models.findings import Chapter, Clip, HotSpot, Sentence, Summary, Writing
from aedweb.analyses.models.people import NAME_LENGTH, Person, Speaker
