"""Timed words from pieces of sound of up to 30 s, with Whisper on the CPU.

Decoding is greedy and never repeats at a higher temperature, which can be ten times slower and
gives other words on each run.
"""

import json
from collections.abc import Iterable, Sequence
from contextlib import suppress
from pathlib import Path

import numpy as np
from ctranslate2 import StorageView
from faster_whisper import WhisperModel
from faster_whisper.feature_extractor import FeatureExtractor
from faster_whisper.tokenizer import Tokenizer
from faster_whisper.transcribe import get_suppressed_tokens
from onnxruntime import InferenceSession, SessionOptions

from detection.core.errors import ModelError
from detection.core.events import SAMPLE_RATE, Span, Word
from detection.core.runtime import Runtime
from detection.whisper.conversion import converted
from detection.whisper.hub import cached_session, fetch
from detection.whisper.pieces import (
    Piece,
    before_loop,
    is_invented,
    joined,
    timed_words,
    without_echo,
)

_GRAPH_VERSION = 1
_WINDOW = 30
# A lone word needs only this much context, which costs a quarter. In less, it loops.
_SHORT_WINDOW = 10
_FRAMES_A_SECOND = 100
# Scripts that Whisper spells byte by byte need the most.
_TOKENS_A_SECOND = 30
_SURE_OF_LANGUAGE = 0.9
_PASSES = 3
_WORTH_A_PASS = 3.0
# In seconds. A piece starts within a second of its talk, so a word that ends later hides others.
_LATE_FIRST_WORD, _BRIEF_WORD = 2.0, 0.2
_FEWEST_SKIPPED = 3
_MOST_NAME_TOKENS = 150
# Whisper's list of signs that are never spoken also holds these, which are.
_SPOKEN_SIGNS = "「」『』+=@#/"
# Whisper goes on in the style of what it takes to have been said, so this keeps it punctuating.
_STYLES = {
    "de": " Nun, ja. Was geschah dann? Ich erzähle es.",
    "en": " And, you know, what happened then? Yeah. And so I'll tell you.",
    "es": " Bueno, sí. ¿Qué pasó después? Te lo cuento.",
    "fr": " Eh bien, oui. Et ensuite ? Je vais vous le dire.",
    "it": " Beh, sì. E poi cos'è successo? Ve lo racconto.",
    "ja": "はい、そうです。それからどうなりましたか？お話しします。",
    "nl": " Nou, ja. Wat gebeurde er toen? Ik zal het vertellen.",
    "pt": " Bem, sim. O que aconteceu depois? Vou contar.",
    "ru": " Ну, да. Что было потом? Я расскажу.",
}


class Transcriber:
    def __init__(self, runtime: Runtime, names: Sequence[str] = ()) -> None:
        folder, checkpoint = _model_files(runtime)
        try:
            self._model = WhisperModel(
                str(folder), device="cpu", compute_type="int8", cpu_threads=runtime.threads
            )
        except (RuntimeError, ValueError) as error:
            raise ModelError(
                f"The model {runtime.transcriber} cannot be loaded: {error}"
            ) from error
        self._encoder = checkpoint and _onnx_encoder(checkpoint, folder, runtime.threads)
        self._features = FeatureExtractor(feature_size=self._model.model.n_mels)
        self._names = [name for typed in names if (name := " ".join(typed.split()))]

    def detect_language(self, excerpts: Iterable[np.ndarray]) -> str:
        """Excerpts vote by their length, and no more are taken once the vote is clear."""
        if not self._model.model.is_multilingual:
            return "en"
        votes: dict[str, float] = {}
        for samples in excerpts:
            seconds = len(samples) / SAMPLE_RATE
            encoded = self._encode(samples[: _SHORT_WINDOW * SAMPLE_RATE], _SHORT_WINDOW)
            for token, chance in self._model.model.detect_language(_view(encoded))[0]:
                votes[token] = votes.get(token, 0) + chance * min(1, seconds / _SHORT_WINDOW)
            if max(votes.values()) > 2 * _SURE_OF_LANGUAGE:
                break
        return max(votes, key=votes.__getitem__).strip("<|>")

    def transcribe_talk(self, batch: Sequence[np.ndarray], language: str) -> list[list[Word]]:
        """The words of each piece. Decoding several at once takes half the time."""
        tokenizer = self._tokenizer(language)
        transcribed = self._transcribe(batch, tokenizer, _WINDOW) if batch else []
        return [self._finish(*pair, tokenizer) for pair in zip(batch, transcribed, strict=True)]

    def transcribe_briefly(self, samples: np.ndarray, language: str) -> list[Word]:
        """Pads with only a little silence, which is quicker and slightly less accurate."""
        tokenizer = self._tokenizer(language)
        return self._finish(samples, self._transcribe_from(0, samples, tokenizer), tokenizer)

    def transcribe_sound(self, samples: np.ndarray, language: str) -> list[Word]:
        """A word or two on their own, spread evenly over the samples."""
        tokenizer = self._tokenizer(language)
        encoded = self._encode(samples, _SHORT_WINDOW)
        ((tokens, _),) = self._generate(encoded, tokenizer, tokenizer.sot_sequence, len(samples))
        pieces = joined(map(Piece, tokenizer.split_to_word_tokens(tokens)[0]), language)
        edges = np.linspace(0, len(samples) / SAMPLE_RATE, len(pieces) + 1).tolist()
        return [Word(Span(*edges[at : at + 2]), piece.text) for at, piece in enumerate(pieces)]

    def _finish(self, samples: np.ndarray, words: list[Word], tokenizer: Tokenizer) -> list[Word]:
        """Where Whisper stopped early or started to loop, it is given the rest again."""
        words = self._with_opening(samples, words, tokenizer)
        start, more = 0.0, words
        for _ in range(_PASSES - 1):
            start = more[-1].span.end if more else start + _WORTH_A_PASS
            if len(samples) / SAMPLE_RATE - start < _WORTH_A_PASS:
                break
            more = self._transcribe_from(start, samples, tokenizer)
            words = words + more
        return words

    def _with_opening(
        self, samples: np.ndarray, words: list[Word], tokenizer: Tokenizer
    ) -> list[Word]:
        """Whisper may skip an opening clause, whose time then goes to the first word."""
        if not words or (first := words[0]).span.end < _LATE_FIRST_WORD:
            return words
        cut = first.span.end - _BRIEF_WORD
        opening = self._transcribe_from(0, samples[: round(cut * SAMPLE_RATE)], tokenizer)
        if len(opening) < _FEWEST_SKIPPED:
            return words
        if opening[-1].text.strip(" .,").lower() == first.text.strip(" .,").lower():
            opening.pop()
        return [*opening, Word(Span(cut, first.span.end), first.text), *words[1:]]

    def _transcribe_from(
        self, start: float, samples: np.ndarray, tokenizer: Tokenizer
    ) -> list[Word]:
        rest = samples[round(start * SAMPLE_RATE) :]
        seconds = min(len(rest) // SAMPLE_RATE + _SHORT_WINDOW, _WINDOW)
        (words,) = self._transcribe([rest], tokenizer, seconds)
        return [Word(Span(start + w.span.start, start + w.span.end), w.text) for w in words]

    def _transcribe(
        self, batch: Sequence[np.ndarray], tokenizer: Tokenizer, seconds: int
    ) -> list[list[Word]]:
        encoded = np.concatenate([self._encode(samples, seconds) for samples in batch])
        before = self._context(tokenizer)
        prompt = [*[tokenizer.sot_prev] * bool(before), *before, *tokenizer.sot_sequence]
        texts = self._generate(encoded, tokenizer, prompt, max(map(len, batch)))
        transcribed = []
        for steps, (tokens, no_speech), samples in zip(encoded, texts, batch, strict=True):
            pieces = self._align(steps[None], tokenizer, tokens, samples)
            pieces = without_echo(pieces, tokenizer.decode(before))
            if is_invented(pieces, no_speech):
                pieces = []
            transcribed.append(timed_words(pieces, samples, self._names))
        return transcribed

    def _context(self, tokenizer: Tokenizer) -> list[int]:
        """Whisper takes the names for what was just said, and spells them alike."""
        names = tokenizer.encode(f" {', '.join(self._names)}.") if self._names else []
        style = tokenizer.encode(_STYLES.get(tokenizer.language_code, ""))
        return [*names[:_MOST_NAME_TOKENS], *style]

    def _tokenizer(self, language: str) -> Tokenizer:
        if language not in self._model.supported_languages:
            raise ModelError(f"The transcription model does not know the language “{language}”.")
        model = self._model
        return Tokenizer(model.hf_tokenizer, model.model.is_multilingual, "transcribe", language)

    def _encode(self, samples: np.ndarray, seconds: int) -> np.ndarray:
        # Whisper's features depend on the level, and it hears quiet recordings badly.
        levelled = samples * (0.7 / max(float(np.abs(samples).max(initial=0)), 0.007))
        padded = np.pad(levelled, (0, max(0, seconds * SAMPLE_RATE - len(samples))))
        mel = self._features(padded)[:, : seconds * _FRAMES_A_SECOND]
        if self._encoder:
            return self._encoder.run(None, {"mel": np.ascontiguousarray(mel.T)})[0]
        return np.array(self._model.encode(mel))

    def _generate(
        self, encoded: np.ndarray, tokenizer: Tokenizer, prompt: list[int], length: int
    ) -> list[tuple[list[int], float]]:
        """Text tokens, as many as `length` samples could hold, and the chance of no speech."""
        prompt = [*prompt, tokenizer.no_timestamps]
        most = round(_TOKENS_A_SECOND * length / SAMPLE_RATE) + 6
        room = self._model.max_length - len(prompt) - len(tokenizer.sot_sequence)
        signs = {
            tokens[0]
            for sign in _SPOKEN_SIGNS
            for tokens in (tokenizer.encode(sign), tokenizer.encode(f" {sign}"))
        }
        results = self._model.model.generate(
            _view(encoded),
            [prompt] * len(encoded),
            beam_size=1,
            return_no_speech_prob=True,
            # CTranslate2 generates half of this, or what the prompt leaves of it.
            max_length=min(most, room) + max(min(most, room), len(prompt)),
            suppress_tokens=sorted(set(get_suppressed_tokens(tokenizer, [-1])) - signs),
        )
        return [
            (
                before_loop([x for x in found.sequences_ids[0] if x < tokenizer.eot]),
                found.no_speech_prob,
            )
            for found in results
        ]

    def _align(
        self, encoded: np.ndarray, tokenizer: Tokenizer, tokens: list[int], samples: np.ndarray
    ) -> list[Piece]:
        frames = len(samples) * _FRAMES_A_SECOND // SAMPLE_RATE
        # CTranslate2 crashes when it has too few frames to filter.
        if not tokens or frames < 16:
            return []
        (parts,) = self._model.find_alignment(tokenizer, [tokens], _view(encoded), frames)
        pieces = (
            Piece(x["word"], float(x["start"]), float(x["end"]), float(x["probability"]))
            for x in parts
        )
        return joined(pieces, tokenizer.language_code)


def _view(encoded: np.ndarray) -> StorageView:
    return StorageView.from_array(np.ascontiguousarray(encoded))


def _onnx_encoder(checkpoint: Path, folder: Path, threads: int) -> InferenceSession:
    """Twice as fast as CTranslate2's. It is built on first use, and kept in the model's folder."""

    def build() -> bytes:
        from detection.whisper.graph import build_whole_encoder  # Slow to import.

        return build_whole_encoder(checkpoint).SerializeToString()

    options = SessionOptions()
    options.intra_op_num_threads = threads
    # Spinning threads would take the cores from the decoder.
    options.add_session_config_entry("session.intra_op.allow_spinning", "0")
    return cached_session(folder / f"encoder-{_GRAPH_VERSION}.onnx", build, options)


def _model_files(runtime: Runtime) -> tuple[Path, Path | None]:
    """CTranslate2's folder, and the checkpoint that it was made from, if any."""
    source = runtime.transcriber
    folder = fetch(source, ["config.json", "tokenizer.json"], runtime)
    try:
        is_checkpoint = "encoder_layers" in json.loads((folder / "config.json").read_bytes())
    except (TypeError, ValueError) as error:
        raise ModelError(f"The config.json of {source} is damaged.") from error
    if is_checkpoint:
        # Only the word times gain from this file, so a folder may lack it.
        extra = [] if Path(source).expanduser().is_dir() else ["generation_config.json"]
        folder = fetch(source, [*extra, "model.safetensors"], runtime)
        return converted(folder, runtime.cache), folder / "model.safetensors"
    if not any(folder.glob("vocabulary.*")):
        with suppress(ModelError):
            return fetch(source, ["vocabulary.json", "model.bin"], runtime), None
        fetch(source, ["vocabulary.txt"], runtime)
    return fetch(source, ["model.bin"], runtime), None
