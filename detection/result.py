"""What `analyze` returns."""

import re
from collections.abc import Mapping
from dataclasses import dataclass, replace
from functools import cached_property
from pathlib import Path
from typing import TYPE_CHECKING, Any

from detection.core.detector import Rules
from detection.core.evidence import Evidence
from detection.core.transcript import Transcript
from detection.exports import rows
from detection.exports.episode import EpisodeContent
from detection.exports.rows import Row, sentence_row, word_row
from detection.pipeline import NO_DECISIONS, Decisions, Findings, find_events, interpret
from detection.speech.given import GivenTranscript, with_names

if TYPE_CHECKING:
    from plotly.graph_objects import Figure

NO_WORDS_WARNING = "No words: "
TRANSCRIPT_FORMATS = ("txt", "srt", "vtt")


@dataclass(frozen=True, eq=False, repr=False)
class Result:
    """Its lists hold flat dictionaries, ready for a DataFrame. An array has no `path`."""

    path: Path | None
    evidence: Evidence
    transcript: Transcript
    rules: Rules
    decisions: Decisions = NO_DECISIONS
    given: GivenTranscript | None = None
    warnings: tuple[str, ...] = ()

    @cached_property
    def findings(self) -> Findings:
        measured, decisions = (self.evidence, self.rules, self.transcript), self.decisions
        if self.given:
            events = list(with_names(self.given, find_events(*measured)))
            decisions = replace(decisions, events=events)
        return interpret(*measured, decisions)

    def with_thresholds(self, thresholds: Mapping[str, float]) -> "Result":
        """The result that these thresholds give, from the same scores and words. No model runs."""
        return replace(self, rules=checked_thresholds(self.rules, thresholds))

    @property
    def name(self) -> str:
        return self.path.stem if self.path else "audio"

    @property
    def duration(self) -> float:
        return round(self.evidence.duration, 3)

    @property
    def language(self) -> str:
        return self.transcript.language

    @property
    def models(self) -> list[str]:
        return list(self.transcript.models)

    @property
    def words_failed(self) -> bool:
        """Whether the transcriber could not be used; `warnings` says why."""
        return any(warning.startswith(NO_WORDS_WARNING) for warning in self.warnings)

    @cached_property
    def events(self) -> list[Row]:
        return [rows.event_row(event) for event in self.findings.events]

    @cached_property
    def hot_spots(self) -> list[Row]:
        return [rows.hot_spot_row(spot) for spot in self.findings.hot_spots]

    @cached_property
    def passages(self) -> list[Row]:
        return [rows.passage_row(passage) for passage in self.findings.passages]

    @cached_property
    def chapters(self) -> list[Row]:
        return [rows.chapter_row(chapter) for chapter in self.findings.chapters]

    @property
    def summary(self) -> str:
        return self.findings.summary

    @cached_property
    def sentences(self) -> list[Row]:
        return [sentence_row(sentence) for sentence in self.findings.talk.sentences]

    @cached_property
    def words(self) -> list[Row]:
        return [word_row(word) for word in self.findings.talk.words]

    def to_text(self, format: str = "txt", *, fillers: bool = False) -> str:
        """The transcript with its speakers, as "txt", "srt" or "vtt". `fillers` keeps "uh"."""
        from detection.exports.formats import EXPORTS

        if format not in TRANSCRIPT_FORMATS:
            raise ValueError(f"format must be one of {', '.join(TRANSCRIPT_FORMATS)}.")
        return EXPORTS[format].write(replace(self.episode, fillers=fillers))

    @cached_property
    def episode(self) -> EpisodeContent:
        """What exports and clips are made from."""
        events = [
            replace(event, speaker=re.sub(r"^S(?=\d+$)", "Speaker ", event.speaker))
            for event in self.findings.events
        ]
        title, words = self.name, self.findings.talk.words
        return EpisodeContent(title, self.duration, events, words=words, language=self.language)

    def to_dict(self) -> Row:
        """What `aedweb analyze --format json` writes."""
        facts = {"duration": self.duration, "warnings": list(self.warnings)}
        parts = ("language", "models", "events", "hot_spots", "passages", "chapters", "summary")
        said = self.findings.talk.sentences
        segments = [sentence_row(x) | {"words": [*map(word_row, x.words)]} for x in said]
        return facts | {name: getattr(self, name) for name in parts} | {"segments": segments}

    def timeline(self, *, truth: Any = None, unit: str | None = None) -> "Figure":
        """A Plotly figure with a lane for each label and speaker, and one for the hot spots.

        Each label of the `truth`, given as to `evaluate`, has two lanes that show its errors.
        """
        from detection.evaluation.evaluate import evaluate
        from detection.evaluation.event_based import compare_lanes
        from detection.exports.figure import timeline

        card = None if truth is None else evaluate(truth, self, recording=self.name, unit=unit)
        compared, _ = compare_lanes(card.systems[0].scored[0].lanes if card else ())
        found = self.findings
        return timeline(self.name, self.duration, found.events, found.hot_spots, compared)

    def __repr__(self) -> str:
        return (
            f"<Result of {self.name}: {self.duration:g} s, {len(self.events)} events, "
            f"{len(self.hot_spots)} hot spots, {len(self.words)} words>"
        )

    def _repr_mimebundle_(self, **options: Any) -> dict[str, Any]:
        """A notebook shows the timeline."""
        return {"text/plain": repr(self), **self.timeline()._repr_mimebundle_(**options)}


def checked_thresholds(rules: Rules, thresholds: Mapping[str, float]) -> Rules:
    for label, threshold in thresholds.items():
        if label not in rules.labels:
            known = ", ".join(rules.labels)
            raise ValueError(f"This detector has no label {label!r}, only {known}.")
        if not 0 < threshold < 1:
            raise ValueError(f"The threshold of {label} must lie between 0 and 1.")
    return rules.with_thresholds(thresholds)
