"""Search by meaning. Short codes and the word index give a shortlist of blocks, whose sentences are
then scored by their embeddings and words. Nothing is kept between searches, so nothing goes stale.
"""

import re
from collections.abc import Iterator
from itertools import chain, pairwise, takewhile
from typing import Any

import numpy as np
from django.db import connection
from django.db.models import QuerySet, Sum
from django.db.models.functions import Length

from aedweb.analyses.models import Sentence
from aedweb.common.errors import Refusal
from aedweb.detectors.models import runtime
from aedweb.recordings.transcripts import stored_embeddings
from aedweb.search.filters import Filters
from aedweb.search.index import CODE_SECONDS, CODES_IN_BLOCK, TRANSCRIPT, candidates, key_of
from aedweb.search.models import NUMBER_BITS, Block, Indexed
from aedweb.search.query import Query
from aedweb.search.searches import SENTENCE, Place, Steps, batches, lying_in, narrowed
from detection.core.errors import ModelError
from detection.core.transcript import EMBEDDING_SIZE
from detection.speech.embeddings import embed_query

NOT_READY = "Search by meaning works once a job has fetched its model and read the transcripts."
SHORTLIST, MOST_HITS, AT_ONCE = 50, 60, 200
HIT_SECONDS, APART_SECONDS = 20, 60
# A word in this many blocks says little, and takes long to look up.
TOO_COMMON = 5000
# A sentence of fewer letters, such as "Yeah.", is a little like any query.
TELLING_LENGTH = 40
# Of the `_cues`, as `python -m benchmarks.meaning fit` finds them.
WEIGHTS = np.array([0.15, 0.27, 0.16, 0.16, 0.14, 0.13])
# In the shortlist, holding all of the words makes up for this many differing bits.
WORDS_IN_BITS = 96


def find_by_meaning(filters: Filters, done: int = 0) -> Steps:
    """Stretches of whole sentences, best first."""
    if not (filters.query and Sentence.objects.exists()):
        return
    hits: list[Place] = []
    found = (x._replace(score=float(WEIGHTS @ cues)) for x, cues in Search(filters).stretches())
    for place in sorted(found, key=lambda x: -(x.score or 0)):
        own = (hit for hit in hits if hit.recording == place.recording)
        if all(abs(hit.start - place.start) > APART_SECONDS for hit in own):
            hits.append(place)
    yield from ([hit] for hit in hits[done:MOST_HITS])


class Search:
    def __init__(self, filters: Filters) -> None:
        if not (size := Indexed.objects.aggregate(size=Sum(Length("codes")))["size"]):
            raise Refusal(NOT_READY, 503)
        try:
            self.vector = embed_query(text := filters.data["q"], runtime())
        except ModelError as error:
            raise Refusal(f"{NOT_READY} {error}", 503) from error
        self.recordings, self.parts = narrowed(filters)
        blocks = size * 8 / EMBEDDING_SIZE / CODES_IN_BLOCK
        # The more talk there is, the nearer some of it comes by chance.
        self.chance = 0.3 + 0.025 * np.log(blocks)
        found = {x: candidates(TRANSCRIPT, Query((x,)), TOO_COMMON) for x in filters.query.terms}
        keys = {term: list(chain(*own.values())) for term, own in found.items()}
        self.holders = {term: own for term, own in keys.items() if len(own) < TOO_COMMON}
        rarity = np.log((blocks + 1) / np.clip([*map(len, self.holders.values())], 0.5, blocks))
        self.shares = rarity / rarity.sum()
        typed = sorted(found, key=lambda term: f" {text} ".find(f" {term.typed} "))
        patterns = (f"(?:{term.pattern.pattern})" for term in typed)
        self.pairs = [re.compile(" ".join(pair)) for pair in pairwise(patterns)]

    def _shortlist(self) -> list[int]:
        """The keys of the blocks whose best half minute within the filters is most promising."""
        keys, costs = self._distances()
        for share, holders in zip(self.shares, self.holders.values(), strict=True):
            costs[np.isin(keys, holders)] -= int(share * WORDS_IN_BITS)
        chosen: dict[int, None] = {}
        for codes in batches(costs.argsort(None, "stable"), 0, AT_ONCE):
            places = [_place(int(keys[x // CODES_IN_BLOCK]), x % CODES_IN_BLOCK) for x in codes]
            chosen |= dict.fromkeys(x.row or 0 for x in lying_in(self.parts, places))
            if len(chosen) >= SHORTLIST:
                break
        return list(chosen)[:SHORTLIST]

    def _distances(self) -> tuple[np.ndarray, np.ndarray]:
        """The blocks' keys, and in how many bits each of their codes differs from the query's."""
        # Where the query is near zero, its sign is only noise.
        bits = self.vector > 0, abs(self.vector) > np.median(abs(self.vector))
        signs, sure = (np.packbits(x).view(np.uint64)[:, None] for x in bits)
        keys, distances = list[int](), [np.empty(0, np.int16)]
        rows = Indexed.objects.filter(recording__in=self.recordings.order_by()).order_by("-pk")
        for pk, stored in _streamed(rows.values_list("pk", "codes")):
            codes = np.frombuffer(stored, np.uint64).reshape(len(signs), -1)
            distances.append(np.bitwise_count((codes ^ signs) & sure).sum(0, np.int16))
            first = key_of(pk, TRANSCRIPT)
            keys += range(first, first + codes.shape[1] // CODES_IN_BLOCK)
        return np.array(keys), np.concatenate(distances).reshape(-1, CODES_IN_BLOCK)

    def stretches(self) -> Iterator[tuple[Place, np.ndarray]]:
        """One from each sentence that is nearer than chance, or has most of the query's words."""
        blocks = Block.objects.filter(key__in=self._shortlist()).select_related("recording")
        for block in blocks.defer("terms").order_by("key"):
            lines = [Place(SENTENCE, block.recording_id, *span) for span in block.spans]
            kept, cues = set(lying_in(self.parts, lines)), self._cues(block)
            likeness, _, words, in_block, *_ = cues.T
            for number in np.flatnonzero(likeness + words * in_block > self.chance):
                if run := list(takewhile(kept.__contains__, lines[number:])):
                    ends = (x.end for x in run if x is run[0] or x.end < run[0].start + HIT_SECONDS)
                    yield run[0]._replace(end=max(ends)), cues[number]

    def _cues(self, block: Block) -> np.ndarray:
        """For each sentence: its likeness and the block's, the share of the query's words that
        each holds, how often the block mentions them, and how many it has in the typed order.
        """
        if not ((stored := stored_embeddings(block.recording)) and len(stored.times)):
            return np.empty((0, len(WEIGHTS)))
        texts = block.text.split("\n")
        telling = np.minimum(np.array([*map(len, texts)]) / TELLING_LENGTH, 1) ** 0.5
        likeness = stored.at(np.mean(block.spans, axis=1)) @ self.vector * telling
        holds = np.array([[bool(x.pattern.search(text)) for x in self.holders] for text in texts])
        words, counts = holds.sum(axis=1) / max(len(self.holders), 1), holds.sum(axis=0)
        # As in BM25, each further mention counts for less.
        block_words = (counts > 0) @ self.shares, (counts / (counts + 2) @ self.shares) ** 2
        pairs = [x for x in self.pairs if x.search(block.text)]
        in_order = [sum(bool(x.search(text)) / len(self.pairs) for x in pairs) for text in texts]
        cues = likeness, likeness.mean(), words, *block_words, in_order
        return np.transpose(np.broadcast_arrays(*cues))


def _streamed(rows: QuerySet[Any, Any]) -> Iterator[Any]:
    if connection.vendor == "sqlite":
        yield from rows.iterator(AT_ONCE)
        return
    from psycopg import Cursor

    # Django's own cursors take bytes as text, which is three times as slow.
    with connection.wrap_database_errors, Cursor(connection.connection) as raw:
        yield from raw.stream(*rows.query.sql_with_params(), binary=True)


def _place(key: int, code: int) -> Place:
    recording, number = divmod(key, 2**NUMBER_BITS)
    start = ((number - TRANSCRIPT) * CODES_IN_BLOCK + code) * CODE_SECONDS
    return Place(SENTENCE, recording, start, start + CODE_SECONDS, row=key)
