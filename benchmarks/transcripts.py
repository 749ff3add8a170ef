"""Transcripts and clips' edges, judged by the words of a larger Whisper.

That reference is model-labelled. It comes from faster-whisper's own pipeline, so none of aedweb's
detection, packing or sentence code has a part in it.
"""

import json
import re
from argparse import Namespace
from collections import Counter
from collections.abc import Callable, Sequence
from pathlib import Path

import jiwer
from faster_whisper import BatchedInferencePipeline, WhisperModel

import detection
from benchmarks import harness
from detection.audio.decode import AudioStream, read_audio
from detection.core.events import Span, Word
from detection.core.runtime import Runtime
from detection.core.transcript import NO_WORDS, TranscriptOptions
from detection.engines import DEFAULT_ENGINE, builtin_weights, load_engine
from detection.pipeline import find_events, measure, spans_to_transcribe
from detection.speech.sentences import text_of
from detection.speech.words import add_words
from detection.whisper.conversion import converted
from detection.whisper.hub import fetch

REFERENCE_MODEL = "openai/whisper-small"
MODEL_FILES = ["config.json", "generation_config.json", "tokenizer.json", "model.safetensors"]
LANGUAGES = {
    "recordings/nasa-hwhap-414.opus": "en",
    "broadcasts/tonight-show-chat.opus": "en",
    "broadcasts/reagan.opus": "en",
    "broadcasts/utep-21d.opus": "en",
    "broadcasts/le-code-a-change.opus": "fr",
}
STOPS = tuple(".?!…。？！")
QUOTES = "\"'”’»」 "


def peer_model(name: str, runtime: Runtime) -> WhisperModel:
    folder = converted(fetch(name, MODEL_FILES, runtime), runtime.cache)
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


def ours(path: Path, models: Runtime) -> str:
    weights = builtin_weights(DEFAULT_ENGINE)
    evidence = measure(AudioStream(path), load_engine(weights, models))
    spans = spans_to_transcribe(evidence, weights.rules, find_events(evidence, weights.rules))
    return text_of(add_words(NO_WORDS, evidence, path, spans, models, TranscriptOptions()).words)


def peer(path: Path, models: Runtime) -> str:
    pipeline = BatchedInferencePipeline(peer_model(models.transcriber, models))
    segments, _ = pipeline.transcribe(str(path), beam_size=1, temperature=0, word_timestamps=True)
    return "".join(segment.text for segment in segments)


def plain(text: str) -> str:
    return " ".join(re.findall(r"\w+", re.sub("['’]", "", text.lower())))


def cost(
    side: Callable[[Path, Runtime], str], path: Path, models: Runtime, reference: str
) -> tuple[float, int]:
    text, seconds = harness.clocked(lambda: side(path, models))
    counts = jiwer.process_words(reference, plain(text))
    return seconds, counts.substitutions + counts.deletions + counts.insertions


def words(options: Namespace) -> None:
    """CPU time and word errors of a whole transcript, against faster-whisper's batched pipeline.

    Both sides have the same model and threads, and both load it, read the file, find the speech
    and the language, and give word times.
    """
    models = Runtime(threads=options.threads)
    # Downloads, conversions and imports happen once, and are not what is compared.
    for side in (ours, peer):
        side(options.corpus / "broadcasts/jmoshi-prompt-323.opus", models)
    rows = [["File", "Words", "CPU s", "Peer's", "Speed", "Errors", "Peer's"]]
    for file, language in LANGUAGES.items():
        path = options.corpus / file
        reference = plain(text_of(reference_words(path, language, models)))
        (seconds, errors), (peers_seconds, peers_errors) = (
            cost(side, path, models, reference) for side in (ours, peer)
        )
        times = f"{seconds:.1f}", f"{peers_seconds:.1f}", f"{peers_seconds / seconds:.2f}×"
        rows.append(
            [path.stem, f"{len(reference.split())}", *times, f"{errors}", f"{peers_errors}"]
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
    parser.add_argument(
        "--transcript", choices=["all", "hot_spots"], default="all", help="for sentences"
    )
    harness.run_cases(parser, {"words": words, "sentences": sentences})


if __name__ == "__main__":
    main()
