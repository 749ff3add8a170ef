"""Each kind of edit is a function, listed in `CHANGES` with the fields that check its input."""

# ruff: noqa: F401
from aedweb.episodes.changes import clips, timeline, transcript
from aedweb.episodes.changes.base import CHANGES
