"""Adds the words spoken in chosen spans to a recording's transcript.

Whisper costs the same for 30 s as for one, so spans are packed together with short pauses, and
the words' times are mapped back. Only the spans are transcribed, so music and silence stay out.
"""

from bisect import bisect_left
from collections.abc import Iterable, Iterator, Sequence
from itertools import accumulate, chain, islice
from pathlib import Path
from typing import TYPE_CHECKING

import numpy as np

from detection.audio.decode import read_spans
from detection.core.events import (
    LEAST_TOKEN_SCORE,
    LONGEST_TOKEN,
    SAMPLE_RATE,
    SPEECH,
    TOKEN,
    Span,
    Word,
    intersect_spans,
    merge_spans,
    subtract_spans,
)
from detection.core.evidence import LEVEL_HOP, Evidence, frames_of, runs
from detection.core.runtime import Progress, Runtime, no_progress
from detection.core.transcript import NO_WORDS, Transcript, TranscriptOptions
from detection.features.loudness import quietest

if TYPE_CHECKING:
    from detection.whisper.transcriber import Transcriber

# A little under Whisper's 30 s, because it drops words that touch the end.
_WINDOW = 29.0
_PAUSE = 0.4
_MARGIN = 0.2
_SEARCHED_FOR_A_PAUSE = 1.0
_HOLE = 2.5
_SHORTEST = 0.15
_SHORTEST_WORD = 0.02
_SEARCHED_FOR_A_CUT = 5.0
_SURE_OF_SPEECH = 0.8
_LANGUAGE_EXCERPTS = 5
_BATCH = 10

Window = list[Span]


def add_words(
    transcript: Transcript,
    evidence: Evidence,
    path: Path,
    spans: Iterable[Span],
    runtime: Runtime,
    options: TranscriptOptions,
    *,
    progress: Progress = no_progress,
) -> Transcript:
    """Transcribe what of `spans` has not been yet. Another `language` starts afresh.

    `names` are spellings for Whisper to prefer.
    """
    language, names = options.language, options.names
    if language and transcript.language not in ("", language):
        spans = [*spans, *transcript.transcribed]
        transcript = NO_WORDS
    language = language or transcript.language
    wanted = subtract_spans(
        intersect_spans(spans, [Span(0, evidence.duration)]), transcript.transcribed
    )
    words = transcript.words
    audible = [span for span in wanted if span.duration >= _SHORTEST]
    # Packed among others, a lone "wow" is dropped or placed at another time.
    lone = [span for span in audible if _may_be_token(span, evidence)]
    talk = _with_pauses(subtract_spans(audible, lone), evidence, [*transcript.transcribed, *lone])
    if audible:
        # Importing faster-whisper takes time that a recording without talk need not spend.
        from detection.whisper.transcriber import Transcriber

        transcriber = Transcriber(runtime, names)
        language = language or transcriber.detect_language(
            map(_joined, _parts(path, _excerpts(evidence, audible)))
        )
        found = _transcribe(transcriber, evidence, path, talk, lone, language, progress)
        words = tuple(sorted([*words, *found], key=lambda word: word.span.start))
    transcribed = tuple(merge_spans([*transcript.transcribed, *wanted, *talk]))
    return Transcript(words, transcribed, language)


def _with_pauses(spans: list[Span], evidence: Evidence, taken: list[Span]) -> list[Span]:
    """Join spans over short pauses and let each end in one, so that no word is cut in two."""

    def reach(time: float) -> float:
        around = evidence.scores[SPEECH][frames_of(Span(time - 0.2, time + 0.2), hop)]
        return _SEARCHED_FOR_A_PAUSE if around.min(initial=1) > _SURE_OF_SPEECH else _MARGIN

    def widened(span: Span) -> Span:
        start = quietest(levels, Span(max(0, span.start - reach(span.start)), span.start))
        end = quietest(levels, Span(span.end, span.end + reach(span.end))) + LEVEL_HOP
        return Span(min(start, span.start), min(max(round(end, 3), span.end), evidence.duration))

    levels, hop = evidence.loudness, evidence.scores.hop
    free = subtract_spans(merge_spans(map(widened, spans), gap=_PAUSE), taken)
    starts = [span.start for span in spans]
    # A margin beyond a taken span is no part of what was asked for.
    return [x for x in free if bisect_left(starts, x.start) < bisect_left(starts, x.end)]


def _transcribe(
    transcriber: "Transcriber",
    evidence: Evidence,
    path: Path,
    spans: list[Span],
    sounds: list[Span],
    language: str,
    progress: Progress,
) -> Iterator[Word]:
    talk, lone = pack(spans, evidence.loudness), [[span] for span in sounds]
    costs = [1.0] * len(talk) + [0.2] * len(lone)
    total, done = sum(costs), accumulate(costs)
    waiting = zip(talk, _parts(path, talk), strict=True)
    while batch := list(islice(waiting, _BATCH)):
        audible = [(window, parts) for window, parts in batch if any(map(np.any, parts))]
        found = transcriber.transcribe_talk([_joined(parts) for _, parts in audible], language)
        for (window, parts), words in zip(audible, found, strict=True):
            yield from _mended(transcriber, window, parts, list(unpack(words, window)), language)
        progress(min(1.0, max(islice(done, len(batch))) / total))
    for window, (samples,) in zip(lone, _parts(path, lone), strict=True):
        if samples.any():
            yield from unpack(transcriber.transcribe_sound(samples, language), window)
        progress(min(1.0, next(done) / total))


def _mended(
    transcriber: "Transcriber",
    window: Window,
    parts: list[np.ndarray],
    words: list[Word],
    language: str,
) -> list[Word]:
    """Whisper may skip a voice, and then smears the words around it; those are done singly."""
    for index in doubtful(window, words) if len(window) > 1 else ():
        alone = transcriber.transcribe_briefly(parts[index], language)
        words = [word for word in words if not word.span.overlap(window[index])]
        words += unpack(alone, [window[index]])
    return words


def doubtful(window: Window, words: Sequence[Word]) -> list[int]:
    """The indices of spans that are wordless or have a long hole, and of their neighbours."""
    holes = subtract_spans(window, (word.span for word in words))
    skipped = [
        index
        for index, span in enumerate(window)
        for hole in holes
        if hole.overlap(span) > _HOLE or (hole == span and span.duration > _HOLE / 2)
    ]
    return [index for index in range(len(window)) if any(abs(index - x) <= 1 for x in skipped)]


def _may_be_token(span: Span, evidence: Evidence) -> bool:
    scores = evidence.scores
    if span.duration > LONGEST_TOKEN or TOKEN not in scores.labels:
        return False
    return bool(scores[TOKEN][frames_of(span, scores.hop)].max(initial=0) >= LEAST_TOKEN_SCORE)


def pack(spans: Iterable[Span], loudness: np.ndarray) -> list[Window]:
    """Fill windows in order. A span too long for one is cut where it is quietest."""
    windows: list[Window] = []
    room = 0.0
    for span in spans:
        while span.duration > room:
            if room > 2 * _SEARCHED_FOR_A_CUT:
                cut = _cut_point(span, room, loudness)
                windows[-1].append(Span(span.start, cut))
                span = Span(cut, span.end)
            windows.append([])
            room = _WINDOW
        windows[-1].append(span)
        room -= span.duration + _PAUSE
    return windows


def unpack(words: Iterable[Word], window: Window) -> Iterator[Word]:
    """From a window's times to the recording's. A word stays inside the span it overlaps most."""
    starts = accumulate((span.duration + _PAUSE for span in window), initial=0.0)
    places = list(zip(starts, window, strict=False))
    for word in words:
        begin, end = word.span.start, word.span.end
        at, span = max(places, key=lambda p: min(end, p[0] + p[1].duration) - max(begin, p[0]))
        first = min(max(begin - at, 0), span.duration - _SHORTEST_WORD)
        last = min(max(end - at, first + _SHORTEST_WORD), span.duration)
        yield Word(Span(round(span.start + first, 3), round(span.start + last, 3)), word.text)


def _cut_point(span: Span, room: float, loudness: np.ndarray) -> float:
    latest = min(span.start + room, span.end - 1)
    frames = frames_of(Span(latest - _SEARCHED_FOR_A_CUT, latest - LEVEL_HOP), LEVEL_HOP)
    levels = loudness[frames].astype(float)
    if len(levels) < 3:
        return latest
    # Three frames together tell a pause from a stop consonant.
    return (frames.start + int(np.convolve(levels, [1, 2, 1], "valid").argmin()) + 1.5) * LEVEL_HOP


def _excerpts(evidence: Evidence, spans: list[Span]) -> list[Window]:
    """Talk from all over the recording: its opening, or a few short spans, could mislead."""
    scores = evidence.scores
    sure = runs(scores[SPEECH] > _SURE_OF_SPEECH) * scores.hop if SPEECH in scores.labels else []
    talk = [Span(float(start), float(end)) for start, end in sure if end - start > LONGEST_TOKEN]
    windows = pack(merge_spans([*talk, *spans]), evidence.loudness)
    step = len(windows) / _LANGUAGE_EXCERPTS
    chosen = {int((index + 0.5) * step) for index in range(_LANGUAGE_EXCERPTS)}
    return [windows[index] for index in sorted(chosen)]


def _parts(path: Path, windows: Sequence[Window]) -> Iterator[list[np.ndarray]]:
    parts = read_spans(path, chain.from_iterable(windows))
    return (list(islice(parts, len(window))) for window in windows)


def _joined(parts: list[np.ndarray]) -> np.ndarray:
    pause = np.zeros(round(_PAUSE * SAMPLE_RATE), np.float32)
    return np.concatenate([piece for part in parts for piece in (pause, part)][1:])
