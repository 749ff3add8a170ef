"""Timed words from up to 30 s of sound, with faster-whisper on the CPU.

Decoding is greedy and never repeats at a higher temperature, which can be ten times slower and
gives other words on each run.
"""

import json
import re
from collections.abc import Iterable
from contextlib import suppress
from pathlib import Path
from typing import Any

import numpy as np
from faster_whisper import WhisperModel
from faster_whisper.feature_extractor import FeatureExtractor
from faster_whisper.tokenizer import Tokenizer
from faster_whisper.transcribe import get_suppressed_tokens, merge_punctuations

from detection.core.errors import ModelError
from detection.core.events import SAMPLE_RATE, Span, Word
from detection.core.runtime import Runtime
from detection.whisper.conversion import converted
from detection.whisper.hub import fetch

_WINDOW = 30
# A lone word is heard as well in this much context, at a quarter of the cost. In less, it loops.
_SHORT_WINDOW = 10
_FRAMES_A_SECOND = 100
_TOKENS_A_SECOND = 14
_SURE_OF_LANGUAGE = 0.9
_LONGEST_WORD = 1.5
_PASSES = 3
_WORTH_A_PASS = 3.0
_OPENING, _CLOSING = "\"'“¿([{-", "\"'.。,，!！?？:：”)]}、"
_LOOP = re.compile(r"(.{1,40}?)\1{4,}|(.{8,60}?)\2{2,}", re.DOTALL)


class Transcriber:
    def __init__(self, runtime: Runtime) -> None:
        folder = _model_folder(runtime)
        try:
            self._model = WhisperModel(
                str(folder), device="cpu", compute_type="int8", cpu_threads=runtime.threads
            )
        except (RuntimeError, ValueError) as error:
            raise ModelError(
                f"The model {runtime.transcriber} cannot be loaded: {error}"
            ) from error
        self._features = FeatureExtractor(feature_size=self._model.model.n_mels)

    def detect_language(self, excerpts: Iterable[np.ndarray]) -> str:
        """Excerpts vote by their length, and no more are taken once the vote is clear."""
        if not self._model.model.is_multilingual:
            return "en"
        votes: dict[str, float] = {}
        for samples in excerpts:
            seconds = len(samples) / SAMPLE_RATE
            encoded = self._encode(samples[: _SHORT_WINDOW * SAMPLE_RATE], _SHORT_WINDOW)
            for token, chance in self._model.model.detect_language(encoded)[0]:
                votes[token] = votes.get(token, 0) + chance * min(1, seconds / _SHORT_WINDOW)
            if max(votes.values()) > 2 * _SURE_OF_LANGUAGE:
                break
        return max(votes, key=votes.__getitem__).strip("<|>")

    def hear_talk(self, samples: np.ndarray, language: str, *, brief: bool = False) -> list[Word]:
        """Where Whisper stops early or starts to loop, it is given the rest again.

        `brief` pads with only a little silence, which is quicker and slightly less accurate.
        """
        tokenizer = self._tokenizer(language)
        words: list[Word] = []
        start = 0.0
        for _ in range(_PASSES):
            rest = samples[round(start * SAMPLE_RATE) :]
            seconds = len(rest) // SAMPLE_RATE + _SHORT_WINDOW if brief or start else _WINDOW
            encoded = self._encode(rest, min(seconds, _WINDOW))
            tokens = self._generate(encoded, tokenizer, tokenizer.sot_sequence, len(rest))
            frames = len(rest) * _FRAMES_A_SECOND // SAMPLE_RATE
            heard = self._align(encoded, tokenizer, tokens, frames, start)
            words += heard
            start = heard[-1].span.end if heard else start + _WORTH_A_PASS
            if len(samples) / SAMPLE_RATE - start < _WORTH_A_PASS:
                break
        return words

    def hear_sound(self, samples: np.ndarray, language: str) -> list[Word]:
        """A word or two on their own, spread evenly over the samples."""
        tokenizer = self._tokenizer(language)
        prompt = [*tokenizer.sot_sequence, tokenizer.no_timestamps]
        encoded = self._encode(samples, _SHORT_WINDOW)
        tokens = self._generate(encoded, tokenizer, prompt, len(samples))
        parts = [{"word": text, "tokens": []} for text in tokenizer.split_to_word_tokens(tokens)[0]]
        texts = [part["word"] for part in _with_punctuation(parts)]
        edges = np.linspace(0, len(samples) / SAMPLE_RATE, len(texts) + 1).tolist()
        return [Word(Span(*edges[index : index + 2]), text) for index, text in enumerate(texts)]

    def _tokenizer(self, language: str) -> Tokenizer:
        if language not in self._model.supported_languages:
            raise ModelError(f"The transcription model does not know the language “{language}”.")
        model = self._model
        return Tokenizer(model.hf_tokenizer, model.model.is_multilingual, "transcribe", language)

    def _encode(self, samples: np.ndarray, seconds: int) -> Any:
        # Whisper's features depend on the level, and it hears quiet recordings badly.
        levelled = samples * (0.7 / max(float(np.abs(samples).max(initial=0)), 0.007))
        padded = np.pad(levelled, (0, max(0, seconds * SAMPLE_RATE - len(samples))))
        return self._model.encode(self._features(padded)[:, : seconds * _FRAMES_A_SECOND])

    def _generate(
        self, encoded: Any, tokenizer: Tokenizer, prompt: list[int], length: int
    ) -> list[int]:
        """Text tokens. Their number is bounded by what could be said in `length` samples."""
        most = round(_TOKENS_A_SECOND * length / SAMPLE_RATE) + 6
        (result,) = self._model.model.generate(
            encoded,
            [prompt],
            beam_size=1,
            # CTranslate2 generates half of this.
            max_length=min(self._model.max_length, 2 * most),
            suppress_tokens=get_suppressed_tokens(tokenizer, [-1]),
        )
        return before_loop([token for token in result.sequences_ids[0] if token < tokenizer.eot])

    def _align(
        self, encoded: Any, tokenizer: Tokenizer, tokens: list[int], frames: int, offset: float
    ) -> list[Word]:
        # CTranslate2 crashes when it has too few frames to filter.
        if not tokens or frames < 16:
            return []
        (parts,) = self._model.find_alignment(tokenizer, [tokens], encoded, frames)
        parts = _with_punctuation(parts)
        words = []
        for part in parts:
            start, end = offset + float(part["start"]), offset + float(part["end"])
            # Alignment gives each word the pause before it, and the last one all that is left.
            if part is parts[-1]:
                end = min(end, start + _LONGEST_WORD)
            words.append(Word(Span(max(start, end - _LONGEST_WORD), end), part["word"]))
        return words


def before_loop(tokens: list[int]) -> list[int]:
    """Everything up to the first repeat of a phrase that is repeated more than people do."""
    loop = _LOOP.search("".join(map(chr, tokens)))
    return tokens[: max(loop.end(1), loop.end(2))] if loop else tokens


def _with_punctuation(parts: list[dict[str, Any]]) -> list[dict[str, Any]]:
    merge_punctuations(parts, _OPENING, _CLOSING)
    for part in parts:
        # Text that was cut inside a character ends in a replacement sign.
        part["word"] = part["word"].replace("\ufffd", "").replace("\0", "")
    return [part for part in parts if any(map(str.isalnum, part["word"])) or "%" in part["word"]]


def _model_folder(runtime: Runtime) -> Path:
    source = runtime.transcriber
    folder = fetch(source, ["config.json", "tokenizer.json"], runtime)
    try:
        is_checkpoint = "encoder_layers" in json.loads((folder / "config.json").read_bytes())
    except (TypeError, ValueError) as error:
        raise ModelError(f"The config.json of {source} is damaged.") from error
    if is_checkpoint:
        # Only the word times gain from this file, so a folder may lack it.
        extra = [] if Path(source).expanduser().is_dir() else ["generation_config.json"]
        return converted(fetch(source, [*extra, "model.safetensors"], runtime), runtime.cache)
    if not any(folder.glob("vocabulary.*")):
        with suppress(ModelError):
            return fetch(source, ["vocabulary.json", "model.bin"], runtime)
        fetch(source, ["vocabulary.txt"], runtime)
    return fetch(source, ["model.bin"], runtime)
