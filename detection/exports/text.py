"""The transcript for reading: a paragraph for each turn."""

from collections.abc import Iterator

from detection.core.clock import clock
from detection.core.events import Word
from detection.exports.captions import word_speakers
from detection.exports.episode import EpisodeContent, one_line
from detection.speech.sentences import sentences, text_of

_PAUSE = 4.0
# A monologue gets a new paragraph at the first sentence after this long.
_LONGEST_PARAGRAPH = 45.0


def write_text(episode: EpisodeContent) -> str:
    paragraphs = []
    for speaker, words in _paragraphs(episode):
        name = f" {one_line(speaker)}:" if speaker else ""
        paragraphs.append(f"[{clock(words[0].span.start)}]{name} {one_line(text_of(words))}\n")
    return "\n".join(paragraphs)


def _paragraphs(episode: EpisodeContent) -> Iterator[tuple[str, list[Word]]]:
    words = sorted(episode.words, key=lambda word: word.span.start)
    openings = {sentence.span.start for sentence in sentences(words)}
    held: list[Word] = []
    voice = ""
    for word, speaker in zip(words, word_speakers(words, episode.events), strict=True):
        start = word.span.start
        if held and (
            (speaker and voice and speaker != voice)
            or start - held[-1].span.end > _PAUSE
            or (start in openings and start - held[0].span.start > _LONGEST_PARAGRAPH)
        ):
            yield voice, held
            held, voice = [], ""
        held.append(word)
        voice = voice or speaker
    if held:
        yield voice, held
