"""A recording's results with people's edits applied: what pages, exports and the API show."""

from dataclasses import replace
from functools import cached_property, lru_cache
from pathlib import Path

from aedweb.analyses.models import Analysis
from aedweb.episodes.corrections import apply_corrections, main_speaker
from aedweb.episodes.models import Correction, HotSpotEdit, SpeakerName
from aedweb.episodes.picks import Pick, apply_edits
from aedweb.episodes.speakers import match_names, turns_by_voice
from aedweb.recordings.models import Recording
from detection.core.events import REACTIONS, SPEECH, Event, HotSpot, Span
from detection.core.evidence import Evidence
from detection.interpret.hot_spots import find_hot_spots
from detection.transcript.sentences import text_of


class Episode:
    """Reads each part once, when it is first asked for. Make a new one after an edit."""

    def __init__(self, analysis: Analysis) -> None:
        self.analysis = analysis
        self.recording = analysis.recording
        self.duration = self.recording.duration or 0.0

    @classmethod
    def of(cls, recording: Recording) -> "Episode | None":
        """None until the recording's first analysis has finished."""
        analysis = recording.analyses.current().select_related("detector").first()
        return cls(analysis) if analysis else None

    @cached_property
    def events(self) -> list[Event]:
        """Corrected, in order of time, and with speakers' names."""
        return [
            replace(event, speaker=self.name_of(event.speaker))
            if event.speaker in self.names
            else event
            for event in self._corrected
        ]

    @property
    def hot_spots(self) -> list[Pick]:
        """Best first, without the dismissed ones."""
        return [pick for pick in self.picks if not pick.edit.dismissed]

    @cached_property
    def picks(self) -> list[Pick]:
        if self.corrections:
            detected = find_hot_spots(self.events, self.evidence, self.evidence.transcript)
        else:
            stored = self.analysis.load_hot_spots()
            detected = [replace(spot, speaker=self.name_of(spot.speaker)) for spot in stored]
        return apply_edits(detected, list(self.recording.hot_spot_edits.all()), self._redraw)

    @cached_property
    def evidence(self) -> Evidence:
        path = Path(self.analysis.evidence.path)
        status = path.stat()
        return _load_evidence(path, (status.st_ino, status.st_mtime_ns))

    @cached_property
    def corrections(self) -> list[Correction]:
        return list(self.recording.corrections.all())

    @cached_property
    def detected(self) -> list[Event]:
        return self.analysis.load_events()

    @cached_property
    def turns(self) -> dict[str, list[Span]]:
        return turns_by_voice(self.detected)

    @cached_property
    def names(self) -> dict[str, SpeakerName]:
        """For each voice that has one."""
        stored = list(self.recording.speaker_names.all())
        return match_names(self.turns, stored) if stored else {}

    def name_of(self, voice: str) -> str:
        return self.names[voice].name if voice in self.names else voice

    @cached_property
    def _corrected(self) -> list[Event]:
        return apply_corrections(self.detected, self.corrections)

    @cached_property
    def speech(self) -> list[Event]:
        return [event for event in self.events if event.label == SPEECH]

    @cached_property
    def _reactions(self) -> list[Event]:
        return [event for event in self.events if event.label in REACTIONS]

    def _redraw(self, edit: HotSpotEdit, detected: HotSpot | None) -> HotSpot:
        span = edit.span
        text = text_of(self.evidence.transcript.words_in(span))
        if detected:
            return replace(detected, span=span, text=text)
        reactions = tuple(x for x in self._reactions if span.start < x.span.start < span.end)
        return HotSpot(span, reactions, edit.score, text, main_speaker(self.speech, span))


@lru_cache(maxsize=2)
def _load_evidence(path: Path, version: tuple[int, int]) -> Evidence:
    """Every edit and every zoom of the curves reads it; `version` tells a replaced file apart."""
    return Evidence.load(path)
