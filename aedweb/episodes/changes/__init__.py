"""Each kind of edit is a function, listed in `CHANGES` with the fields that check its input."""

from aedweb.episodes.changes import chapters, clips, events, speakers, words
from aedweb.episodes.changes.base import CHANGES

__all__ = ["CHANGES", "chapters", "clips", "events", "speakers", "words"]
