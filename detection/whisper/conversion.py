"""Turns a Whisper checkpoint in Transformers' layout into CTranslate2's, without PyTorch."""

import json
import shutil
from itertools import product
from pathlib import Path
from typing import Any

import numpy as np
from safetensors import safe_open
from tokenizers import Tokenizer


def convert(checkpoint: Path, folder: Path) -> None:
    # This imports PyTorch if it happens to be installed, which takes seconds.
    from ctranslate2.specs import WhisperSpec

    config = json.loads((checkpoint / "config.json").read_bytes())
    if (generation := checkpoint / "generation_config.json").exists():
        config |= json.loads(generation.read_bytes())
    spec = WhisperSpec(
        config["encoder_layers"],
        config["encoder_attention_heads"],
        config["decoder_layers"],
        config["decoder_attention_heads"],
    )
    _Tensors(checkpoint / "model.safetensors").fill(spec.encoder, spec.decoder)
    vocabulary = _vocabulary(checkpoint, config["vocab_size"])
    spec.register_vocabulary(vocabulary)
    _fill_config(spec.config, config, vocabulary)
    spec.validate()
    spec.optimize("int8_float32")
    spec.save(str(folder))
    shutil.copyfile(checkpoint / "tokenizer.json", folder / "tokenizer.json")


class _Tensors:
    def __init__(self, path: Path) -> None:
        self._path = path

    def __getitem__(self, name: str) -> np.ndarray:
        # Mapping the file anew and keeping half precision, as Whisper was released, saves memory.
        with safe_open(self._path, "np") as file:
            tensor: np.ndarray = file.get_tensor(f"model.{name}").astype(np.float16)
        return tensor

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


def _fill_config(target: Any, config: dict[str, Any], vocabulary: list[str]) -> None:
    layers, heads = config["decoder_layers"], config["decoder_attention_heads"]
    upper_heads = list(product(range(layers // 2, layers), range(heads)))
    target.alignment_heads = config.get("alignment_heads") or upper_heads
    target.suppress_ids = config.get("suppress_tokens") or []
    target.suppress_ids_begin = config.get("begin_suppress_tokens") or []
    first, last = vocabulary.index("<|startoftranscript|>"), vocabulary.index("<|translate|>")
    target.lang_ids = list(range(first + 1, last))
