"""The full-text index, and keeping it in step with each recording's title, words and hot spots.

It is FTS5 on SQLite, and a GIN index of `tsvector` on PostgreSQL. Both get the same ready-made
terms, so neither's idea of a word or a language matters. They name the blocks that hold all of a
query's terms; `Query` then finds the places within those.
"""

from collections import defaultdict
from collections.abc import Iterable, Iterator, Sequence
from enum import StrEnum
from itertools import groupby, islice, pairwise

from django.db import connection, transaction
from django.db.models import F, Q, QuerySet
from django.db.models.functions import Coalesce

from aedweb.analyses.models import Summary
from aedweb.analyses.models.findings import HEADING
from aedweb.analyses.rebuild import locked
from aedweb.jobs.run import Run
from aedweb.recordings.models import Recording
from aedweb.search.models import NUMBER_BITS, Block, Indexed
from aedweb.search.query import MOST_WORDS, Query, searchable

# Short words are in nearly every block, so they are also indexed in pairs. That is what narrows
# down "to be or not to be", and a Japanese word, whose characters each count as a word.
LONGEST_PAIRED = 4
# Looking up a prefix this short reads much of the index, so only one of them is looked up.
SHORT_PREFIX = 2
# The numbers of a recording's blocks. Its transcript takes all from the last one on.
NAMES, HOT_SPOTS, CLIP_TITLES, TRANSCRIPT = range(4)
# Cut by time, so that correcting a sentence changes one block and not all that follow.
BLOCK_SECONDS = 360
UNTRANSCRIBED = Q(summary=None) | Q(summary__transcribed=False)

Line = tuple[float, float, str]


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
            prefixes.add(term.words[-1])
    # Names are few, and their matches are not checked again.
    if part != Part.NAMES:
        short = sorted(word for word in prefixes if len(word) <= SHORT_PREFIX)
        prefixes -= set(sorted(short, key=len)[:-1])
    keys = defaultdict(list)
    for (key,) in _look_up(whole, {f"{part}1{word}" for word in prefixes}):
        keys[key >> NUMBER_BITS].append(key)
    return keys


def _look_up(whole: set[str], prefixes: set[str]) -> list[tuple[int]]:
    """Terms hold only letters, digits and marks, so neither query language sees syntax in them."""
    if connection.vendor == "sqlite":
        wanted = " ".join([*(f'"{term}"' for term in whole), *(f'"{term}"*' for term in prefixes)])
        with connection.cursor() as cursor:
            cursor.execute("SELECT rowid FROM search_terms WHERE search_terms MATCH %s", [wanted])
            return cursor.fetchall()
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


def key_of(recording_id: int, number: int) -> int:
    return recording_id << NUMBER_BITS | number


def outdated() -> QuerySet[Recording]:
    """Those that an upgrade, a new title or a process that was killed has left to index."""
    current = Q(indexed__title=F("title"), indexed__revision=Coalesce("summary__revision", 0))
    return Recording.objects.filter(Q(indexed=None) | ~current)


def catch_up(run: Run) -> None:
    for recording in run.each("Indexing", outdated().only("pk")):
        update_index(recording)


def update_index(recording: Recording) -> None:
    """Writes the blocks that differ. It reads without a lock, and again if that was too early."""
    row = Recording.objects.filter(pk=recording.pk)
    version = row.values_list("title", Coalesce("summary__revision", 0))
    while (seen := version.first()) and (current := row.first()):
        state = Indexed(recording=current, title=seen[0], revision=seen[1], labels=_labels(current))
        blocks = [*_titles_and_hot_spots(current), *_transcript(current)]
        with locked(current):
            if version.first() == seen:
                _replace(Block.objects.filter(recording=current), blocks)
                state.save()
                return


def _labels(recording: Recording) -> str:
    totals = Summary.objects.filter(pk=recording.pk).values_list("totals", flat=True).first()
    return "\n".join(sorted(label for label, seconds in (totals or {}).items() if seconds))


def _replace(stored: QuerySet[Block], blocks: Sequence[Block]) -> None:
    before = {key: rest for key, *rest in stored.values_list("key", "text", "spans")}
    after = {block.key: [block.text, block.spans] for block in blocks if block.terms}
    stored.filter(key__in=[key for key in before if before[key] != after.get(key)]).delete()
    changed = {key for key in after if after[key] != before.get(key)}
    Block.objects.bulk_create(block for block in blocks if block.key in changed)


def _titles_and_hot_spots(recording: Recording) -> Iterator[Block]:
    spots = recording.hot_spots.shown().order_by("start", "end")
    rows = list(spots.values_list("start", "end", "clip__title", HEADING, "text"))
    names = searchable(f"{recording.title} {recording.filename}")
    said = [(start, end, searchable(f"{title} {text}")) for start, end, _, title, text in rows]
    # A draft would only repeat its sentence. The full stop keeps a phrase within one title.
    titles = [(start, end, f"{searchable(title)} .") for start, end, title, *_ in rows if title]
    yield _block(recording, NAMES, Part.NAMES, [(0, 0, names)])
    yield _block(recording, HOT_SPOTS, Part.HOT_SPOTS, said)
    yield _block(recording, CLIP_TITLES, Part.WORDS, titles)


def _transcript(recording: Recording) -> Iterator[Block]:
    rows = recording.sentences.values_list("start", "end", "text")
    lines = [(start, end, searchable(text)) for start, end, text in rows]
    done = 0
    for number, group in groupby(lines, lambda line: int(line[0] // BLOCK_SECONDS)):
        own = list(group)
        done += len(own)
        run_on = _first_lines(islice(lines, done, None))
        yield _block(recording, TRANSCRIPT + number, Part.WORDS, [*own, *run_on])


def _first_lines(lines: Iterator[Line]) -> Iterator[Line]:
    """Enough of the next block for the longest phrase that starts in this one."""
    words = 0
    while words < MOST_WORDS and (line := next(lines, None)):
        words += len(line[2].split())
        yield line


def _block(recording: Recording, number: int, part: Part, lines: Sequence[Line]) -> Block:
    text = "\n".join(text for _, _, text in lines)
    return Block(
        key=key_of(recording.pk, number),
        recording=recording,
        text=text,
        spans=[[start, end] for start, end, _ in lines],
        terms=terms_of(part, text),
    )
