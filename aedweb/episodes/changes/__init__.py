"""Each kind of edit is a form that checks its input and applies itself."""

from typing import Any

from django.contrib.auth.models import User
from django.core.exceptions import ValidationError

from aedweb.analyses.models import SpeakerEdit
from aedweb.analyses.speaker_edits import undo
from aedweb.episodes.changes import chapters, clips, events, speakers, words
from aedweb.episodes.changes.base import Change
from aedweb.episodes.episode import Episode
from aedweb.recordings.models import Recording


def last_step(recording: Recording, steps: str, user: User) -> Any:
    """What a user can undo among a recording's `steps`: their own last, never a colleague's."""
    own = getattr(recording, steps).filter(author=user).last()
    # Later edits of the speakers build on earlier ones.
    return None if steps == "speaker_edits" and own != recording.speaker_edits.last() else own


def _undo(steps: str, refusal: str) -> type[Change]:
    class Undo(Change):
        def apply(self, episode: Episode, user: User) -> None:
            if not (step := last_step(episode.recording, steps, user)):
                raise ValidationError(refusal)
            if isinstance(step, SpeakerEdit):
                undo(step)
            else:
                step.delete()

    return Undo


CHANGES: dict[str, type[Change]] = {
    "add-hot-spot": clips.AddHotSpot,
    "mark-hot-spot": clips.MarkHotSpot,
    "trim-hot-spot": clips.TrimHotSpot,
    "reset-edges": clips.ResetEdges,
    "set-passage-length": clips.SetPassageLength,
    "clip-words": words.ClipWords,
    "correct-sentence": words.CorrectSentence,
    "fill-gap": words.FillGap,
    "replace-word": words.ReplaceWord,
    "undo-words": _undo("word_edits", "You have no correction of the words to undo."),
    "add-chapter": chapters.AddChapter,
    "name-chapter": chapters.NameChapter,
    "move-chapter": chapters.MoveChapter,
    "remove-chapter": chapters.RemoveChapter,
    "reset-chapters": chapters.ResetChapters,
    "add-event": events.AddEvent,
    "alter-event": events.AlterEvent,
    "reassign-talk": events.ReassignTalk,
    "delete-event": events.DeleteEvent,
    "undo": _undo("corrections", "You have no correction to undo."),
    "set-threshold": events.SetThreshold,
    "reset-thresholds": events.ResetThresholds,
    "name-speaker": speakers.NameSpeaker,
    "merge-speakers": speakers.MergeSpeakers,
    "separate-speakers": speakers.SeparateSpeakers,
    "hint-speakers": speakers.HintSpeakers,
    "undo-speakers": _undo(
        "speaker_edits", "The last change to the speakers is not yours to undo."
    ),
}
