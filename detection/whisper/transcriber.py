"""Timed words and the language of up to 30 s of sound, with Whisper on the CPU."""

import json
from contextlib import suppress
from pathlib import Path

import numpy as np
from faster_whisper import WhisperModel

from detection.core.errors import ModelError
from detection.core.events import SAMPLE_RATE, Span, Word
from detection.core.runtime import Runtime
from detection.whisper.conversion import convert
from detection.whisper.hub import built, fetch

# The language is told from this many seconds, which costs a third of a whole window.
LANGUAGE_SECONDS = 10
# Scripts that Whisper spells byte by byte need the most.
_TOKENS_A_SECOND, _MOST_TOKENS = 20, 400
# Whisper's own sign of a loop: text that shrinks by more than this when it is compressed.
_LOOPING = 2.4
_BEAMS = 5


class Whisper:
    def __init__(self, source: str, runtime: Runtime) -> None:
        folder = _model_folder(source, runtime)
        try:
            self._model = WhisperModel(
                str(folder), device="cpu", compute_type="int8", cpu_threads=runtime.threads
            )
        except (RuntimeError, ValueError) as error:
            raise ModelError(f"The model {source} cannot be loaded: {error}") from error
        extractor = self._model.feature_extractor
        self._model.feature_extractor = type(extractor)(feature_size=self._model.model.n_mels)

    def transcribe(self, samples: np.ndarray, language: str, *, careful: bool) -> list[Word]:
        """Words or, in scripts without spaces, parts of them."""
        if language not in self._model.supported_languages:
            raise ModelError(f"The transcription model does not know the language “{language}”.")
        seconds = len(samples) / SAMPLE_RATE
        segments, _ = self._model.transcribe(
            samples,
            language,
            beam_size=_BEAMS if careful else 1,
            # A higher one would give other words on each run.
            temperature=0,
            condition_on_previous_text=False,
            word_timestamps=True,
            max_new_tokens=min(_MOST_TOKENS, round(_TOKENS_A_SECOND * (seconds + 1))),
        )
        return [
            Word(Span(float(word.start), float(word.end)), word.word.replace("\ufffd", ""))
            for segment in segments
            if segment.compression_ratio <= _LOOPING
            for word in segment.words or ()
        ]

    def languages(self, samples: np.ndarray) -> dict[str, float]:
        """The chance of each language."""
        if not self._model.model.is_multilingual:
            return {"en": 1.0}
        padded = np.resize(samples, LANGUAGE_SECONDS * SAMPLE_RATE)
        encoded = self._model.encode(self._model.feature_extractor(padded, padding=0))
        return {
            x.strip("<|>"): chance for x, chance in self._model.model.detect_language(encoded)[0]
        }


def _model_folder(source: str, runtime: Runtime) -> Path:
    """In CTranslate2's layout."""
    folder = fetch(source, ["config.json", "tokenizer.json"], runtime)
    try:
        is_checkpoint = "encoder_layers" in json.loads((folder / "config.json").read_bytes())
    except (TypeError, ValueError) as error:
        raise ModelError(f"The config.json of {source} is damaged.") from error
    if is_checkpoint:
        # Only the word times gain from this file, so a folder may lack it.
        extra = [] if Path(source).expanduser().is_dir() else ["generation_config.json"]
        folder = fetch(source, [*extra, "model.safetensors"], runtime)
        return built(folder, runtime.cache, convert)
    if not any(folder.glob("vocabulary.*")):
        with suppress(ModelError):
            return fetch(source, ["vocabulary.json", "model.bin"], runtime)
        fetch(source, ["vocabulary.txt"], runtime)
    return fetch(source, ["model.bin"], runtime)
