"""Adds the words of chosen spans to a recording's transcript, each stretch in its own language."""

from collections import Counter
from collections.abc import Iterable, Sequence
from itertools import groupby, pairwise
from pathlib import Path

import numpy as np

from detection.audio.decode import read_spans
from detection.core import events
from detection.core.events import SAMPLE_RATE, Span, Word
from detection.core.evidence import Evidence
from detection.core.runtime import Progress, Runtime, no_progress
from detection.core.transcript import BEST, Transcript, TranscriptOptions
from detection.speech.pieces import LONGEST_PIECE, Pieces
from detection.speech.transcribers import Transcribers

UNSPACED_LANGUAGES = {"zh", "ja", "th", "lo", "my", "yue"}
# All in seconds.
CONTEXT, _TOKEN_CONTEXT = 1.5, 0.5
_STRETCH, _SHORT_PART = 10.0, 7.0
# Less speech than this tells no language.
_TELLING = 2.5
_HOLE, _SHORTEST_WORD, _LONGEST_WORD = 2.0, 0.02, 1.0
_EXCERPTS = 7
# The main language holds for a stretch unless its chance there is less.
_UNLIKELY, _SURE = 0.1, 0.6
_HINT_WEIGHT = 3


def add_words(
    transcript: Transcript,
    evidence: Evidence,
    path: Path,
    spans: Iterable[Span],
    runtime: Runtime,
    options: TranscriptOptions,
    *,
    whole_pieces: bool = True,
    progress: Progress = no_progress,
) -> Transcript:
    """Transcribe each piece that holds a part of `spans` which has not been transcribed yet.

    `evidence` is the built-in detector's. Without `whole_pieces`, only the spans are heard.
    """
    pieces, whole = Pieces(evidence), Span(0, evidence.duration)
    wanted = events.subtract_spans(events.intersect_spans(spans, [whole]), transcript.transcribed)
    touched = (x for x in pieces.spans if events.intersect_spans([x], wanted))
    chosen = list(touched) if whole_pieces else wanted
    listener = _Listener(pieces, Transcribers(runtime, options.quality), options)
    language, words = options.language or transcript.language, list(transcript.words)
    if chosen:
        language = language or listener.main_language(path, chosen)
    # With the sound around it, a piece neither starts nor ends a sentence where it is cut.
    joints = {x.end for x, following in pairwise(pieces.spans) if x.end == following.start}
    context = dict.fromkeys(joints if whole_pieces else (), CONTEXT)
    least = 0.0 if whole_pieces else _TOKEN_CONTEXT
    around = [
        Span(max(0, x.start - context.get(x.start, least)), x.end + context.get(x.end, least))
        for x in chosen
    ]
    for done, samples in enumerate(read_spans(path, around) if chosen else ()):
        progress(done / len(chosen))
        found = listener.words(chosen[done], _Sound(around[done].start, samples), language)
        words += _within(found, events.subtract_spans([chosen[done]], transcript.transcribed))
    return Transcript(
        tuple(sorted(words, key=lambda word: word.span.start)),
        tuple(events.merge_spans([*transcript.transcribed, *wanted, *chosen])),
        language,
        tuple(dict.fromkeys([*transcript.models, *listener.models.used])),
        tuple(dict.fromkeys([*transcript.warnings, *listener.models.warnings])),
    )


class _Sound:
    def __init__(self, start: float, samples: np.ndarray) -> None:
        self.span, self._samples = Span(start, start + len(samples) / SAMPLE_RATE), samples

    def __getitem__(self, span: Span) -> np.ndarray:
        """At one level, since the models hear quiet recordings badly."""
        first, end = (round((x - self.span.start) * SAMPLE_RATE) for x in (span.start, span.end))
        samples = self._samples[first:end]
        return samples * np.float32(0.7 / max(float(np.abs(samples).max(initial=0)), 0.007))


class _Listener:
    def __init__(self, pieces: Pieces, models: Transcribers, options: TranscriptOptions) -> None:
        self._pieces, self.models, self._options = pieces, models, options

    def main_language(self, path: Path, otherwise: list[Span]) -> str:
        """By a vote of stretches from all over the recording, whose opening could mislead."""
        pieces = self._pieces
        stretches = [x for span in pieces.spans or otherwise for x in pieces.halved(span, _STRETCH)]
        stretches = [x for x in stretches if pieces.speech_in(x) >= _TELLING] or stretches
        places = (np.arange(_EXCERPTS) + 0.5) * len(stretches) / _EXCERPTS
        excerpts = [stretches[index] for index in np.unique(places.astype(int))]
        pairs = zip(excerpts, read_spans(path, excerpts), strict=True)
        sounds = [_Sound(span.start, samples)[span] for span, samples in pairs]
        # Any other language needs the larger model anyway, and it is less misled by an accent.
        for careful in (False, True):
            votes: Counter[str] = Counter()
            for sound in sounds:
                votes.update(self.models.identifier(careful=careful).languages(sound))
            votes[self._options.hint] *= _HINT_WEIGHT
            if (language := votes.most_common(1)[0][0]) == "en":
                break
        return language

    def words(self, piece: Span, sound: _Sound, main: str) -> list[Word]:
        stretches = self._pieces.halved(piece, _STRETCH)
        words: list[Word] = []
        for language, group in groupby(stretches, lambda x: self._language(x, sound, main)):
            (own,) = events.merge_spans(group)
            start = sound.span.start if own.start == piece.start else own.start
            end = sound.span.end if own.end == piece.end else own.end
            found = self._transcribe(Span(start, end), sound, language)
            words += self._mended(own, _within(found, [own]), sound, language)
        return words

    def _language(self, span: Span, sound: _Sound, usual: str) -> str:
        """A small model raises a doubt, and the one that would transcribe it decides."""
        if self._options.language or self._pieces.speech_in(span) < _TELLING:
            return usual
        for careful in (False, True):
            chances = self.models.identifier(careful=careful).languages(sound[span])
            likeliest = max(chances, key=chances.__getitem__)
            if chances.get(usual, 0) > _UNLIKELY or chances[likeliest] < _SURE:
                return usual
        return likeliest

    def _mended(self, span: Span, words: list[Word], sound: _Sound, language: str) -> list[Word]:
        """Speech that was skipped is heard again: alone, in short parts, then by another model."""
        ways = [(LONGEST_PIECE, False), (_SHORT_PART, False)]
        ways += [(LONGEST_PIECE, True)] * (self._options.quality == BEST)
        tried = set()
        for longest, second in ways:
            # Whisper stretches the word after a hole over all of it.
            said = (Span(max(x.span.start, x.span.end - _LONGEST_WORD), x.span.end) for x in words)
            for hole in events.subtract_spans([span], said):
                for part in self._pieces.halved(hole, longest):
                    if self._pieces.speech_in(part) >= _HOLE and (part, second) not in tried:
                        tried.add((part, second))
                        own = self._language(part, sound, language)
                        words = words + self._transcribe(part, sound, own, second=second)
        return sorted(words, key=lambda word: word.span.middle)

    def _transcribe(
        self, span: Span, sound: _Sound, language: str, *, second: bool = False
    ) -> list[Word]:
        if not (samples := sound[span]).any():
            return []
        parts = self.models.transcribe(samples, language, second=second)
        words = (_placed(word, span) for word in whole_words(parts, language))
        return [word for word in words if not self._pieces.is_other_sound(word.span)]


def whole_words(parts: Iterable[Word], language: str) -> list[Word]:
    """Every sign joins the word before it, which keeps its own times."""
    words: list[Word] = []
    for part in parts:
        is_sign = not any(map(str.isalnum, part.text)) and part.text != " "
        if words and is_sign:
            words[-1] = Word(words[-1].span, words[-1].text + part.text)
        elif words and part.text[:1] != " " and language not in UNSPACED_LANGUAGES:
            words[-1] = Word(Span(words[-1].span.start, part.span.end), words[-1].text + part.text)
        else:
            words.append(part)
    return [word for word in words if any(map(str.isalnum, word.text))]


def _placed(word: Word, span: Span) -> Word:
    """From the times of a span's sound to the recording's."""
    end = min(max(word.span.end, word.span.start + _SHORTEST_WORD), span.duration)
    start = max(0, end - 2 * _LONGEST_WORD, min(word.span.start, end - _SHORTEST_WORD))
    return Word(Span(round(span.start + start, 3), round(span.start + end, 3)), word.text)


def _within(words: Iterable[Word], spans: Sequence[Span]) -> list[Word]:
    return [x for x in words if any(span.start <= x.span.middle < span.end for span in spans)]
