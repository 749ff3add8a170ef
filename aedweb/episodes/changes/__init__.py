"""Each kind of edit is a form that checks its input and applies itself."""

from aedweb.episodes.changes.base import Change
from aedweb.episodes.changes.events import AddEvent, AlterEvent, DeleteEvent, Undo
from aedweb.episodes.changes.hot_spots import AddHotSpot, MarkHotSpot, ResetEdges, TrimHotSpot
from aedweb.episodes.changes.rules import ResetThresholds, SetThreshold
from aedweb.episodes.changes.speakers import (
    HintSpeakers,
    NameSpeaker,
    SeparateSpeakers,
    UndoSpeakers,
)

CHANGES: dict[str, type[Change]] = {
    "add-hot-spot": AddHotSpot,
    "mark-hot-spot": MarkHotSpot,
    "trim-hot-spot": TrimHotSpot,
    "reset-edges": ResetEdges,
    "add-event": AddEvent,
    "alter-event": AlterEvent,
    "delete-event": DeleteEvent,
    "undo": Undo,
    "name-speaker": NameSpeaker,
    "separate-speakers": SeparateSpeakers,
    "hint-speakers": HintSpeakers,
    "undo-speakers": UndoSpeakers,
    "set-threshold": SetThreshold,
    "reset-thresholds": ResetThresholds,
}
