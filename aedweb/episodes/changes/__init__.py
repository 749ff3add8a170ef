"""Each kind of edit is a form that checks its input and applies itself."""

from aedweb.episodes.changes.base import Change
from aedweb.episodes.changes.chapters import (
    AddChapter,
    MoveChapter,
    NameChapter,
    RemoveChapter,
    ResetChapters,
)
from aedweb.episodes.changes.events import AddEvent, AlterEvent, DeleteEvent, Undo
from aedweb.episodes.changes.hot_spots import (
    AddHotSpot,
    MarkHotSpot,
    ResetEdges,
    SetPassageLength,
    TrimHotSpot,
)
from aedweb.episodes.changes.rules import ResetThresholds, SetThreshold
from aedweb.episodes.changes.speakers import (
    HintSpeakers,
    MergeSpeakers,
    NameSpeaker,
    SeparateSpeakers,
    UndoSpeakers,
)
from aedweb.episodes.changes.words import ClipWords, CorrectSentence, ReplaceWord, UndoWords

CHANGES: dict[str, type[Change]] = {
    "add-hot-spot": AddHotSpot,
    "mark-hot-spot": MarkHotSpot,
    "trim-hot-spot": TrimHotSpot,
    "reset-edges": ResetEdges,
    "set-passage-length": SetPassageLength,
    "clip-words": ClipWords,
    "correct-sentence": CorrectSentence,
    "replace-word": ReplaceWord,
    "undo-words": UndoWords,
    "add-chapter": AddChapter,
    "name-chapter": NameChapter,
    "move-chapter": MoveChapter,
    "remove-chapter": RemoveChapter,
    "reset-chapters": ResetChapters,
    "add-event": AddEvent,
    "alter-event": AlterEvent,
    "delete-event": DeleteEvent,
    "undo": Undo,
    "name-speaker": NameSpeaker,
    "merge-speakers": MergeSpeakers,
    "separate-speakers": SeparateSpeakers,
    "hint-speakers": HintSpeakers,
    "undo-speakers": UndoSpeakers,
    "set-threshold": SetThreshold,
    "reset-thresholds": ResetThresholds,
}
