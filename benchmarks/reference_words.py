"""A larger Whisper's words for a file, through faster-whisper's own pipeline.

The benchmarks of words and sentences use them as a model-labelled reference. None of aedweb's
detection, packing or sentence code has a part in them.
"""

import json
from pathlib import Path

from faster_whisper import WhisperModel

from detection.audio.decode import read_audio
from detection.core.events import Span, Word
from detection.core.runtime import Runtime
from detection.whisper.conversion import converted
from detection.whisper.hub import fetch

MODEL = "openai/whisper-small"
FILES = ["config.json", "generation_config.json", "tokenizer.json", "model.safetensors"]


def peer_model(name: str, runtime: Runtime) -> WhisperModel:
    folder = converted(fetch(name, FILES, runtime), runtime.cache)
    return WhisperModel(str(folder), "cpu", compute_type="int8", cpu_threads=runtime.threads)


def reference_words(path: Path, language: str, runtime: Runtime) -> list[Word]:
    """Kept beside the models, since they take minutes."""
    kept = runtime.cache / "reference-words" / f"{path.stem}.json"
    if not kept.exists():
        segments, _ = peer_model(MODEL, runtime).transcribe(
            read_audio(path), language, beam_size=1, temperature=0, word_timestamps=True
        )
        rows = [(w.start, w.end, w.word) for segment in segments for w in segment.words]
        kept.parent.mkdir(exist_ok=True)
        kept.write_text(json.dumps(rows), encoding="utf-8")
    return [Word(Span(start, end), text) for start, end, text in json.loads(kept.read_bytes())]
