"""The functions that `import detection` offers."""

import warnings
from collections.abc import Callable, Sequence
from dataclasses import replace
from functools import lru_cache
from os import PathLike
from pathlib import Path
from typing import Literal, get_args

from detection import annotations
from detection.annotations.mapping import to_events
from detection.audio.decode import AudioStream
from detection.core.errors import AnnotationError, ModelError
from detection.core.events import Span
from detection.core.evidence import Evidence
from detection.core.rules import Rules
from detection.core.runtime import Progress, Runtime, no_progress
from detection.core.transcript import NO_WORDS, QUALITIES, USUAL, Transcript, TranscriptOptions
from detection.core.weights import Weights
from detection.engines import DEFAULT_ENGINE, ENGINES, check_weights, load_engine
from detection.exports.rows import Row, event_row
from detection.interpret.passages import USUAL_LENGTH, check_length
from detection.pipeline import (
    Decisions,
    find_events,
    interpret,
    loaded_builtin,
    measure,
    spans_to_transcribe,
    speech_evidence,
    token_candidates,
)
from detection.result import NO_WORDS_WARNING, Result
from detection.speech.corrections import respelled
from detection.speech.given import GivenTranscript, aligned, read_transcript, with_names
from detection.speech.words import add_words

Location = str | PathLike[str]
Extent = Literal["all", "hot_spots", "tokens", "none"]
# Given the name of a stage that is starting, returns the callback for its progress.
Stages = Callable[[str], Progress]

_EXTENTS = get_args(Extent)
_TRANSCRIPT_SUFFIXES = (".srt", ".vtt", ".json")
# Loading takes longer than analysing a short file.
_engine = lru_cache(maxsize=1)(load_engine)


def load_detector(source: Location = DEFAULT_ENGINE) -> Weights:
    """A built-in detector ("neural", "svm" or "bic"), or one exported to a file."""
    if isinstance(source, str) and source in ENGINES:
        return loaded_builtin(source)
    if not Path(source).is_file():
        raise ModelError(f"{source} is neither a detector file nor one of {', '.join(ENGINES)}.")
    weights = Weights.load(Path(source))
    check_weights(weights)
    return weights


def analyze(
    path: Location,
    *,
    detector: Weights | Location = DEFAULT_ENGINE,
    transcript: Extent | bool | Location = "all",
    quality: str = USUAL,
    language: str = "",
    names: Sequence[str] = (),
    passage_length: float = USUAL_LENGTH,
    speakers: int | None = None,
    thresholds: dict[str, float] | None = None,
    runtime: Runtime | None = None,
    progress: Stages = lambda stage: no_progress,
) -> Result:
    """Find the events, speakers, words, hot spots and passages of an audio or video file.

    `transcript` says what is transcribed: "all" talk (or True), that of the "hot_spots", only the
    short sounds that may be "tokens", or "none" (or False). Words take most of the time.
    It can also be an SRT, WebVTT or JSON file. Such a file as `path` is analysed without audio.
    `quality` is "quick", "usual" or "best". `names` replace the words that sound like them.
    """
    path, given = Path(path), None
    extent = "all" if transcript is True else transcript or "none"
    if extent not in _EXTENTS:
        if not (Path(extent).suffix or Path(extent).exists()):
            raise ValueError(f"transcript must be a file, or one of {', '.join(_EXTENTS)}.")
        given, extent = _read_given(Path(extent)), "all"
    if quality not in QUALITIES:
        raise ValueError(f"quality must be one of {', '.join(QUALITIES)}.")
    if isinstance(names, str):
        raise ValueError("names must be a list of names, not one string.")
    check_length(passage_length)
    weights = detector if isinstance(detector, Weights) else load_detector(detector)
    rules = _chosen_rules(weights.rules, speakers, thresholds or {})
    decisions = Decisions(passage_length=passage_length)
    if path.suffix.lower() in _TRANSCRIPT_SUFFIXES and not given:
        given = _read_given(path)
        words = replace(given.transcript, language=language or given.transcript.language)
        evidence = Evidence.of_events(given.turns, words.transcribed[-1].end)
        findings = interpret(evidence, rules, words, replace(decisions, events=given.turns))
        return Result(path, evidence, words, findings, rules)
    runtime = replace(runtime or Runtime(), on_download=progress("Downloading a model"))
    evidence = measure(AudioStream(path), _engine(weights, runtime), progress=progress("Analysing"))
    hint = given.transcript.language if given else ""
    options = TranscriptOptions(language, hint, quality)
    words, notes = NO_WORDS, evidence.warnings
    try:
        if spans := _wanted_spans(evidence, rules, extent):
            speech = speech_evidence(path, runtime, (weights.sha256, evidence))
            bar = progress("Transcribing")
            whole = extent != "tokens"
            words = add_words(
                words, speech, path, spans, runtime, options, whole_pieces=whole, progress=bar
            )
    except ModelError as error:
        notes += (str(error) if given else f"{NO_WORDS_WARNING}{error}",)
    words = replace(words, words=tuple(respelled(words.words, names, words.language)))
    if given:
        given = aligned(given, words) or _as_it_is(given, words, evidence.duration)
        words = given.transcript
        events = list(with_names(given, find_events(evidence, rules, words)))
        decisions = replace(decisions, events=events)
    findings = interpret(evidence, rules, words, decisions)
    return Result(path, evidence, words, findings, rules, notes + words.warnings)


def read_annotations(path: Location, *, unit: str | None = None) -> list[Row]:
    """The events of any supported annotation file, with labels in their usual spellings.

    `unit` is what a table's times count: `s`, `ms`, `samples@48000` or `frames@25`.
    """
    read = annotations.read_annotations(Path(path), unit)
    for warning in read.warnings:
        warnings.warn(f"{path}: {warning}", stacklevel=2)
    by_recording: dict[str, list] = {}
    for row in read.rows:
        by_recording.setdefault(row.recording, []).append(row)
    return [
        event_row(event) | {"recording": name}
        for name, rows in by_recording.items()
        for event in to_events(rows)
    ]


def _read_given(path: Path) -> GivenTranscript:
    try:
        with path.open("rb") as file:
            return read_transcript(file.read(annotations.MAX_BYTES + 1))
    except (AnnotationError, OSError) as error:
        raise AnnotationError(f"The transcript {path.name} cannot be read. {error}") from error


def _as_it_is(given: GivenTranscript, heard: Transcript, duration: float) -> GivenTranscript:
    """It may be a translation, or the sound too poor to tell."""
    if given.transcript.words[-1].span.start > duration + 1:
        raise AnnotationError("The transcript is another recording's: it is longer, and differs.")
    note = "The transcript does not match the words that were heard, so it keeps its own times."
    return replace(given, transcript=replace(given.transcript, warnings=(*heard.warnings, note)))


def _wanted_spans(evidence: Evidence, rules: Rules, extent: Location) -> list[Span]:
    if extent == "none":
        return []
    if extent == "tokens":
        return token_candidates(evidence, rules)
    if extent == "all":
        return [Span(0, evidence.duration)]
    wordless = interpret(evidence, rules)
    around = [spot.span for spot in wordless.hot_spots]
    return spans_to_transcribe(evidence, rules, wordless.events, around)


def _chosen_rules(rules: Rules, speakers: int | None, thresholds: dict[str, float]) -> Rules:
    if speakers is not None and speakers < 1:
        raise ValueError("speakers must be 1 or more.")
    for label, threshold in thresholds.items():
        if label not in rules.labels:
            raise ValueError(
                f"This detector has no label {label!r}, only {', '.join(rules.labels)}."
            )
        if not 0 < threshold < 1:
            raise ValueError(f"The threshold of {label} must lie between 0 and 1.")
    return replace(rules.with_thresholds(thresholds), speaker_count=speakers)
