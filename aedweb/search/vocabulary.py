"""The library's words by their Snowball stems: a typed word's other forms, and those near it."""

import re
import unicodedata
from collections import Counter, defaultdict
from collections.abc import Collection, Iterable, Iterator
from dataclasses import replace
from functools import cache
from itertools import chain, islice, product
from string import digits

from jellyfish import metaphone
from rapidfuzz.fuzz import ratio
from rapidfuzz.process import extract
from Stemmer import Stemmer

from aedweb.recordings.transcripts import LANGUAGES
from aedweb.search.models import Spelling
from aedweb.search.query import COMPOUND, LONGEST_WORD, WORD, Query, Term, folded, searchable

_STEMMED_AS = {"nb": "no", "nn": "no", "bs": "sr", "hr": "sr", "sh": "sr"}
COMMON_WORDS, MOST_COMPARED, MOST_VARIANTS = 200, 300, 20
# Distances between spellings, out of 100. An ordinary word is less often misspelt than a name.
FURTHEST, ORDINARY = 28, 15


def languages_of(sentences: Collection[str], main: str) -> str:
    """Transcripts name only their main one, so the sentences' common words elect up to two more."""
    main, votes = _STEMMED_AS.get(main, main), Counter[str]()
    for sentence in sentences:
        counts = Counter(chain(*filter(None, map(_common().get, {*searchable(sentence).split()}))))
        # A lead of one word may be chance.
        votes += {x: count - counts[main] - 1 for x, count in counts.most_common(1)}
    return " ".join([main, *(x for x, lead in votes.most_common(2) if lead > len(sentences) / 100)])


@cache
def _common() -> dict[str, list[str]]:
    """The languages of each common word. The shortest words belong to too many."""
    import wordfreq

    languages = defaultdict(list)
    for language, path in sorted(wordfreq.available_languages("small").items()):
        for word in set(map(folded, islice(chain(*wordfreq.read_cBpack(path)), COMMON_WORDS))):
            languages[word].append(_STEMMED_AS.get(language, language))
    return {word: own for word, own in languages.items() if len(word) > 2}


def _stems(word: str, languages: Iterable[str]) -> Iterator[tuple[str, str]]:
    """Also those without accents, which people leave out but stemmers rely on."""
    word = re.sub("[’‘ʼ]", "'", unicodedata.normalize("NFC", word.lower()))
    for language, form in product(languages, {word, _plain(word)}):
        try:
            yield _plain(Stemmer(language, 0).stemWord(form)), language
        except KeyError:
            yield _plain(form), language


def _plain(word: str) -> str:
    """These signs stay, or "we'd" would be a form of "wedding"."""
    return re.sub("[^'.]+", lambda part: folded(part[0]), word)


def learn(text: str, languages: str) -> None:
    """Rows go in in one order, so that two processes cannot deadlock."""
    found = {*COMPOUND.findall(text), *WORD.findall(text)}
    found |= {re.sub("['’]s$", "", word) for word in found}
    words = [x for x in found if 1 < len(x) <= LONGEST_WORD and folded(x).strip(digits)]
    rows = {(*stem, word) for word in words for stem in _stems(word, languages.split())}
    rows |= {(folded(word), "", word) for word in words if " " in searchable(word)}
    new = (Spelling(stem=stem, language=x, written=word) for stem, x, word in sorted(rows))
    Spelling.objects.bulk_create(new, ignore_conflicts=True)


def expanded(query: Query) -> Query:
    return Query(tuple(replace(term, others=frozenset(_forms(term))) for term in query.terms))


def _forms(term: Term) -> Iterator[tuple[str, str]]:
    """Quotes keep a word exact, but within a phrase `dont` still stands for "don't"."""
    quoted, (word, *more) = term.typed.startswith('"'), COMPOUND.findall(term.typed) or [""]
    if more or not quoted:
        signed = Spelling.objects.filter(language="", stem__in=term.words)
        ways = ({searchable(x.written) for x in signed if x.stem == own} for own in term.words)
        phrases = product(*([own, *sorted(x)] for own, x in zip(term.words, ways, strict=True)))
        yield from (("", " ".join(phrase)) for phrase in islice(phrases, MOST_VARIANTS))
    # The stemmer rightly takes "Luke's" for "Luke", but also "it's" for "it".
    alone = searchable(word).split() == term.words and not re.fullmatch(r".{,3}\Ws", word)
    if alone and not (quoted or term.prefix):
        accented = {x for _, x in _of_one_stem({word}) if searchable(x) == searchable(word)}
        yield from ((language, searchable(x)) for language, x in _of_one_stem({word, *accented}))


def _of_one_stem(words: set[str]) -> list[tuple[str, str]]:
    stems = {stem for word in words for stem in _stems(word, LANGUAGES)}
    rows = Spelling.objects.filter(stem__in={stem for stem, _ in stems})
    return [(row.language, row.written) for row in rows if (row.stem, row.language) in stems]


def respellings(typed: str) -> list[str]:
    """Other queries, with the library's spellings in place of the typed ones, the nearest first."""
    known, queries = list(Spelling.objects.values_list("written", flat=True)), [(0.0, typed)]
    for word in reversed(list(COMPOUND.finditer(typed))):
        queries = sorted(
            (so_far + distance, query[: word.start()] + spelling + query[word.end() :])
            for spelling, distance in _near(word[0], known).items()
            for so_far, query in queries
        )[:MOST_VARIANTS]
    return [query for distance, query in queries if distance]


def _near(word: str, known: list[str]) -> dict[str, float]:
    """A like sound makes up for unlike letters, since transcribers write names by ear."""
    if len(own := folded(word)) <= 2 or own.isdigit():
        return {word: 0}
    alike = extract(word, known, scorer=ratio, processor=str.lower, limit=MOST_COMPARED)
    # Lower case sorts last, so only names keep a capital.
    spellings, near = {folded(x): x for x, *_ in sorted(alike)}, {}
    for letters, written in spellings.items():
        sound = ratio(metaphone(own) or own, metaphone(letters) or letters)
        likeness = max(seen := ratio(own, letters), (seen + sound) / 2)
        if (distance := 100 - likeness + ORDINARY * written.islower()) <= FURTHEST:
            near[written] = distance
    return near if near and not spellings.get(own, "").islower() else {word: 0}
