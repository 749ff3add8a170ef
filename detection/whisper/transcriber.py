"""Timed words and the language of up to 30 s of sound, with Whisper on the CPU."""

import json
import shutil
from contextlib import suppress
from itertools import product
from pathlib import Path
from typing import Any

import numpy as np
from faster_whisper import WhisperModel
from tokenizers import Tokenizer

from detection.core.errors import ModelError
from detection.core.events import SAMPLE_RATE, Span, Word
from detection.core.onnx_graph import Checkpoint
from detection.core.runtime import Runtime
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
        (chances,) = self._model.model.detect_language(encoded)
        return {token.strip("<|>"): chance for token, chance in chances}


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


def convert(checkpoint: Path, folder: Path) -> None:
    """Turns a checkpoint in Transformers' layout into CTranslate2's, without PyTorch."""
    # This imports PyTorch if it happens to be installed, which takes seconds.
    from ctranslate2.specs import WhisperSpec

    config = json.loads((checkpoint / "config.json").read_bytes())
    if (generation := checkpoint / "generation_config.json").exists():
        config |= json.loads(generation.read_bytes())
    layers, heads = config["decoder_layers"], config["decoder_attention_heads"]
    spec = WhisperSpec(config["encoder_layers"], config["encoder_attention_heads"], layers, heads)
    # Keeping half precision, as Whisper was released, saves memory.
    _Tensors(checkpoint, "model.", np.float16).fill(spec.encoder, spec.decoder)
    vocabulary = _vocabulary(checkpoint, config["vocab_size"])
    spec.register_vocabulary(vocabulary)
    upper_heads = list(product(range(layers // 2, layers), range(heads)))
    spec.config.alignment_heads = config.get("alignment_heads") or upper_heads
    spec.config.suppress_ids = config.get("suppress_tokens") or []
    spec.config.suppress_ids_begin = config.get("begin_suppress_tokens") or []
    first, last = vocabulary.index("<|startoftranscript|>"), vocabulary.index("<|translate|>")
    spec.config.lang_ids = list(range(first + 1, last))
    spec.validate()
    spec.optimize("int8_float32")
    spec.save(str(folder))
    shutil.copyfile(checkpoint / "tokenizer.json", folder / "tokenizer.json")


class _Tensors(Checkpoint):
    def fill(self, encoder: Any, decoder: Any) -> None:
        self.fill_linear(encoder.conv1, "encoder.conv1")
        self.fill_linear(encoder.conv2, "encoder.conv2")
        decoder.embeddings.weight = decoder.projection.weight = self["decoder.embed_tokens.weight"]
        for side, spec in ("encoder", encoder), ("decoder", decoder):
            spec.position_encodings.encodings = self[f"{side}.embed_positions.weight"]
            self.fill_norm(spec.layer_norm, f"{side}.layer_norm")
            for index, layer in enumerate(spec.layer):
                name = f"{side}.layers.{index}"
                self.fill_attention(layer.self_attention, f"{name}.self_attn", "q k v", "out")
                self.fill_norm(layer.ffn.layer_norm, f"{name}.final_layer_norm")
                self.fill_linear(layer.ffn.linear_0, f"{name}.fc1")
                self.fill_linear(layer.ffn.linear_1, f"{name}.fc2")
                if spec is decoder:
                    self.fill_attention(layer.attention, f"{name}.encoder_attn", "q", "k v", "out")

    def fill_norm(self, spec: Any, name: str) -> None:
        spec.gamma, spec.beta = self[f"{name}.weight"], self[f"{name}.bias"]

    def fill_linear(self, spec: Any, *names: str) -> None:
        """Several projections are fused into one. Whisper's keys have no bias."""
        weights = [self[f"{name}.weight"] for name in names]
        biases = [
            np.zeros(len(weight), weight.dtype) if "k_proj" in name else self[f"{name}.bias"]
            for name, weight in zip(names, weights, strict=True)
        ]
        spec.weight, spec.bias = np.concatenate(weights), np.concatenate(biases)

    def fill_attention(self, spec: Any, name: str, *fused: str) -> None:
        self.fill_norm(spec.layer_norm, f"{name}_layer_norm")
        for linear, parts in zip(spec.linear, fused, strict=True):
            self.fill_linear(linear, *(f"{name}.{part}_proj" for part in parts.split()))


def _vocabulary(checkpoint: Path, size: int) -> list[str]:
    """Older tokenizer files stop before the timestamp tokens."""
    ids = Tokenizer.from_buffer((checkpoint / "tokenizer.json").read_bytes()).get_vocab()
    tokens = sorted(ids, key=ids.__getitem__)
    return tokens + [f"<|{step * 0.02:.2f}|>" for step in range(size - len(tokens))]
