"""A transcript that someone brings, and its place in the recording."""

import re
from bisect import bisect_left
from collections import Counter, defaultdict
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, replace
from itertools import accumulate, groupby, pairwise, starmap
from math import inf

from detection.annotations import MAX_BYTES, read_lines
from detection.annotations.rows import Collector, tidy
from detection.core.errors import AnnotationError
from detection.core.events import SPEECH, Event, Span, Word, merge_spans
from detection.core.transcript import UNSPACED, Transcript
from detection.speech.corrections import correct
from detection.speech.lexicon import WORD, bare, ends_sentence
from detection.speech.sentences import speakers_of

GIVEN = "given"
_MAX_LETTERS = 2_000_000
# In seconds.
_SLIVER, _PAUSE, _LONGEST_WORD, _DRIFT = 0.2, 1.0, 2.0, 3.0
# Two texts meet where this many bytes of letters agree, about three words, unless they often do.
_KEY, _COMMON = 14, 8
# In words: the most by which two versions of one stretch differ, and its greatest length.
_SLIP, _STRETCH = 8, 40
_LEAST_AGREEMENT = 0.2
_Spoken = tuple[Word, str]


@dataclass(frozen=True)
class GivenTranscript:
    """`turns` are speech events, with the speakers' names where the file has any."""

    transcript: Transcript
    turns: tuple[Event, ...]


def read_transcript(content: bytes) -> GivenTranscript:
    """SRT, WebVTT or JSON. Words without times of their own share their cue's by length."""
    if len(content) > MAX_BYTES:
        raise AnnotationError("The file is over the 20 MB limit for transcripts.")
    cues: dict[Span, list[tuple[str, str]]] = defaultdict(list)
    letters = 0
    for span, text, speaker in read_lines(content, collector := Collector()):
        if (letters := letters + len(text)) > _MAX_LETTERS or span.end > 24 * 3600:
            raise AnnotationError(f"A transcript may have 24 hours and {_MAX_LETTERS:,} letters.")
        if said := tidy(text):
            cues[span].append((said, tidy(speaker)))
    if collector.problems or not cues:
        raise AnnotationError("\n".join(collector.problems) or "The file holds no timed words.")
    spoken = list(_timed(cues))
    whole = Span(0, max(word.span.end for word, _ in spoken))
    language = _language("".join(word.text for word, _ in spoken[:: len(spoken) // 2000 + 1]))
    return _given(spoken, Transcript((), (whole,), language, (GIVEN,)))


def aligned(given: GivenTranscript, heard: Transcript) -> GivenTranscript | None:
    """With the times of the `heard` words, which also fill its gaps. `None` if it is not theirs.

    Advertisements come and go, so what the recording does not hold is left out.
    """
    words, own = given.transcript.words, heard.words
    anchors = _anchors(words, own)
    if not anchors or len(anchors) < _LEAST_AGREEMENT * min(len(words), len(own)):
        return None
    said = list(zip(words, speakers_of(words, given.turns), strict=True))
    whole = Span(0, max(span.end for span in (own[-1].span, *heard.transcribed)))
    shifts = [own[j].span.start - words[i].span.start for i, j in anchors]
    spoken: list[_Spoken] = []
    for n, ((i, j), (k, m)) in enumerate(pairwise([(0, 0), *anchors, (len(words), len(own))])):
        stretch = _stretch(said[i:k], own[j:m], shifts[max(0, n - 1) : n + 1], is_first=not n)
        spoken += (x for x in stretch if 0 <= x[0].span.middle <= whole.end)
    return _given(spoken, replace(heard, transcribed=(whole,), models=(GIVEN, *heard.models)))


def speaker_names(given: GivenTranscript, events: Iterable[Event]) -> dict[str, str]:
    """The name that most of each voice's words have. Two voices may be one person's."""
    words = given.transcript.words
    counts = Counter(zip(speakers_of(words, events), speakers_of(words, given.turns), strict=True))
    names = {voice: name for (voice, name), _ in reversed(counts.most_common())}
    return {voice: name for voice, name in names.items() if voice and name}


def with_names(given: GivenTranscript, events: Sequence[Event]) -> Iterator[Event]:
    """Speech is parted where the name changes, since two people can pass for one voice."""
    names = speaker_names(given, events)
    turns = [next(run) for _, run in groupby(given.turns, lambda turn: turn.speaker)]
    starts = [turn.span.start for turn in turns[1:]]
    for event in events:
        if event.label != SPEECH:
            yield event
            continue
        start, end = event.span.start, event.span.end
        inner = starts[bisect_left(starts, start + _SLIVER) : bisect_left(starts, end - _SLIVER)]
        for span in starmap(Span, pairwise([start, *inner, end])):
            name = turns[bisect_left(starts, span.middle)].speaker or names.get(event.speaker)
            yield replace(event, span=span, speaker=name or event.speaker)


def _timed(cues: dict[Span, list[tuple[str, str]]]) -> Iterator[_Spoken]:
    last = " "
    for span, following in pairwise([*sorted(cues), Span(inf, inf)]):
        # A caption often stays up while the next one is said.
        stays = span.start < following.start < span.end <= following.end
        start, end = span.start, following.start if stays else span.end
        pace = (end - start) / sum(len(text) + 1 for text, _ in cues[span])
        for text, speaker in cues[span]:
            space = "" if re.fullmatch(f"[{UNSPACED}]{{2}}", last + text[0]) else " "
            for word in WORD.findall(space + text):
                yield Word(Span(start, start + min(pace * len(word), _LONGEST_WORD)), word), speaker
                start, last = start + pace * len(word), word[-1]


def _given(spoken: list[_Spoken], transcript: Transcript) -> GivenTranscript:
    words: list[Word] = []
    turns: list[Event] = []
    for speaker, run in groupby(sorted(spoken, key=lambda x: x[0].span.middle), lambda x: x[1]):
        said = [_moved(word, 0) for word, _ in run]
        spans = merge_spans((word.span for word in said), gap=_PAUSE)
        turns += (Event(span, SPEECH, speaker=speaker) for span in spans)
        words += said
    return GivenTranscript(replace(transcript, words=tuple(words)), tuple(sorted(turns)))


def _moved(word: Word, seconds: float) -> Word:
    start, end = word.span.start + seconds, word.span.end + seconds
    return Word(Span(round(start, 3), round(max(end, start + 0.01), 3)), word.text)


def _language(text: str) -> str:
    """The one in which the words are most frequent, if a fair part of them is."""
    import wordfreq

    # Their words cannot be looked up as they are written.
    for language, script in (("th", "[\u0e00-\u0e7f]"), ("ko", "[\uac00-\ud7a3]")):
        if 2 * len(re.findall(script, text)) > len(text):
            return language
    counts = Counter(bare(x) for x in WORD.findall(text))
    # A list has a band of words for each centibel of rarity. None is kept in memory.
    scores = {
        language: sum(
            counts[word] * (450 - rarity)
            for rarity, band in enumerate(wordfreq.read_cBpack(path)[:450])
            for word in counts.keys() & band
        )
        for language, path in sorted(wordfreq.available_languages("small").items())
    }
    best = max(scores, key=scores.__getitem__)
    known = scores[best] > 50 * counts.total()
    return {"nb": "no", "fil": "tl", "sh": "hr"}.get(best, best) if known else ""


def _keys(words: Sequence[Word]) -> Iterator[bytes]:
    """The letters from each word on, however the words are divided."""
    letters = ["".join(filter(str.isalnum, bare(word.text))).encode() for word in words]
    text = b"".join(letters)
    return (text[at : at + _KEY] for at in accumulate(map(len, letters[:-1]), initial=0))


def _anchors(words: Sequence[Word], heard: Sequence[Word]) -> list[tuple[int, int]]:
    """The longest series of places that agree and are in order on both sides."""
    places = defaultdict(list)
    for j, key in enumerate(_keys(heard) if heard else ()):
        places[key].append(j)
    tails: list[tuple] = []
    for i, key in enumerate(_keys(words)):
        for j in reversed(places[key] if len(places[key]) <= _COMMON else ()):
            length = bisect_left(tails, j, key=lambda tail: tail[1])
            if length == len(tails) or tails[length][1] > j:
                tails[length : length + 1] = [(i, j, tails[length - 1] if length else None)]
    chain, link = [], tails[-1] if tails else None
    while link:
        i, j, link = link
        chain.append((i, j))
    # A phrase alone agrees by chance.
    fours = (chain[n : n + 4] for n in range(len(chain) - 3))
    close = (x for x in fours if max(x[0][0] - x[3][0], x[0][1] - x[3][1]) <= 2 * _SLIP)
    return sorted({anchor for four in close for anchor in four})


def _stretch(
    said: list[_Spoken], heard: Sequence[Word], shifts: list[float], *, is_first: bool
) -> list[_Spoken]:
    """From one place of agreement to the next, with the seconds by which those have moved."""
    count = len(said)
    if heard and 0 < count <= _STRETCH and abs(count - len(heard)) <= _SLIP:
        timed = correct(heard, "".join(word.text for word, _ in said))
        if len(timed) == count:
            return [(Word(x.span, y.text), by) for x, (y, by) in zip(timed, said, strict=True)]
    own = {bare(word.text) for word in heard}
    is_misheard = 3 * len(own & {bare(word.text) for word, _ in said}) > len(own)
    if (is_misheard or count > 2 * len(heard)) and max(shifts) - min(shifts) < _DRIFT:
        return [(_moved(word, shifts[0]), name) for word, name in said]
    # Something was put in or taken out. The sentences on both sides of it are completed.
    stops = [n for n, (word, _) in enumerate(said, 1) if ends_sentence(word.text)]
    most = min(count, len(heard), _SLIP)
    head = 0 if is_first else next((n for n in stops if n <= most), min(most, 3))
    tail = next((count - n for n in [head, *stops][::-1] if count - n <= most), 0)
    paired = dict(enumerate(said[:head])) | {len(heard) - n: said[-n] for n in range(1, tail + 1)}
    texts = (paired.get(n, (word, "")) for n, word in enumerate(heard))
    return [(Word(x.span, word.text), name) for x, (word, name) in zip(heard, texts, strict=True)]
