"""Word errors against the corpus's transcripts, and whether clips hold whole sentences."""

import json
import subprocess
import sys
from argparse import Namespace
from collections import Counter
from collections.abc import Sequence
from functools import partial
from pathlib import Path
from tempfile import TemporaryDirectory

from faster_whisper import BatchedInferencePipeline, WhisperModel

import detection
from benchmarks import harness
from detection.core.events import Span, Word
from detection.core.runtime import Runtime
from detection.core.transcript import QUALITIES, USUAL
from detection.whisper.hub import built, fetch
from detection.whisper.transcriber import convert
from recipes.files import read_audio

REFERENCE_MODEL = "openai/whisper-small"
MODEL_FILES = ["config.json", "generation_config.json", "tokenizer.json", "model.safetensors"]
STOPS = tuple(".?!…。？！")
QUOTES = "\"'”’»」 "


def peer_model(name: str, runtime: Runtime) -> WhisperModel:
    folder = built(fetch(name, MODEL_FILES, runtime), runtime.cache, convert)
    return WhisperModel(str(folder), "cpu", compute_type="int8", cpu_threads=runtime.threads)


def reference_words(path: Path, language: str, runtime: Runtime) -> list[Word]:
    """Kept beside the models, since they take minutes."""
    kept = runtime.cache / "reference-words" / f"{path.stem}.json"
    if not kept.exists():
        segments, _ = peer_model(REFERENCE_MODEL, runtime).transcribe(
            read_audio(path), language, beam_size=1, temperature=0, word_timestamps=True
        )
        rows = [(w.start, w.end, w.word) for segment in segments for w in segment.words]
        kept.parent.mkdir(exist_ok=True)
        kept.write_text(json.dumps(rows), encoding="utf-8")
    return [Word(Span(start, end), text) for start, end, text in json.loads(kept.read_bytes())]


def words(options: Namespace) -> None:
    """Word errors and CPU time of whole transcripts, against faster-whisper's batched pipeline.

    Both sides read the file, find the speech and the language, and give word times.
    """
    models = Runtime(threads=options.threads)
    pipeline = BatchedInferencePipeline(peer_model(REFERENCE_MODEL, models))

    def ours(path: Path) -> str:
        return detection.analyze(path, quality=options.quality, runtime=models).to_text()

    def peer(path: Path) -> str:
        segments, _ = pipeline.transcribe(str(path), beam_size=1, word_timestamps=True)
        return "".join(segment.text for segment in segments)

    listed = harness.listed(options.corpus, "words")
    files = [row for row in listed if row["language"] == options.language]
    rows = [["Side", "Audio s per CPU s", "Word errors"]]
    for side in (ours, peer):
        # Downloads, conversions and imports happen once, and are not what is compared.
        side(options.corpus / min(files, key=lambda row: float(row["seconds"]))["file"])
        with TemporaryDirectory() as folder:
            seconds = 0.0
            # The scorer wants a file for each recording, whatever its language.
            for row in listed:
                Path(folder, f"{Path(row['file']).stem}.txt").touch()
            for path in (options.corpus / row["file"] for row in files):
                text, spent = harness.clocked(partial(side, path))
                Path(folder, f"{path.stem}.txt").write_text(text, encoding="utf-8")
                seconds += spent
            scorer = [sys.executable, options.corpus / "words.py", folder]
            figures = json.loads(subprocess.check_output(scorer))["languages"]
        speed = sum(float(row["seconds"]) for row in files) / seconds
        rows.append(
            [
                side.__name__,
                f"{speed:.1f}",
                json.dumps(figures.get(options.language, figures["other"])),
            ]
        )
    harness.print_table(rows)


def stops(word: Word) -> bool:
    return word.text.rstrip(QUOTES).endswith(STOPS)


def moment(word: Word) -> float:
    """The reference gives a word the pause before it, so a long one is placed by its end."""
    return max(word.span.middle, word.span.end - 0.15)


def fault(start: float, end: float, words: Sequence[Word]) -> str:
    """Empty for whole sentences."""
    before = [word for word in words if moment(word) < start]
    inside = [word for word in words if start <= moment(word) < end]
    if not inside:
        return "no words"
    if before and not stops(before[-1]):
        return f"starts between “{before[-1].text.strip()}” and “{inside[0].text.strip()}”"
    return "" if stops(inside[-1]) else f"ends after “{inside[-1].text.strip()}”"


def sentences(options: Namespace) -> None:
    """How many of the broadcasts' hot spots and passages hold whole sentences.

    The reference is model-labelled, by faster-whisper's own pipeline.
    The judge knows only a clip's start and end. It takes the reference's words between them: the
    word before must end a sentence, and so must the last one.
    """
    whole: Counter[str] = Counter()
    found: Counter[str] = Counter()
    for row in harness.listed(options.corpus, "broadcasts"):
        path = options.corpus / row["file"]
        result = detection.analyze(path, transcript=options.transcript)
        for kind in ("hot_spots", "passages"):
            for clip in getattr(result, kind):
                reference = reference_words(path, row["language"], Runtime())
                found[kind] += 1
                if why := fault(clip["start"], clip["end"], reference):
                    print(f"{path.stem}, {kind}, {clip['start']} to {clip['end']}: {why}")
                else:
                    whole[kind] += 1
    for kind, count in found.items():
        print(f"{kind}: {whole[kind]} of {count} hold whole sentences")


def main() -> None:
    parser = harness.parser(__doc__)
    parser.add_argument("--threads", type=int, default=1, help="for words")
    parser.add_argument("--language", choices=["en", "de"], default="en", help="for words")
    parser.add_argument("--quality", choices=QUALITIES, default=USUAL, help="for words")
    parser.add_argument(
        "--transcript", choices=["all", "hot_spots"], default="all", help="for sentences"
    )
    harness.run_cases(parser, {"words": words, "sentences": sentences})


if __name__ == "__main__":
    main()
