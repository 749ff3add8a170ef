"""The full-text index, and keeping it in step with each recording's title, words and hot spots.

It is FTS5 on SQLite, and a GIN index of `tsvector` on PostgreSQL. Both get the same ready-made
terms, so neither's idea of a word or a language matters. They name the blocks that hold all of a
query's terms; `Query` then finds the places within those.
"""

from collections import defaultdict
from collections.abc import Iterator, Sequence
from itertools import groupby, islice, pairwise

import numpy as np
from django.db import connection, transaction
from django.db.models import F, Q, QuerySet
from django.db.models.functions import Coalesce

from aedweb.analyses.models.findings import HEADING
from aedweb.analyses.rebuild import locked
from aedweb.jobs.run import Run
from aedweb.recordings.models import Recording
from aedweb.recordings.transcripts import heard_language, stored_embeddings
from aedweb.search.models import BLOCK_SECONDS, NUMBER_BITS, Block, Indexed, Spelling
from aedweb.search.query import MOST_WORDS, Query, searchable
from aedweb.search.vocabulary import languages_of, learn
from detection.core.transcript import EMBEDDING_SIZE

# Short words are in nearly every block, so they are also indexed in pairs. That is what narrows
# down "to be or not to be", and a Japanese word, whose characters each count as a word.
LONGEST_PAIRED = 4
# Looking up a prefix this short reads much of the index, so only one of them is looked up.
SHORT_PREFIX = 2
# The numbers of a recording's blocks. Its transcript takes all from the last one on.
NAMES, HOT_SPOTS, CLIP_TITLES, TRANSCRIPT = range(4)
# Each of those has terms of its own, which start with this letter.
_LETTERS = "nhww"
CODE_SECONDS = 30
CODES_IN_BLOCK = BLOCK_SECONDS // CODE_SECONDS
_SYNTAX = {"sqlite": ('"{}"', '"{}"*', " AND ", " OR "), "postgresql": ("'{}'", "'{}':*", "&", "|")}

Line = tuple[float, float, str]


def terms_of(letter: str, words: Sequence[str]) -> list[str]:
    pairs = (pair for pair in pairwise(words) if max(map(len, pair)) <= LONGEST_PAIRED)
    return sorted({f"{letter}1{word}" for word in words} | {f"{letter}2{a}·{b}" for a, b in pairs})


def candidates(number: int, query: Query, most: int = 2**62) -> dict[int, list[int]]:
    """The keys of the blocks that may match, by recording. Up to `most`, none is left out."""
    short = [x for x in query.terms if x.prefix and len(" ".join(x.words)) <= SHORT_PREFIX]
    # Names are few, and their matches are not checked again.
    terms = [x for x in query.terms if number == NAMES or x not in short[1:]]
    whole, start, both, either = _SYNTAX[connection.vendor]

    # Terms hold only letters, digits and marks, so neither query language sees syntax in them.
    def holding(words: list[str], prefix: bool) -> str:
        starts = [start.format(f"{_LETTERS[number]}1{words.pop()}")] if prefix else []
        return both.join([*map(whole.format, terms_of(_LETTERS[number], words)), *starts])

    ways = (either.join(holding(form.split(), x.prefix) for form in x.forms) for x in terms)
    keys = defaultdict(list)
    for (key,) in _look_up(both.join(map("({})".format, ways)), most):
        keys[key >> NUMBER_BITS].append(key)
    return keys


def _look_up(wanted: str, most: int) -> list[tuple[int]]:
    if connection.vendor == "sqlite":
        with connection.cursor() as cursor:
            cursor.execute("SELECT rowid FROM search_terms(%s) LIMIT %s", [wanted, most])
            return cursor.fetchall()
    with transaction.atomic(), connection.cursor() as cursor:
        # For a common word the planner would rather split every block's terms again.
        cursor.execute("SET LOCAL enable_seqscan = off; SET LOCAL jit = off")
        cursor.execute(
            "SELECT key FROM search_block"
            " WHERE array_to_tsvector(string_to_array(terms, ' ')) @@ %s::tsquery LIMIT %s",
            [wanted, most],
        )
        return cursor.fetchall()


def key_of(recording_id: int, number: int) -> int:
    return recording_id << NUMBER_BITS | number


def outdated() -> QuerySet[Recording]:
    """Those that an upgrade, a new title or a process that was killed has left to index."""
    current = Q(indexed__title=F("title"), indexed__revision=Coalesce("summary__revision", 0))
    return Recording.objects.filter(Q(indexed=None) | Q(indexed__languages="") | ~current)


def catch_up(run: Run) -> None:
    for recording in run.each("Indexing", outdated().only("pk")):
        update_index(recording)


def forget_words(run: Run) -> None:
    """Those that no recording has any more, unless one is being indexed and may need them."""
    versions = Indexed.objects.values_list("pk", "title", "revision")
    before, used = set(versions), set[str]()
    for pk, *_ in run.each("Reading the index", before):
        for terms in Block.objects.filter(recording=pk).values_list("terms", flat=True):
            used.update(term[2:] for term in terms.split() if term[1] == "1")
    written = set(Spelling.objects.values_list("written", flat=True))
    gone = [word for word in written if not used.issuperset(searchable(word).split())]
    for start in range(0, len(gone), 10_000):
        if not outdated().exists() and set(versions.all()) == before:
            Spelling.objects.filter(written__in=gone[start : start + 10_000]).delete()


def update_index(recording: Recording) -> None:
    """Writes the blocks that differ. It reads without a lock, and again if that was too early."""
    row = Recording.objects.filter(pk=recording.pk)
    version = row.values_list("title", Coalesce("summary__revision", 0))
    while (seen := version.first()) and (current := row.first()):
        totals = row.values_list("summary__totals", flat=True).first()
        sentences = list(current.sentences.values_list("start", "end", "text"))
        main = heard_language(current) or current.language or "en"
        languages = languages_of([text for *_, text in sentences], main)
        labels = "\n".join(sorted(x for x, seconds in (totals or {}).items() if seconds))
        stored = Block.objects.filter(recording=current)
        before = {key: rest for key, *rest in stored.values_list("key", "text", "spans", "terms")}
        blocks = [*_titles_and_hot_spots(current), *_transcript(current, sentences)]
        same = {x.key for x, _ in blocks if before.get(x.key) == [x.text, x.spans, x.terms]}
        known = same if Indexed.objects.filter(pk=current.pk, languages=languages).exists() else ()
        learn(" ".join(text for x, text in blocks if x.key not in known), languages)
        codes = _codes(current, sentences)
        with locked(current):
            if version.first() == seen:
                stored.exclude(key__in=same).delete()
                Block.objects.bulk_create(x for x, _ in blocks if x.terms and x.key not in same)
                Indexed(current.pk, *seen, labels, languages, codes=codes).save()
                return


def _codes(recording: Recording, lines: Sequence[Line]) -> bytes:
    """The signs of each half minute's embedding, as a column of 64-bit words."""
    if not (lines and (stored := stored_embeddings(recording)) and len(stored.times)):
        return b""
    starts, ends, lengths = np.array([(start, end, len(text)) for start, end, text in lines]).T
    sums = np.zeros((int(starts[-1] // BLOCK_SECONDS + 1) * CODES_IN_BLOCK, EMBEDDING_SIZE))
    vectors = stored.at((starts + ends) / 2) * lengths[:, None]
    np.add.at(sums, (starts // CODE_SECONDS).astype(int), vectors)
    return np.packbits(sums > 0, axis=1).view(np.uint64).T.tobytes()


def _titles_and_hot_spots(recording: Recording) -> Iterator[tuple[Block, str]]:
    spots = recording.hot_spots.shown().order_by("start", "end")
    rows = list(spots.values_list("start", "end", "clip__title", HEADING, "text"))
    said = [(start, end, f"{title} {text}") for start, end, _, title, text in rows]
    yield _block(recording, NAMES, [(0, 0, f"{recording.title} {recording.filename}")])
    yield _block(recording, HOT_SPOTS, said)
    # A draft would only repeat its sentence.
    yield _block(recording, CLIP_TITLES, [row[:3] for row in rows if row[2]])


def _transcript(recording: Recording, lines: Sequence[Line]) -> Iterator[tuple[Block, str]]:
    """Each block has enough of the next for the longest phrase that starts in it."""
    done = 0
    for number, group in groupby(lines, lambda line: int(line[0] // BLOCK_SECONDS)):
        own, more = list(group), 0
        done += len(own)
        for line in islice(lines, done, None):
            own.append(line)
            if (more := more + len(searchable(line[2]).split())) >= MOST_WORDS:
                break
        yield _block(recording, TRANSCRIPT + number, own)


def _block(recording: Recording, number: int, lines: Sequence[Line]) -> tuple[Block, str]:
    """With its text as it is written."""
    written = [text for *_, text in lines]
    # The full stop keeps a phrase within one title.
    text = (" .\n" if number == CLIP_TITLES else "\n").join(map(searchable, written))
    terms = " ".join(terms_of(_LETTERS[min(number, TRANSCRIPT)], text.split()))
    key, spans = key_of(recording.pk, number), [[start, end] for start, end, _ in lines]
    # Names and hot spots are matched in their own rows.
    kept = {"text": text, "spans": spans} if number >= CLIP_TITLES else {"spans": []}
    return Block(key=key, recording=recording, terms=terms, **kept), " ".join(written)
