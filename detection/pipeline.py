"""`measure` is slow and runs once; `interpret` is fast, pure and runs at every change of rules."""

from collections.abc import Callable, Iterable, Iterator
from contextlib import closing
from dataclasses import dataclass, field

import numpy as np

from detection.audio.decode import AudioStream
from detection.core.events import (
    SAMPLE_RATE,
    SPEECH,
    TOKEN,
    Event,
    HotSpot,
    Span,
    intersect_spans,
    merge_spans,
    spans_of,
)
from detection.core.evidence import Evidence
from detection.core.rules import Rules
from detection.core.runtime import Progress, no_progress
from detection.core.streams import read_ahead
from detection.core.transcript import NO_WORDS, Transcript
from detection.engines.base import Engine
from detection.engines.evidence_builder import EvidenceBuilder
from detection.interpret.events import detect, is_short_utterance, passing_events
from detection.interpret.hot_spots import context, find_hot_spots
from detection.interpret.speakers import assign_speakers
from detection.interpret.talk import Talk


@dataclass(frozen=True)
class Findings:
    """Passages and chapters are found from `talk`, by those who need them."""

    events: tuple[Event, ...]
    hot_spots: tuple[HotSpot, ...]
    talk: Talk = field(compare=False)


def measure(
    stream: AudioStream,
    engine: Engine,
    *,
    progress: Progress = no_progress,
    on_block: Callable[[np.ndarray], None] | None = None,
    on_partial: Callable[[Callable[[], Evidence]], None] | None = None,
) -> Evidence:
    """Stream the audio through the engine. All callbacks run on the calling thread.

    `on_partial` gets a function that builds the evidence so far, to call as rarely as it likes.
    """
    builder = EvidenceBuilder()

    def observed(blocks: Iterable[np.ndarray]) -> Iterator[np.ndarray]:
        for block in blocks:
            builder.add_audio(block)
            if on_block:
                on_block(block)
            if stream.expected_duration:
                progress(min(builder.samples / SAMPLE_RATE / stream.expected_duration, 0.99))
            else:
                progress(0.0)
            yield block

    with closing(read_ahead(stream)) as blocks:
        for reading in engine.score(observed(blocks)):
            builder.add_scores(reading)
            if on_partial:
                on_partial(builder.evidence)
    progress(1.0)
    return builder.evidence(tuple(stream.warnings))


def interpret(evidence: Evidence, rules: Rules, transcript: Transcript = NO_WORDS) -> Findings:
    events = assign_speakers(detect(evidence, rules, transcript), evidence, rules)
    talk = Talk(events, evidence, transcript)
    return Findings(tuple(events), tuple(find_hot_spots(talk)), talk)


def spans_to_transcribe(evidence: Evidence, rules: Rules, whole: bool = False) -> list[Span]:
    """The talk around the hot spots, or all talk, and the sounds that may be reactive tokens."""
    talk = spans_of(detect(evidence, rules), SPEECH)
    if not whole:
        spots = interpret(evidence, rules).hot_spots
        talk = intersect_spans(talk, context(spot.span for spot in spots))
    return merge_spans([*talk, *token_candidates(evidence, rules)])


def token_candidates(evidence: Evidence, rules: Rules) -> list[Span]:
    passing = spans_of(passing_events(evidence, rules), TOKEN)
    return [span for span in passing if is_short_utterance(span, evidence)]
