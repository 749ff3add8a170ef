"""The functions that `import detection` offers."""

import hashlib
import math
import warnings
from collections.abc import Callable, Collection, Iterable, Iterator, Sequence
from contextlib import ExitStack, contextmanager
from dataclasses import replace
from functools import lru_cache, partial
from numbers import Real
from os import PathLike
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import TYPE_CHECKING, Any, Literal, get_args

import numpy as np

from detection import annotations, pipeline
from detection.audio.decode import AudioStream
from detection.audio.media import read_chapters
from detection.core.detector import Rules, Weights
from detection.core.errors import AnnotationError, ModelError
from detection.core.events import LABELS, Span, intersect_spans
from detection.core.evidence import Evidence
from detection.core.labels import Spellings
from detection.core.runtime import Progress, Runtime, no_progress
from detection.core.transcript import NO_WORDS, QUALITIES, USUAL, Transcript, TranscriptOptions
from detection.engines import DEFAULT_ENGINE, ENGINES, Example, check_weights, load_engine
from detection.exports.rows import Row, event_row
from detection.interpret.chapters import clean_chapters
from detection.interpret.passages import USUAL_LENGTH, check_length
from detection.result import NO_WORDS_WARNING, Result, checked_thresholds
from detection.speech.corrections import respelled
from detection.speech.embeddings import with_embeddings
from detection.speech.given import GivenTranscript, aligned, read_transcript
from detection.speech.words import add_words

if TYPE_CHECKING:
    from detection.adaptation import TrainedDetector

Location = str | PathLike[str]
Audio = Location | np.ndarray
Extent = Literal["all", "hot_spots", "tokens", "none"]
# Given the name of a stage that is starting, returns the callback for its progress.
Stages = Callable[[str], Progress]

MOST_CHANNELS = 64
# Beyond any headroom: such floats are integer samples that were never scaled.
LOUDEST_FLOAT = 64
_TRANSCRIPT_SUFFIXES = (".srt", ".vtt", ".json")
# Loading takes longer than analysing a short file.
_engine = lru_cache(maxsize=1)(load_engine)


def load_detector(source: Weights | Location = DEFAULT_ENGINE) -> Weights:
    """A built-in detector ("neural", "svm" or "bic"), or one exported to a file."""
    if isinstance(source, Weights):
        return source
    if str(source) in ENGINES and (isinstance(source, str) or not Path(source).is_file()):
        return pipeline.loaded_builtin(str(source))
    if not Path(source).is_file():
        raise ModelError(f"{source} is neither a detector file nor one of {', '.join(ENGINES)}.")
    weights = Weights.load(Path(source))
    check_weights(weights)
    return weights


def analyze(
    audio: Audio,
    *,
    rate: int | None = None,
    detector: Weights | Location = DEFAULT_ENGINE,
    transcript: Extent | bool | Location = "all",
    stretch: tuple[float, float] = (0, math.inf),
    quality: str = USUAL,
    language: str = "",
    names: Sequence[str] = (),
    passage_length: float = USUAL_LENGTH,
    speakers: int | None = None,
    thresholds: dict[str, float] | None = None,
    runtime: Runtime | None = None,
    progress: Stages = lambda stage: no_progress,
) -> Result:
    """Find the events, speakers, words, hot spots and passages of a file, or of an array at `rate`.

    `transcript` says what is transcribed: "all" talk (or True), that of the "hot_spots", only the
    short sounds that may be "tokens", or "none" (or False). Words take most of the time.
    It can also be an SRT, WebVTT or JSON file. Such a file as `audio` is analysed without sound.
    Only the talk in and around `stretch`, a start and an end in seconds, is transcribed.
    `quality` is "quick", "usual" or "best". `names` replace the words that sound like them.
    """
    path, given = Path(audio) if isinstance(audio, str | PathLike) else None, None
    extent = "all" if transcript is True else transcript or "none"
    if extent not in (extents := get_args(Extent)):
        if not (Path(extent).suffix or Path(extent).exists()):
            raise ValueError(f"transcript must be a file, or one of {', '.join(extents)}.")
        given, extent = _read_given(Path(extent)), "all"
    if quality not in QUALITIES:
        raise ValueError(f"quality must be one of {', '.join(QUALITIES)}.")
    if isinstance(names, str):
        raise ValueError("names must be a list of names, not one string.")
    if speakers is not None and speakers < 1:
        raise ValueError("speakers must be 1 or more.")
    check_length(passage_length)
    weights = load_detector(detector)
    rules = replace(checked_thresholds(weights.rules, thresholds or {}), speaker_count=speakers)
    decisions = pipeline.Decisions(passage_length=passage_length)
    runtime = replace(runtime or Runtime(), on_download=progress("Downloading a model"))
    if path and path.suffix.lower() in _TRANSCRIPT_SUFFIXES and not given:
        given = _read_given(path)
        words = replace(given.transcript, language=language or given.transcript.language)
        evidence = Evidence.of_events(given.turns, words.transcribed[-1].end)
        words, decisions = with_embeddings(words, runtime), replace(decisions, events=given.turns)
        return Result(path, evidence, words, rules, decisions, warnings=words.warnings)
    options = TranscriptOptions(language, given.transcript.language if given else "", quality)
    with _as_file(audio, rate) as file:
        stream, engine = AudioStream(file), _engine(weights, runtime)
        evidence = pipeline.measure(stream, engine, progress=progress("Analysing"))
        chapters = clean_chapters(read_chapters(file), evidence.duration)
        decisions = replace(decisions, given_chapters=chapters)
        words, notes = NO_WORDS, evidence.warnings
        try:
            if spans := intersect_spans(_wanted_spans(evidence, rules, extent), [Span(*stretch)]):
                speech = pipeline.speech_evidence(file, runtime, (weights.sha256, evidence))
                bar, whole = progress("Transcribing"), extent != "tokens"
                words = add_words(
                    words, speech, file, spans, runtime, options, whole_pieces=whole, progress=bar
                )
        except ModelError as error:
            notes += (str(error) if given else f"{NO_WORDS_WARNING}{error}",)
    heard = replace(words, words=tuple(respelled(words.words, names, words.language)))
    if given:
        given = aligned(given, heard) or _as_it_is(given, heard, evidence.duration)
        words = heard = given.transcript
    # Of the words before names respell them, as on the site.
    embedded = words if extent == "tokens" else with_embeddings(words, runtime)
    words = replace(embedded, words=heard.words)
    return Result(path, evidence, words, rules, decisions, given, notes + words.warnings)


def train(
    recordings: Audio | Iterable[Audio],
    truth: Any,
    *,
    rate: int | None = None,
    detector: Weights | Location = DEFAULT_ENGINE,
    baseline: Weights | Location | None = None,
    labels: Collection[str] | None = None,
    extra_labels: Collection[str] = (),
    unit: str | None = None,
    runtime: Runtime | None = None,
    progress: Stages = lambda stage: no_progress,
) -> "TrainedDetector":
    """Adapt `detector` to files or arrays, and warn if that makes it worse on held-out time.

    `truth` is as for `evaluate`: one for each recording, or one that names them all. Each teaches
    the labels that it marks, and `extra_labels`; `labels` replaces them. `baseline` is the
    detector whose held-out F1 is wanted, if not the starting one.
    """
    # Imported late, like all of the scoring, so that an analysis starts sooner.
    from detection.adaptation import adapt_and_test
    from detection.evaluation.evaluate import ALL_LABELS, as_set
    from detection.evaluation.tracks import with_truth

    weights, rival = load_detector(detector), load_detector(baseline or detector)
    runtime = replace(runtime or Runtime(), on_download=progress("Downloading a model"))
    is_one = isinstance(recordings, str | PathLike) or (rate and hasattr(recordings, "shape"))
    notes: list[str] = []
    spell, examples = Spellings([*LABELS, *weights.labels]), {}
    extra = weights.labels if ALL_LABELS in as_set(extra_labels) else as_set(extra_labels)
    with ExitStack() as stack:
        sources: Any = [recordings] if is_one else recordings
        files = [stack.enter_context(_as_file(audio, rate)) for audio in sources]
        for file, track, duration in with_truth(files, truth, unit, notes):
            coverage = track.coverage({*(as_set(labels) or track.labels), *extra}, duration)
            with file.open("rb") as opened:
                digest = hashlib.file_digest(opened, "sha256").hexdigest()
            # The same audio twice would put the held-out time into the trial fit.
            if digest in examples:
                notes.append(f"“{file.stem}” is given twice, and only its last truth counts.")
            events, blocks = spell.of_events(track.events), partial(AudioStream, file)
            examples[digest] = Example(blocks, events, spell.of_coverage(coverage))
        trained = adapt_and_test(weights, list(examples.values()), runtime, progress, rival)
    seen = tuple(dict.fromkeys([*weights.trained_on, *examples]))
    trained = replace(trained, trained_on=seen, notes=notes + trained.notes)
    for warning in trained.warnings:
        warnings.warn(warning, stacklevel=2)
    return trained


def read_annotations(path: Location, *, unit: str | None = None) -> list[Row]:
    """The events of any supported annotation file, with labels in their usual spellings.

    `unit` is what a table's times count: `s`, `ms`, `samples@48000` or `frames@25`.
    """
    from detection.evaluation.tracks import read_tracks

    read = read_tracks(Path(path), unit)
    for warning in read.warnings:
        warnings.warn(warning, stacklevel=2)
    named = [(x.stated or ("" if read.is_single else x.name), x.events) for x in read.tracks]
    return [event_row(event) | {"recording": name} for name, events in named for event in events]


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
    if extent in ("all", "none"):
        return [Span(0, evidence.duration)] if extent == "all" else []
    if extent == "tokens":
        return pipeline.token_candidates(evidence, rules, spoken=True)
    wordless = pipeline.interpret(evidence, rules)
    around = [spot.span for spot in wordless.hot_spots]
    return pipeline.spans_to_transcribe(evidence, rules, wordless.events, around)


@contextmanager
def _as_file(audio: Audio, rate: int | None) -> Iterator[Path]:
    """An array is written out, so that it is mixed down and resampled just as a file is."""
    if isinstance(audio, str | PathLike):
        yield Path(audio)
        return
    from scipy.io import wavfile

    if not (isinstance(rate, Real) and rate % 1 == 0 and 4000 <= rate <= 768_000):
        raise ValueError(f"An array needs its rate, such as rate=16000, unlike rate={rate!r}.")
    array = np.asarray(audio)
    if array.dtype.kind not in "iuf":
        raise ValueError(f"Samples must be integers or real numbers, not {array.dtype}.")
    length = max(array.shape, default=0)
    if array.ndim > 2 or length < rate / 10 or not 0 < array.size <= MOST_CHANNELS * length:
        limits = f"at least 0.1 s in 1 to {MOST_CHANNELS} channels"
        raise ValueError(f"An array must hold {limits}, unlike one shaped {array.shape}.")
    with TemporaryDirectory() as folder:
        wavfile.write(path := Path(folder, "audio.wav"), int(rate), _as_floats(array))
        yield path


def _as_floats(array: np.ndarray) -> np.ndarray:
    """Shaped (samples, channels), with full scale at 1. The shorter axis holds the channels."""
    samples = (array.T if len(array) < array.shape[-1] else array).astype(np.float32, order="C")
    if array.dtype.kind == "u":
        samples -= np.iinfo(array.dtype).max // 2 + 1
    if not np.isfinite(peak := max(samples.max(), -samples.min())):
        raise ValueError("The array holds NaN or infinity.")
    if array.dtype.kind != "f" or peak > LOUDEST_FLOAT:
        # A wide type often holds narrower samples, as a list of 16-bit ones does.
        bits = next((bits for bits in (16, 24, 32) if peak <= 2 ** (bits - 1)), 64)
        samples /= 2.0 ** (min(bits, 8 * array.itemsize) - 1)
    return samples
