"""Find this sound: recall through codecs, levels and talk, false hits, and the time of a search."""

import time
from collections.abc import Iterable
from io import BytesIO
from pathlib import Path
from tempfile import TemporaryDirectory

import av
import numpy as np

from benchmarks.harness import HOUR, listed, parser, print_table
from detection.core.events import SAMPLE_RATE
from detection.features.fingerprints import HOP, Fingerprinter, SoundQuery
from recipes.files import read_audio
from recipes.mixing.effects import amplitude, through_rate, unit

EXAMPLES = 100
SECONDS = 3
# The codec, its container and its bit rate.
CODECS = (("libmp3lame", "mp3", 32_000), ("aac", "adts", 32_000), ("libopus", "ogg", 16_000))
# Each condition's talk, in decibels over the sound.
CONDITIONS = {
    "Another codec and level": None,
    "Under talk as loud": 0,
    "Under talk 10 dB louder": 10,
}


def fingerprints(blocks: Iterable[np.ndarray]) -> np.ndarray:
    fingerprinter = Fingerprinter()
    for block in blocks:
        fingerprinter.add(block)
    return fingerprinter.frames()


def through(samples: np.ndarray, codec: str, container: str, bit_rate: int) -> np.ndarray:
    with av.open(file := BytesIO(), "w", container) as out:
        stream = out.add_stream(codec, SAMPLE_RATE, layout="mono", bit_rate=bit_rate)
        assert isinstance(stream, av.AudioStream)
        frame = av.AudioFrame.from_ndarray(samples[None].astype(np.float32), "fltp", "mono")
        frame.rate = SAMPLE_RATE
        out.mux([*stream.encode(frame), *stream.encode(None)])
    with TemporaryDirectory() as folder:
        (path := Path(folder) / "sound").write_bytes(file.getvalue())
        return read_audio(path)


def repeat_of(
    sound: np.ndarray, talk: np.ndarray, louder: int | None, rng: np.random.Generator
) -> tuple[np.ndarray, float]:
    """The sound within talk, at another level and through a codec; and where it starts."""
    first, mix = int(rng.integers(SAMPLE_RATE, 2 * SAMPLE_RATE)), unit(talk)
    place = slice(first, first + len(sound))
    mix[place] = unit(sound) + (0 if louder is None else unit(mix[place]) * amplitude(louder))
    mix = through_rate(mix, 8000) if rng.random() < 0.25 else mix
    level = amplitude(rng.uniform(-30, -1)) / np.abs(mix).max()
    return through(mix * level, *CODECS[rng.integers(len(CODECS))]), first / SAMPLE_RATE


def main() -> None:
    arguments = parser(__doc__)
    arguments.add_argument("--split", default="dev", help="constants were chosen on train")
    options, rng = arguments.parse_args(), np.random.default_rng(0)
    clips = [
        row for row in listed(options.corpus, "clips") if row["split"].startswith(options.split)
    ]
    audio = [read_audio(options.corpus / clip["file"]) for clip in clips]
    started = time.process_time()
    library = [fingerprints([samples]) for samples in audio]
    hours = sum(map(len, library)) * HOP / HOUR
    print(f"Fingerprinting: {(time.process_time() - started) / hours:.1f} CPU s an hour")

    def long_clips(label: str) -> list[int]:
        return [i for i, x in enumerate(clips) if x["label"] == label and float(x["seconds"]) > 7]

    rows, searching = [["Example", *CONDITIONS, "False hits"]], []
    for label in ("music", "speech"):
        found, false, searched = dict.fromkeys(CONDITIONS, 0), 0, 0.0
        for index in rng.choice(long_clips(label), EXAMPLES):
            first = rng.integers(len(audio[index]) - SECONDS * SAMPLE_RATE)
            sound = audio[index][first:][: SECONDS * SAMPLE_RATE]
            example = SoundQuery(sound)
            others = [x["group"] != clips[index]["group"] for x in clips]
            for name, louder in CONDITIONS.items():
                talk = audio[rng.choice([i for i in long_clips("speech") if others[i]])]
                samples, start = repeat_of(sound, talk[: 6 * SAMPLE_RATE], louder, rng)
                repeats = example.repeats_in(fingerprints([samples]))
                found[name] += any(abs(x.span.start - start) < 0.3 for x in repeats)
            rest = np.concatenate([x for x, other in zip(library, others, strict=True) if other])
            started = time.process_time()
            false += len(example.repeats_in(rest))
            searched += (heard := len(rest) * HOP / HOUR)
            searching.append((time.process_time() - started) / heard)
        recalls = [f"{count / EXAMPLES:.2f}" for count in found.values()]
        rows.append([f"{SECONDS} s of {label}", *recalls, f"{false} in {searched:.0f} h"])
    print_table(rows)
    print(f"Comparing: {1000 * np.mean(searching):.1f} CPU s for 1,000 hours")


if __name__ == "__main__":
    main()
