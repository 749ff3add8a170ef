"""The steps from audio to findings, which the site, the command line and Python all take.

`measure` is slow and runs once. `spans_to_transcribe` says which talk then needs words.
`interpret` is fast and pure, and runs at every change of the rules or of what people decided.
"""

import re
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import closing
from dataclasses import dataclass, field, replace
from functools import cache, cached_property
from pathlib import Path
from typing import TYPE_CHECKING

import numpy as np

from detection.core import events as core
from detection.core.detector import Rules
from detection.core.events import PASSAGE, REACTION, TOKEN, Chapter, Clip, Event, HotSpot, Span
from detection.core.evidence import Evidence
from detection.core.runtime import Progress, Runtime, no_progress
from detection.core.streams import read_ahead
from detection.core.transcript import NO_WORDS, Transcript
from detection.engines import DEFAULT_ENGINE, Engine, builtin_weights, load_engine
from detection.engines.evidence_builder import EvidenceBuilder
from detection.interpret import titles
from detection.interpret.chapters import find_chapters
from detection.interpret.events import detect, passing_events
from detection.interpret.hot_spots import context, describe, find_hot_spots
from detection.interpret.passages import USUAL_LENGTH, find_passages
from detection.interpret.speakers import assign_speakers
from detection.interpret.talk import Talk
from detection.interpret.tokens import interjection_places, is_short_utterance

if TYPE_CHECKING:
    # The decoder is slow to import, and the pages that interpret never need it.
    from detection.audio.decode import AudioStream


@dataclass(frozen=True)
class Decisions:
    """What people have decided about a recording. `None` leaves a thing to the detector.

    `events` are those of `find_events`, as people have corrected them and named their speakers.
    `given_chapters` are the publisher's starts and titles.
    """

    events: Sequence[Event] | None = None
    clips: Sequence[Clip] = ()
    passage_length: float = USUAL_LENGTH
    chapter_starts: Sequence[float] | None = None
    given_chapters: Sequence[tuple[float, str]] = ()


NO_DECISIONS = Decisions()
# Loading and hashing takes longer than analysing a short file.
loaded_builtin = cache(builtin_weights)


@dataclass(frozen=True)
class Findings:
    """Each part is found when it is first asked for. Suggestions come best first."""

    events: tuple[Event, ...]
    talk: Talk = field(compare=False)
    decisions: Decisions = NO_DECISIONS

    @cached_property
    def hot_spots(self) -> list[HotSpot]:
        return self._titled(find_hot_spots(self.talk, self._taken(REACTION)))

    @cached_property
    def passages(self) -> list[HotSpot]:
        kept = [spot for clip, spot in self._reaction_clips.items() if _blocked(clip, PASSAGE)]
        length, taken = self.decisions.passage_length, self._taken(PASSAGE)
        found = find_passages(self.talk, [*self.hot_spots, *kept], length=length, kept=taken)
        return self._titled(found, self._reaction_titles)

    @property
    def best(self) -> list[HotSpot]:
        """Hot spots and passages together."""
        return sorted([*self.hot_spots, *self.passages], key=lambda spot: -spot.score)

    @cached_property
    def clips(self) -> list[HotSpot]:
        """What each of people's clips holds in its present parts, in the order given."""
        known, clips = self._reaction_clips, self.decisions.clips
        return [known.get(x) or _described(self.talk, x, self._reaction_titles) for x in clips]

    @cached_property
    def chapters(self) -> list[Chapter]:
        """People's starts win over the publisher's, and those over drafts; likewise the titles."""
        given, starts = dict(self.decisions.given_chapters), self.decisions.chapter_starts
        spans = find_chapters(self.talk, given if starts is None and given else starts)
        drafts = zip(spans, titles.chapter_titles(self.talk, spans), strict=True)
        return [Chapter(span, given.get(span.start) or draft) for span, draft in drafts]

    @cached_property
    def summary(self) -> str:
        return titles.summary(self.talk)

    @cached_property
    def _reaction_clips(self) -> dict[Clip, HotSpot]:
        return {x: _described(self.talk, x) for x in self.decisions.clips if x.kind == REACTION}

    @cached_property
    def _reaction_titles(self) -> list[str]:
        """Passages may overlap hot spots, and leave them these. Starring one changes none."""
        return [spot.title for spot in [*self.hot_spots, *self._reaction_clips.values()]]

    def _titled(self, spots: Iterable[HotSpot], taken: Sequence[str] = ()) -> list[HotSpot]:
        return [replace(x, title=titles.clip_title(self.talk, x, taken)) for x in spots]

    def _taken(self, kind: str) -> list[Span]:
        return [span for clip in self.decisions.clips for span in _blocked(clip, kind)]


def measure(
    stream: "AudioStream",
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
            expected = stream.expected_duration
            progress(min(builder.samples / core.SAMPLE_RATE / expected, 0.99) if expected else 0.0)
            yield block

    with closing(read_ahead(stream)) as blocks:
        for reading in engine.score(observed(blocks)):
            builder.add_scores(reading)
            if on_partial:
                on_partial(builder.evidence)
    progress(1.0)
    return builder.evidence(tuple(stream.warnings))


def speech_evidence(
    path: Path, runtime: Runtime, measured: tuple[str, Evidence] | None = None
) -> Evidence:
    """The built-in detector's, so that the words do not depend on the detector that is shown.

    `measured` is evidence at hand, with the SHA-256 of its detector.
    """
    from detection.audio.decode import AudioStream

    weights = loaded_builtin(DEFAULT_ENGINE)
    if measured and measured[0] == weights.sha256:
        return measured[1]
    return measure(AudioStream(path), load_engine(weights, runtime))


def find_events(evidence: Evidence, rules: Rules, transcript: Transcript = NO_WORDS) -> list[Event]:
    return assign_speakers(detect(evidence, rules, transcript), evidence, rules)


def interpret(
    evidence: Evidence,
    rules: Rules,
    transcript: Transcript = NO_WORDS,
    decisions: Decisions = NO_DECISIONS,
) -> Findings:
    if (events := decisions.events) is None:
        events = find_events(evidence, rules, transcript)
    return Findings(tuple(events), Talk(events, evidence, transcript), decisions)


def spans_to_transcribe(
    evidence: Evidence | None,
    rules: Rules,
    events: Iterable[Event],
    around: Iterable[Span],
    clips: Iterable[Span] = (),
) -> list[Span]:
    """The sounds that may be reactive tokens, and the talk `around` some hot spots.

    The edges of `clips` are final, so they need no words around them.
    """
    talk = core.intersect_spans(core.spans_of(events, core.SPEECH), [*context(around), *clips])
    return core.merge_spans([*talk, *(token_candidates(evidence, rules) if evidence else ())])


def token_candidates(evidence: Evidence, rules: Rules, *, spoken: bool = False) -> list[Span]:
    """With `spoken`, also where only a word can tell. In conversation that touches most pieces."""
    if not (token := rules.labels.get(TOKEN)):
        return []
    needed = {TOKEN, *rules.exclusive} if TOKEN in rules.exclusive else {TOKEN}
    narrowed = replace(rules, labels={x: rule for x, rule in rules.labels.items() if x in needed})
    passing = core.spans_of(passing_events(evidence, narrowed), TOKEN)
    short = [span for span in passing if is_short_utterance(span, evidence, token)]
    return core.merge_spans([*short, *(interjection_places(evidence, token) if spoken else ())])


def _blocked(clip: Clip, kind: str) -> list[Span]:
    """Where a clip lets nothing of a kind be suggested."""
    if not clip.dismissed:
        return [clip.span]
    # Dismissing keeps away the suggestion that was turned down, but no better one.
    keeps_away = kind == PASSAGE or clip.kind == REACTION
    suggested = [clip.suggested] if clip.suggested and keeps_away else []
    return core.intersect_spans([clip.span], suggested)


def _described(talk: Talk, clip: Clip, taken: Sequence[str] = ()) -> HotSpot:
    spot = describe(talk, *clip.parts)
    if clip.kind == PASSAGE:
        own = f"A passage with {'cuts' if clip.parts[1:] else 'edges'} of your own."
        reason = clip.reason if clip.parts == (clip.suggested,) else own
        spot = replace(spot, kind=PASSAGE, speaker=talk.main_speaker(*clip.parts))
    elif clip.suggested is None:
        reason = f"Added by hand. {spot.reason}".strip()
    else:
        reason = spot.reason or "No reaction is left between its edges."
    title, said = titles.clip_title(talk, spot, taken), spot.text.lower()
    if clip.parts[1:] and any(word not in said for word in re.findall(r"\w+", title.lower())):
        # It quotes what was struck out.
        longest = max(clip.parts, key=lambda part: part.duration)
        title = titles.clip_title(talk, replace(describe(talk, longest), kind=spot.kind), taken)
    return replace(spot, kind=clip.kind, score=clip.score, reason=reason, title=title)
