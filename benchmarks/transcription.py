"""CPU time and word errors of a whole transcript, against faster-whisper's batched pipeline.

Both sides have the same model and threads, and both load it, read the file, find the speech and
the language, and give word times. Errors are counted against a larger Whisper's words.
"""

import re
import time
from collections.abc import Callable
from dataclasses import replace
from pathlib import Path

import jiwer
from faster_whisper import BatchedInferencePipeline

from aedweb.detectors.models import runtime
from benchmarks import running
from benchmarks.reference_words import peer_model, reference_words
from detection.audio.decode import AudioStream
from detection.core.runtime import Runtime
from detection.core.transcript import NO_WORDS
from detection.engines import DEFAULT_ENGINE, builtin_weights, load_engine
from detection.pipeline import measure, spans_to_transcribe
from detection.speech.sentences import text_of
from detection.speech.words import add_words

FILES = {
    "recordings/nasa-hwhap-414.opus": "en",
    "broadcasts/tonight-show-chat.opus": "en",
    "broadcasts/reagan.opus": "en",
    "broadcasts/utep-21d.opus": "en",
    "broadcasts/le-code-a-change.opus": "fr",
}


def ours(path: Path, models: Runtime) -> str:
    weights = builtin_weights(DEFAULT_ENGINE)
    evidence = measure(AudioStream(path), load_engine(weights, models))
    spans = spans_to_transcribe(evidence, weights.rules, whole=True)
    return text_of(add_words(NO_WORDS, evidence, path, spans, models).words)


def peer(path: Path, models: Runtime) -> str:
    pipeline = BatchedInferencePipeline(peer_model(models.transcriber, models))
    segments, _ = pipeline.transcribe(str(path), beam_size=1, temperature=0, word_timestamps=True)
    return "".join(segment.text for segment in segments)


def plain(text: str) -> str:
    return " ".join(re.findall(r"\w+", re.sub("['’]", "", text.lower())))


def cost(
    side: Callable[[Path, Runtime], str], path: Path, models: Runtime, reference: str
) -> tuple[float, int]:
    started = time.process_time()
    text = side(path, models)
    seconds = time.process_time() - started
    counts = jiwer.process_words(reference, plain(text))
    return seconds, counts.substitutions + counts.deletions + counts.insertions


def main() -> None:
    parser = running.parser(__doc__)
    parser.add_argument("--threads", type=int, default=1)
    options = parser.parse_args()
    models = replace(runtime(), threads=options.threads)
    # Downloads, conversions and imports happen once, and are not what is compared.
    for side in (ours, peer):
        side(options.corpus / "broadcasts/jmoshi-prompt-323.opus", models)
    rows = [["File", "Words", "CPU s", "Peer's", "Speed", "Errors", "Peer's"]]
    for file, language in FILES.items():
        path = options.corpus / file
        reference = plain(text_of(reference_words(path, language, models)))
        (seconds, errors), (peers_seconds, peers_errors) = (
            cost(side, path, models, reference) for side in (ours, peer)
        )
        times = f"{seconds:.1f}", f"{peers_seconds:.1f}", f"{peers_seconds / seconds:.2f}×"
        rows.append(
            [path.stem, f"{len(reference.split())}", *times, f"{errors}", f"{peers_errors}"]
        )
    running.print_table(rows)


if __name__ == "__main__":
    main()
