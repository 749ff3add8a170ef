"""What a word tells of its place in a sentence. Other languages rely on pauses and punctuation."""

import re
from functools import lru_cache

from detection.core.transcript import UNSPACED

_STOPS = tuple(".?!…。？！।؟။។")
_QUESTION_MARKS = tuple("?？؟")
COMMAS = ",;:、，；،"
_CLOSERS = "\"'”’»)]」』 \u00a0\u202f"
_INITIALS = re.compile(r"(?:[^\W\d_]\.){2,}|[A-HJ-Z]\.")
_EDGES = re.compile(r"^[\W_]+|[\W_]+$")
# A word, or one letter of a script without spaces, with the signs around it.
WORD = re.compile(rf"\W*(?:[{UNSPACED}]|[^ {UNSPACED}]+)(?:[^\w 「（]| [^\w «]+(?= |$))*")


def _words(text: str) -> frozenset[str]:
    return frozenset(text.split())


# A full stop after one of these ends no sentence.
_TITLES = _words("mr. mrs. ms. dr. prof. st. vs. e.g. i.e. mme. sr. sra.")

# Each list holds English, French, Spanish, German, Portuguese and Japanese, in that order,
# without the words that mean something else in another of them.

# A sentence does not end with one of these.
DANGLING = _words("""
    a an and as at because but for from i if my of or our than the their to very was who with your
    au avec dans de des du et je la le les mais pour que qui un une
    con del el las los para pero por una y
    das dem den der ein eine mit oder und von zu
    com da em mas os uma
""")
# Run-on talk often starts its next sentence with one of these.
OPENING = _words("""
    and anyway but now okay so well
    alors bon bref donc mais
    bueno entonces pero
    aber
    então mas
    しかし でも
""")
# These often turn to another matter.
TURNING = _words("""
    anyway now well
    alors bref
    ahora bueno
    nun
    agora
    さて では
""")
# A sentence that starts with one of these leans on the one before.
LEANING = _words("""
    also and because but he he's her him his it it's its nor or plus she she's that that's
    their them then these they they're they've this those which
    ça car ce cela c'est donc elle elles et il ils mais parce puis sauf
    él ella ellos entonces eso esto pero porque y
    aber dann das denn deshalb er oder und weil
    aí e ela ele eles então isso mas
    しかし その それ だから でも
""")
# A listener says these to show that they follow, and a reply starts with them.
ACKNOWLEDGING = _words("""
    absolutely ah amazing cool exactly god good gosh got great hmm huh interesting mhm mm
    mm-hmm nice no oh ok okay really right sure true uh-huh whoa wow yeah yep yes
    d'accord exactement non ouais oui voilà
    claro sí vale
    ach genau ja nein stimmt
    não sim tá
    うん ええ そう なるほど はい へえ
""")


@lru_cache(maxsize=2**16)
def bare(word: str) -> str:
    """In lower case, without the signs around it."""
    return _EDGES.sub("", word).lower().replace("’", "'")


def ends_sentence(word: str) -> bool:
    text = word.strip().rstrip(_CLOSERS)
    return text.endswith(_STOPS) and text.lower() not in _TITLES and not _INITIALS.fullmatch(text)


def ends_question(text: str) -> bool:
    return text.rstrip(_CLOSERS).endswith(_QUESTION_MARKS)


def ends_clause(word: str) -> bool:
    return word.rstrip(_CLOSERS).endswith(tuple(COMMAS))


@lru_cache(maxsize=4)
def word_frequencies(language: str) -> dict[str, float]:
    # Slow to import, and not needed until there are words.
    import wordfreq

    language = {"no": "nb", "tl": "fil", "hr": "sh", "sr": "sh", "bs": "sh"}.get(language, language)
    known = language in wordfreq.available_languages("small")
    return dict(wordfreq.get_frequency_dict(language, "small")) if known else {}
