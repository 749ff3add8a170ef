"""A recording's derived rows, as pages, exports and the API read them."""

from functools import cached_property
from typing import Any

from django.contrib.auth.models import User
from django.db.models import QuerySet

from aedweb.analyses.derived import named
from aedweb.analyses.models import Analysis, Chapter, HotSpot, Sentence, Speaker, Summary
from aedweb.recordings.models import Recording
from aedweb.recordings.transcripts import heard_language, transcribed
from detection.core import events as found
from detection.core.events import Event, Parts, Span, Word, merge_spans, subtract_spans
from detection.exports.episode import EpisodeContent
from detection.interpret.talk import BRIDGED

# Cuts at a clip's edges depend on the words and reactions just outside it.
NEAR_SECONDS = 5


class Episode:
    """Reads each part once, when it is first asked for. Make a new one after an edit."""

    def __init__(self, analysis: Analysis) -> None:
        self.analysis = analysis
        self.recording = analysis.recording
        self.duration = self.recording.duration or 0.0

    @classmethod
    def of(cls, recording: Recording) -> "Episode | None":
        """None until the recording's first analysis has finished."""
        analyses = Analysis.objects.current().select_related("detector", "recording__summary")
        analysis = analyses.filter(recording=recording.pk).first()
        return cls(analysis) if analysis else None

    @property
    def summary(self) -> Summary:
        """Read with the analysis, so its revision is never ahead of the other parts."""
        return self.recording.summary

    @cached_property
    def events(self) -> list[Event]:
        """Corrected, in order of time, and with the speakers' titles."""
        return named(self.analysis.events.corrected().as_events(), self._voices)

    @cached_property
    def speakers(self) -> list[Speaker]:
        """A person's new name shows at once, though a job may still have to rebuild the rows."""
        rows = self.recording.speakers.shown().select_related("person")
        speakers = list(rows.defer("turns", "others", "embedding"))
        for speaker in speakers:
            speaker.title = speaker.name
        return speakers

    @cached_property
    def _voices(self) -> dict[str, Speaker | None]:
        """The speakers, by the detector's voices."""
        shown = {speaker.pk: speaker for speaker in self.speakers}
        rows = self.recording.speakers.exclude(voice="").values_list("voice", "merged_into", "pk")
        return {voice: shown.get(merged_into or pk) for voice, merged_into, pk in rows}

    @property
    def best(self) -> list[HotSpot]:
        """Hot spots and passages in one ranking, without the dismissed ones."""
        return [spot for spot in self.all_spots if not spot.dismissed]

    @property
    def starred(self) -> list[HotSpot]:
        return [spot for spot in self.best if spot.starred]

    @cached_property
    def chapters(self) -> list[Chapter]:
        return list(self.recording.chapters.all())

    @cached_property
    def all_spots(self) -> list[HotSpot]:
        speakers = {speaker.pk: speaker for speaker in self.speakers}
        spots = list(self.recording.hot_spots.select_related("clip"))
        for spot in spots:
            spot.speaker = speakers.get(spot.speaker_id or 0)
        return spots

    @cached_property
    def words(self) -> tuple[Word, ...]:
        return _words_of(self.recording.sentences.all())

    @cached_property
    def language(self) -> str:
        return heard_language(self.recording)

    @property
    def outline(self) -> EpisodeContent:
        """What there is to export without the words and cards."""
        row, steps = self.recording, self.recording.corrections.filter(removed__label=found.MUSIC)
        music = [Span(*edges) for edges in steps.values_list("removed__start", "removed__end")]
        filed: dict[str, Any] = {"aired": row.aired or "", "identifier": row.identifier}
        return EpisodeContent(row.title, self.duration, self.events, corrected_music=music, **filed)

    def near(self, span: Span) -> tuple[tuple[Word, ...], list[Event]]:
        """The corrected words and events. It reads only their rows, however long the rest."""
        within = {"start__lt": span.end + NEAR_SECONDS, "end__gt": span.start - NEAR_SECONDS}
        events = named(self.analysis.events.corrected().filter(**within).as_events(), self._voices)
        return _words_of(self.recording.sentences.filter(**within)), events

    def excerpt(self, parts: Parts, title: str) -> EpisodeContent:
        words, events = self.near(parts.span)
        content = EpisodeContent(title, self.duration, events, words=words, language=self.language)
        return content.excerpt(parts, title)

    def wordless(self, pause: float = BRIDGED) -> list[Span]:
        """The speech that was transcribed and has no words, across pauses of up to `pause`."""
        said = [Span(*row) for row in self.recording.sentences.values_list("start", "end")]
        speech = merge_spans([*found.spans_of(self.events, found.SPEECH), *said], gap=pause)
        return subtract_spans(found.intersect_spans(speech, transcribed(self.recording)), said)

    def room_around(self, said: Span, pause: float = BRIDGED) -> Span:
        free = (x for x in self.wordless(pause) if x.start <= said.end and x.end >= said.start)
        return merge_spans([said, *free])[0]

    def last_step(self, steps: str, user: User) -> Any:
        """What a user can undo among the recording's `steps`: their last, never a colleague's."""
        rows = getattr(self.recording, steps)
        own = rows.filter(author=user).last()
        # Later edits of the speakers build on earlier ones.
        return None if steps == "speaker_edits" and own != rows.last() else own


def _words_of(sentences: QuerySet[Sentence]) -> tuple[Word, ...]:
    rows = sentences.values_list("words", flat=True)
    return tuple(Word(Span(*word[:2]), word[2]) for words in rows for word in words)
