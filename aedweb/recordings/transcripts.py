"""The languages of transcripts, and a recording's words before people's corrections."""

from functools import lru_cache

import numpy as np
from babel import Locale
from django.db.models import Count, Max

from aedweb.recordings.models import Recording, TranscriptEmbeddings
from detection.core.events import Span, Word, merge_spans, subtract_spans
from detection.core.transcript import EMBEDDING_SIZE, SentenceEmbeddings, Transcript

# Those that every multilingual Whisper model transcribes.
_CODES = """
    af am ar as az ba be bg bn bo br bs ca cs cy da de el en es et eu fa fi fo fr gl gu ha haw he
    hi hr ht hu hy id is it ja jw ka kk km kn ko la lb ln lo lt lv mg mi mk ml mn mr ms mt my ne
    nl nn no oc pa pl ps pt ro ru sa sd si sk sl sn so sq sr su sv sw ta te tg th tk tl tr tt uk
    ur uz vi yi yo zh
"""
# Whisper has a withdrawn code for Javanese, and the macron of “Māori” would sort it out of place.
_NAMES = {**Locale("en").languages, "jw": "Javanese", "mi": "Maori"}
LANGUAGES = {code: _NAMES[code] for code in sorted(_CODES.split(), key=_NAMES.__getitem__)}


def transcript_version(recording: Recording) -> list[int]:
    """Changes whenever the words do."""
    figures = recording.transcript_pieces.aggregate(count=Count("pk"), last=Max("pk"))
    return [figures["count"], figures["last"] or 0]


def load_transcript(recording: Recording) -> Transcript:
    """Outdated words stand in wherever their time has not been heard again yet."""
    return _load(recording, recording.folder, *transcript_version(recording))


def stored_embeddings(recording: Recording) -> SentenceEmbeddings | None:
    if not (row := TranscriptEmbeddings.objects.filter(pk=recording.pk).first()):
        return None
    vectors = np.frombuffer(row.vectors, np.int8).reshape(-1, EMBEDDING_SIZE)
    return SentenceEmbeddings(np.frombuffer(row.times, np.float32), vectors)


def transcribed(recording: Recording) -> list[Span]:
    """The time that needs no hearing."""
    pieces = recording.transcript_pieces.filter(outdated=False).values_list("spans", flat=True)
    return merge_spans(Span(*span) for spans in pieces for span in spans)


def heard_language(recording: Recording) -> str:
    pieces = recording.transcript_pieces.filter(outdated=False).exclude(language="")
    return pieces.values_list("language", flat=True).first() or ""


def add_piece(recording: Recording, heard: Transcript) -> None:
    """Where another job has stored words meanwhile, those stay. The caller holds the lock."""
    known = transcribed(recording)
    recording.transcript_pieces.create(
        language=heard.language,
        spans=[[span.start, span.end] for span in subtract_spans(heard.transcribed, known)],
        words=[[x.span.start, x.span.end, x.text] for x in _outside(heard, known)],
        made_by=heard.models,
        warnings=heard.warnings,
    )


@lru_cache(maxsize=2)
def _load(recording: Recording, *version: str | int) -> Transcript:
    """Every edit reads it. Ids start afresh in another database, so the folder is in `version`."""
    words: list[Word] = []
    covered: list[Span] = []
    language = ""
    for piece in recording.transcript_pieces.order_by("-id"):
        heard = [Word(Span(start, end), text) for start, end, text in piece.words]
        words += _outside(Transcript(tuple(heard)), covered) if piece.outdated else heard
        covered += (Span(*span) for span in piece.spans)
        language = language or piece.language
    words.sort(key=lambda word: word.span.start)
    models, warnings = map(tuple, recording.transcript_origin.values())
    return Transcript(tuple(words), tuple(merge_spans(covered)), language, models, warnings)


def _outside(transcript: Transcript, spans: list[Span]) -> list[Word]:
    if not transcript.words:
        return []
    first, last = transcript.words[0].span.start, transcript.words[-1].span.end
    near = (span for span in spans if span.end > first and span.start < last)
    inside = {word for span in near for word in transcript.words_in(span)}
    return [word for word in transcript.words if word not in inside]
