"""Whole episodes as timed text, with what their own editors chose."""

import csv
import json
from collections.abc import Iterator
from dataclasses import dataclass, replace
from pathlib import Path

import numpy as np
from platformdirs import user_cache_path

from detection.core.events import Span
from detection.core.evidence import Evidence
from detection.core.runtime import Runtime
from detection.core.transcript import SentenceEmbeddings
from detection.interpret.talk import Talk
from detection.speech.embeddings import embed_sentences
from detection.speech.given import read_transcript
from recipes.files import written_whole

CACHE = user_cache_path("aedweb") / "episodes"


@dataclass(frozen=True)
class Episode:
    """`picks` are the stretches of its teaser, and `chapters` its headings by their starts."""

    name: str
    talk: Talk
    picks: list[Span]
    chapters: dict[float, str]


def episodes(corpus: Path, labels: str, split: str = "train") -> Iterator[Episode]:
    """Those whose `labels` are "picks" or "chapters". Their embeddings are kept in `CACHE`."""
    with (corpus / "episodes.csv").open(encoding="utf-8", newline="") as file:
        rows = [x for x in csv.DictReader(file) if (x["labels"], x["split"]) == (labels, split)]
    for path in (corpus / row["file"] for row in rows):
        chosen = json.loads(path.with_suffix(".json").read_bytes())
        picks = [Span(x["start"], x["end"]) for x in chosen.get("picks", ())]
        chapters = {x["start"]: x["title"] for x in chosen.get("chapters", ())}
        yield Episode(path.stem, _talk(path), picks, chapters)


def _talk(path: Path) -> Talk:
    given, kept = read_transcript(path.read_bytes()), CACHE / f"{path.stem}.npz"
    if not kept.exists():
        CACHE.mkdir(parents=True, exist_ok=True)
        embeddings = embed_sentences(given.transcript, Runtime())
        with written_whole(kept) as file:
            np.savez(file, times=embeddings.times, vectors=embeddings.vectors)
    transcript = replace(given.transcript, embeddings=SentenceEmbeddings(**np.load(kept)))
    evidence = Evidence.of_events(given.turns, transcript.transcribed[-1].end)
    return Talk(given.turns, evidence, transcript)
