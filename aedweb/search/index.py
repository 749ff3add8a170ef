"""The database's full-text index: FTS5 on SQLite, a GIN index of `tsvector` on PostgreSQL.

Both get the same ready-made terms, so neither's idea of a word or a language matters. They name
the blocks that hold all of a query's terms; `Query` then finds the places within those.
"""

from collections import defaultdict
from collections.abc import Iterable
from enum import StrEnum
from itertools import pairwise

from django.db import connection, transaction

from aedweb.search.models import NUMBER_BITS
from aedweb.search.query import Query

# Short words are in nearly every block, so they are also indexed in pairs. That is what narrows
# down "to be or not to be", and a Japanese word, whose characters each count as a word.
LONGEST_PAIRED = 4


class Part(StrEnum):
    """Each part of a recording has terms of its own, which start with this letter."""

    NAMES = "n"
    HOT_SPOTS = "h"
    WORDS = "w"


def terms_of(part: Part, text: str) -> str:
    words = text.split()
    return " ".join(sorted({f"{part}1{word}" for word in words} | _pairs(part, words)))


def _pairs(part: Part, words: Iterable[str]) -> set[str]:
    return {
        f"{part}2{first}·{second}"
        for first, second in pairwise(words)
        if len(first) <= LONGEST_PAIRED and len(second) <= LONGEST_PAIRED
    }


def candidates(part: Part, query: Query) -> dict[int, list[int]]:
    """The keys of the blocks that may match, by recording. No block that does is left out."""
    whole, prefixes = set(), set()
    for term in query.terms:
        words = term.words[:-1] if term.prefix else term.words
        whole |= set(terms_of(part, " ".join(words)).split())
        if term.prefix:
            prefixes.add(f"{part}1{term.words[-1]}")
    look_up = _sqlite if connection.vendor == "sqlite" else _postgresql
    keys = defaultdict(list)
    for (key,) in look_up(whole, prefixes):
        keys[key >> NUMBER_BITS].append(key)
    return keys


# Terms hold only letters, digits and marks, so neither query language sees syntax in them.


def _sqlite(whole: set[str], prefixes: set[str]) -> list[tuple[int]]:
    wanted = " ".join([*(f'"{term}"' for term in whole), *(f'"{term}"*' for term in prefixes)])
    with connection.cursor() as cursor:
        cursor.execute("SELECT rowid FROM search_terms WHERE search_terms MATCH %s", [wanted])
        return cursor.fetchall()


def _postgresql(whole: set[str], prefixes: set[str]) -> list[tuple[int]]:
    wanted = "&".join([*(f"'{term}'" for term in whole), *(f"'{term}':*" for term in prefixes)])
    with transaction.atomic(), connection.cursor() as cursor:
        # For a common word the planner would rather split every block's terms again.
        cursor.execute("SET LOCAL enable_seqscan = off; SET LOCAL jit = off")
        cursor.execute(
            "SELECT key FROM search_block"
            " WHERE array_to_tsvector(string_to_array(terms, ' ')) @@ %s::tsquery",
            [wanted],
        )
        return cursor.fetchall()
