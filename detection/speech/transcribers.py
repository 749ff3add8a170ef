"""Which model transcribes a language, and which stands in when that one cannot be had."""

from functools import lru_cache
from typing import TYPE_CHECKING

import numpy as np

from detection.core.errors import ModelError
from detection.core.events import Word
from detection.core.runtime import Runtime
from detection.core.transcript import BEST, QUICK, USUAL

if TYPE_CHECKING:
    from detection.parakeet import Parakeet
    from detection.whisper.transcriber import Whisper

PARAKEET = "nvidia/parakeet-tdt-0.6b-v3"
TURBO, SMALL, BASE, TINY = (
    f"openai/whisper-{x}" for x in ("large-v3-turbo", "small", "base", "tiny")
)
# For English and for other languages, the best first.
_ENGLISH, _OTHERS = (PARAKEET, SMALL, BASE, TINY), (TURBO, SMALL, BASE, TINY)
_CHOICES = {QUICK: (PARAKEET, BASE), USUAL: (PARAKEET, SMALL), BEST: (PARAKEET, TURBO)}


def model_for(language: str, quality: str) -> str:
    return _CHOICES[quality][language != "en"]


class Transcribers:
    """Loads each model when it is first needed. `used` and `warnings` tell what came of that."""

    def __init__(self, runtime: Runtime, quality: str) -> None:
        self._runtime, self._quality = runtime, quality
        self._failures: dict[str, ModelError] = {}
        self.used: dict[str, None] = {}
        self.warnings: dict[str, None] = {}

    def transcribe(self, samples: np.ndarray, language: str, *, second: bool) -> list[Word]:
        """Of up to 30 s. A `second` opinion on English is that of the model for other languages."""
        name, model = self._chosen("" if second else language)
        self.used[name] = None
        return model.transcribe(samples, language, careful=self._quality != QUICK)

    def _chosen(self, language: str) -> tuple[str, "Whisper | Parakeet"]:
        ranked = _ENGLISH if language == "en" else _OTHERS
        wanted = ranked[ranked.index(model_for(language, self._quality)) :]
        wanted = (self._runtime.transcriber,) if self._runtime.transcriber else wanted
        name = next(filter(self._loaded, wanted), wanted[0])
        if not (model := self._loaded(name)):
            raise self._failures[name]
        if name != wanted[0]:
            self.warnings[f"{name} stood in for {wanted[0]}. {self._failures[wanted[0]]}"] = None
        return name, model

    def identifier(self, *, careful: bool = False) -> "Whisper":
        """What tells languages apart: the detector's small Whisper, unless it must be `careful`."""
        from detection.whisper.transcriber import Whisper

        if careful and isinstance(model := self._chosen("")[1], Whisper):
            return model
        for name in self._runtime.encoder, self._runtime.transcriber or BASE:
            if isinstance(small := self._loaded(name), Whisper):
                return small
        raise self._failures[self._runtime.encoder]

    def _loaded(self, name: str) -> "Whisper | Parakeet | None":
        if name not in self._failures:
            try:
                return _load(name, self._runtime)
            except ModelError as error:
                self._failures[name] = error
        return None


@lru_cache(maxsize=3)
def _load(source: str, runtime: Runtime) -> "Whisper | Parakeet":
    """Their libraries are slow to import, and a recording without talk needs none."""
    from detection.whisper.hub import fetch

    if b"parakeet_tdt" in (fetch(source, ["config.json"], runtime) / "config.json").read_bytes():
        from detection.parakeet import Parakeet

        return Parakeet(fetch(source, ["tokenizer.json", "model.safetensors"], runtime), runtime)
    from detection.whisper.transcriber import Whisper

    return Whisper(source, runtime)
