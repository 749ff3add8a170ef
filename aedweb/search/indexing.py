"""Keeps a recording's blocks in step with its title, sentences and hot spots."""

from collections.abc import Iterator, Sequence
from itertools import groupby, islice

from django.db.models import Count, F, Max, Q, QuerySet
from django.db.models.functions import Coalesce

from aedweb.analyses.models import Summary
from aedweb.analyses.rebuild import locked
from aedweb.jobs.run import Run
from aedweb.search.index import Part, terms_of
from aedweb.search.models import NUMBER_BITS, Block, Indexed
from aedweb.search.query import MOST_WORDS
from aedweb.search.words import searchable
from aedweb.recordings.models import Recording

# The numbers of a recording's blocks. Its transcript takes all from the last one on.
NAMES, HOT_SPOTS, CLIP_TITLES, TRANSCRIPT = range(4)
# Cut by time, so that correcting a sentence changes one block and not all that follow.
BLOCK_SECONDS = 360
UNTRANSCRIBED = Q(summary=None) | Q(summary__transcribed=False)

Line = tuple[float, float, str]


def key_of(recording_id: int, number: int) -> int:
    return recording_id << NUMBER_BITS | number


def outdated() -> QuerySet[Recording]:
    """Those that an upgrade, a new title or a process that was killed has left to index."""
    current = Q(indexed__title=F("title"), indexed__revision=Coalesce("summary__revision", 0))
    return Recording.objects.filter(Q(indexed=None) | ~current)


def catch_up(run: Run) -> None:
    waiting = list(outdated().only("pk"))
    for done, recording in enumerate(waiting):
        run.progress("Indexing")(done / len(waiting))
        update_index(recording)


def update_index(recording: Recording) -> None:
    """Writes the blocks that differ. It reads without a lock, and again if that was too early."""
    row = Recording.objects.filter(pk=recording.pk)
    version = row.values_list("title", Coalesce("summary__revision", 0))
    while (seen := version.first()) and (current := row.first()):
        state = _state_of(current, *seen)
        same_words = Indexed.objects.filter(pk=current.pk, sentences=state.sentences).exists()
        blocks = [*_titles_and_hot_spots(current), *([] if same_words else _transcript(current))]
        with locked(current):
            if version.first() == seen:
                stored = Block.objects.filter(recording=current)
                if same_words:
                    stored = stored.filter(key__lt=key_of(current.pk, TRANSCRIPT))
                _replace(stored, blocks)
                state.save()
                return


def _state_of(recording: Recording, title: str, revision: int) -> Indexed:
    sentences = recording.sentences.aggregate(count=Count("pk"), last=Max("pk"))
    totals = Summary.objects.filter(pk=recording.pk).values_list("totals", flat=True).first()
    return Indexed(
        recording=recording,
        title=title,
        revision=revision,
        sentences="{count} {last}".format(**sentences),
        labels="\n".join(sorted(label for label, seconds in (totals or {}).items() if seconds)),
    )


def _replace(stored: QuerySet[Block], blocks: Sequence[Block]) -> None:
    before = {key: rest for key, *rest in stored.values_list("key", "text", "spans")}
    after = {block.key: [block.text, block.spans] for block in blocks if block.terms}
    stored.filter(key__in=[key for key in before if before[key] != after.get(key)]).delete()
    changed = {key for key in after if after[key] != before.get(key)}
    Block.objects.bulk_create(block for block in blocks if block.key in changed)


def _titles_and_hot_spots(recording: Recording) -> Iterator[Block]:
    spots = recording.hot_spots.shown().order_by("start", "end")
    rows = list(spots.values_list("start", "end", "title", "text"))
    names = searchable(f"{recording.title} {recording.filename}")
    said = [(start, end, searchable(f"{title} {text}")) for start, end, title, text in rows]
    # The full stop keeps a phrase from running on into the next title.
    titles = [(start, end, f"{searchable(title)} .") for start, end, title, _ in rows if title]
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
