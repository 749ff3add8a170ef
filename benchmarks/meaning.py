"""Search by meaning on a temporary site that holds the corpus's episodes.

`chapters` takes the publishers' chapter titles as queries over all episodes. One succeeds if any of
its first five hits opens within its chapter. BM25 (bm25s, without stop words) ranks the same
stretches, one from each sentence, and keeps its hits as far apart. It is also given whole minutes,
which count if their middle is in the chapter.

`fit` finds the weights of the ranking, on the `train` titles.

`speed` copies some episodes until there are 10,000 hours, which take 6 GB, and times the page.
"""

import argparse
import logging
import os
import statistics
import sys
import tempfile
import time
from collections.abc import Iterable, Iterator, Sequence
from concurrent.futures import ProcessPoolExecutor
from itertools import chain, islice, pairwise
from multiprocessing import get_context
from pathlib import Path

import django
import numpy as np
from platformdirs import user_cache_path
from scipy.optimize import minimize
from scipy.special import softmax
from Stemmer import Stemmer

from benchmarks import harness
from detection.core.events import Span
from recipes.episodes import Episode, episodes

FIRST, MINUTE, COPIED = 5, 60, 25
# So that a title such as "Closing", which nothing can find, does not steer the fit.
HOPELESS = 0.02
# A recording's id and a time in it.
Hit = tuple[int, float]
# A title, and its recording's id and chapter.
Question = tuple[str, int, Span]


def open_site(folder: str, database: str) -> None:
    """Of the caller's settings, only the models' folder is kept."""
    for name in [x for x in os.environ if x.startswith("AEDWEB_") and x != "AEDWEB_MODEL_DIR"]:
        del os.environ[name]
    os.environ.setdefault("AEDWEB_MODEL_DIR", str(user_cache_path("aedweb-tests") / "models"))
    os.environ.update(AEDWEB_DATA_DIR=folder, AEDWEB_DATABASE_URL=database)
    os.environ["DJANGO_SETTINGS_MODULE"] = "aedweb.settings"
    django.setup()
    from aedweb.database import migrate
    from aedweb.detectors.models import runtime
    from aedweb.operations.backup import site_is_empty
    from detection.speech.embeddings import Encoder

    if not site_is_empty():
        sys.exit("This database holds a site. Give an empty one.")
    migrate()
    Encoder(runtime())


def store(episode: Episode) -> list[Question]:
    """Writes the rows that a search reads, and lets the site index them."""
    from django.conf import settings

    from aedweb.analyses.models import Sentence
    from aedweb.recordings.models import Recording, TranscriptEmbeddings
    from aedweb.search.index import update_index
    from recipes.episodes import CACHE

    said, end = episode.talk.sentences, episode.talk.evidence.duration
    name = episode.name
    recording = Recording.objects.create(title=name, sha256=name.rjust(64), size=0, duration=end)
    (settings.MEDIA_ROOT / recording.folder).mkdir(parents=True)
    Sentence.objects.bulk_create(
        Sentence(recording=recording, start=x.span.start, end=x.span.end, text=x.text, words=[])
        for x in said
    )
    stored = {key: array.tobytes() for key, array in np.load(CACHE / f"{name}.npz").items()}
    TranscriptEmbeddings.objects.create(recording=recording, last_piece=0, **stored)
    update_index(recording)
    spans = (Span(*edges) for edges in pairwise([*episode.chapters, np.inf]))
    return [(episode.chapters[span.start], recording.pk, span) for span in spans]


def by_meaning(titles: Sequence[str]) -> Iterator[Iterable[Hit]]:
    from aedweb.search.filters import Filters
    from aedweb.search.meaning import find_by_meaning

    for filters in (Filters({"q": title}) for title in titles):
        steps = find_by_meaning(filters) if filters.is_valid() else ()
        yield [(place.recording, place.start) for place in chain(*steps)]


def stretches(*, minutes: bool) -> Iterator[tuple[Hit, str]]:
    """From each sentence on, as a hit shows it; or a minute from every half minute."""
    from aedweb.recordings.models import Recording
    from aedweb.search.meaning import HIT_SECONDS

    for recording in Recording.objects.all():
        starts, ends, texts = zip(*recording.sentences.values_list("start", "end", "text"))  # noqa: B905
        halves = np.array(starts) // (MINUTE / 2)
        for first in np.unique(halves, return_index=True)[1] if minutes else range(len(texts)):
            length = MINUTE if minutes else HIT_SECONDS
            end = max(first + 1, np.searchsorted(ends, starts[first] + length))
            at = (starts[first] + ends[end - 1]) / 2 if minutes else starts[first]
            yield (recording.pk, at), " ".join(texts[first:end])


def by_bm25(titles: Sequence[str], *, stem: bool, minutes: bool) -> Iterator[Iterable[Hit]]:
    import bm25s

    from aedweb.search.meaning import APART_SECONDS

    places, texts = zip(*stretches(minutes=minutes), strict=True)
    options = {"stemmer": Stemmer("english") if stem else None, "show_progress": False}
    logging.getLogger("bm25s").setLevel(logging.WARNING)
    ranker = bm25s.BM25()
    ranker.index(bm25s.tokenize(list(texts), **options), show_progress=False)
    queries = bm25s.tokenize(list(titles), return_ids=False, **options)
    for best in ranker.retrieve(queries, k=200, show_progress=False).documents:
        hits: list[Hit] = []
        for pk, at in (places[index] for index in best):
            if all(pk != other or abs(at - start) > APART_SECONDS for other, start in hits):
                hits.append((pk, at))
        yield hits


def share_found(questions: Sequence[Question], answers: Iterable[Iterable[Hit]]) -> float:
    return statistics.mean(
        any(pk == wanted and chapter.start <= at < chapter.end for pk, at in islice(hits, FIRST))
        for (_, wanted, chapter), hits in zip(questions, answers, strict=True)
    )


def stored_questions(corpus: Path, wanted: str) -> list[Question]:
    """Stores every episode, and gives the titles of one split."""
    questions = []
    for split in ("train", "dev"):
        for labels in ("picks", "chapters"):
            own = [x for each in episodes(corpus, labels, split) for x in store(each)]
            questions += own if split == wanted else []
    return questions


def fit(options: argparse.Namespace) -> None:
    """A softmax over each title's stretches, of which any in the right chapter will do."""
    from aedweb.search.filters import Filters
    from aedweb.search.meaning import WEIGHTS, Search

    cases = []
    for title, pk, chapter in stored_questions(options.corpus, "train"):
        found = (
            [*Search(filters).stretches()] if (filters := Filters({"q": title})).is_valid() else []
        )
        right = [x.recording == pk and chapter.start <= x.start < chapter.end for x, _ in found]
        if any(right):
            cases.append((np.array([cues for _, cues in found]), right))

    def loss(weights: np.ndarray) -> float:
        chances = [softmax(cues @ weights)[right].sum() for cues, right in cases]
        return float(-np.log(np.add(chances, HOPELESS)).mean())

    weights = minimize(loss, np.ones(len(WEIGHTS)), method="L-BFGS-B").x
    print((weights / weights.sum()).round(2).tolist())


def chapters(options: argparse.Namespace) -> None:
    questions = stored_questions(options.corpus, options.split)
    titles = [title for title, *_ in questions]
    ours = share_found(questions, by_meaning(titles))
    rows = [[f"{len(titles)} titles", "In the first five", "Ours, times as often"]]
    rows.append(["By meaning", f"{ours:.3f}", ""])
    for name, stem, minutes in (
        ("BM25, plain", False, False),
        ("BM25, stemmed", True, False),
        ("BM25, stemmed, on minutes", True, True),
    ):
        theirs = share_found(questions, by_bm25(titles, stem=stem, minutes=minutes))
        rows.append([name, f"{theirs:.3f}", f"{ours / theirs:.2f}"])
    harness.print_table(rows)


def speed(options: argparse.Namespace) -> None:
    from django.contrib.auth.models import User
    from django.db import connection

    from benchmarks.site.library import USER, multiplied

    copied = list(islice(episodes(options.corpus, "chapters"), COPIED))
    hours = sum(episode.talk.evidence.duration for episode in copied) / harness.HOUR
    with multiplied(int(np.ceil(options.hours / hours))):
        titles = [title for episode in copied for title, *_ in store(episode)]
    User.objects.create(username=USER)
    if connection.vendor == "postgresql":
        connection.cursor().execute("VACUUM ANALYZE")
    with ProcessPoolExecutor(1, get_context("spawn"), django.setup) as fresh:
        harness.print_table(fresh.submit(time_searches, titles[:: len(titles) // 20]).result())


def time_searches(titles: Sequence[str]) -> list[list[str]]:
    """In a process that has just started. The database's CPU time is included."""
    from aedweb.common import throttle
    from aedweb.recordings.models import Recording
    from aedweb.search.index import update_index
    from benchmarks.site.library import logged_in_client
    from benchmarks.site.pages import _with_database, answered

    # On a busy machine the limit would end a search that takes little CPU time.
    throttle.SEARCH_SECONDS, client = 60, logged_in_client()
    answered(client.get("/search/"))

    def search(title: str) -> tuple[float, float]:
        started, cpu = time.perf_counter(), _with_database()
        answered(client.get("/search/", {"q": title, "match": "meaning"}))
        return _with_database() - cpu, time.perf_counter() - started

    times = {"The first search": [search(titles[0])], "Later ones": [*map(search, titles)]}
    update_index(Recording.objects.earliest("pk"))
    times["After a change"] = [search(titles[0])]
    rows = [["", "Median CPU s", "Most CPU s", "Median s"]]
    for name, each in times.items():
        cpu, clock = np.transpose(each)
        rows.append([name, *(f"{x:.2f}" for x in (np.median(cpu), max(cpu), np.median(clock)))])
    peak = Path("/proc/self/status").read_text().split("VmHWM:")[1].split()[0]
    return [*rows, ["The process's peak, MB", str(int(peak) // 1000), "", ""]]


def main() -> None:
    parser = harness.parser(__doc__)
    parser.add_argument(
        "case", choices=(cases := {"chapters": chapters, "fit": fit, "speed": speed})
    )
    parser.add_argument("--split", choices=["train", "dev"], default="dev")
    parser.add_argument("--hours", type=float, default=10_000)
    parser.add_argument("--database", default="", metavar="URL", help="an empty PostgreSQL one")
    options = parser.parse_args()
    with tempfile.TemporaryDirectory() as folder:
        open_site(folder, options.database)
        cases[options.case](options)


if __name__ == "__main__":
    main()
