"""What decoding, the playback copy and a late clip cost, on noise in common formats.

Run as `python -m benchmarks.decoding`.
"""

import argparse
import tempfile
import time
from pathlib import Path

import numpy as np

from detection.audio.clips import write_clip
from detection.audio.decode import AudioStream
from detection.audio.encoder import Encoding, open_encoder
from detection.audio.seek_index import index_path
from detection.core.events import Span

FORMATS = {
    "WAV, 16 kHz mono": Encoding("wav", "pcm_s16le", 16_000, 1),
    "MP3, 44.1 kHz stereo": Encoding("mp3", "libmp3lame", 44_100, 2, {"b": "128k"}),
    "AAC in MP4, 48 kHz stereo": Encoding("mp4", "aac", 48_000, 2, {"aac_coder": "fast"}),
    "Opus, 48 kHz mono": Encoding("ogg", "libopus", 48_000, 1, {"compression_level": "0"}),
}
CLIP_SECONDS = 20
CLIP_COLUMNS = "CPU s for an MP3 of 20 s: first, last, last without the index"


def write_noise(path: Path, encoding: Encoding, seconds: int) -> None:
    random = np.random.default_rng(0)
    with open_encoder(path, encoding) as encoder:
        for _ in range(seconds):
            shape = encoding.channels, encoding.rate
            encoder.write(0.1 * random.standard_normal(shape, np.float32))


def speed(stream: AudioStream) -> float:
    """Audio seconds per CPU second."""
    started = time.process_time()
    for _ in stream:
        pass
    return stream.duration / (time.process_time() - started)


def clip_seconds(path: Path, start: float, out: Path) -> float:
    """CPU seconds."""
    started = time.process_time()
    write_clip(path, [Span(start, start + CLIP_SECONDS)], out, "mp3")
    return time.process_time() - started


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--minutes", type=int, default=60)
    seconds = 60 * parser.parse_args().minutes
    print(f"{'':<28}{'audio s per CPU s':>18}{'with the copy':>15}  {CLIP_COLUMNS}")
    with tempfile.TemporaryDirectory() as folder:
        path, out = Path(folder) / "noise", Path(folder) / "out"
        for name, encoding in FORMATS.items():
            write_noise(path, encoding, seconds)
            alone, copying = speed(stream := AudioStream(path)), speed(AudioStream(path, out))
            stream.seek_index.save(index_path(path))
            costs = [clip_seconds(path, start, out) for start in (0, seconds - CLIP_SECONDS)]
            index_path(path).unlink()
            costs.append(clip_seconds(path, seconds - CLIP_SECONDS, out))
            clips = "".join(f"{cost:>8.2f}" for cost in costs)
            print(f"{name:<28}{alone:>18.0f}{copying:>15.0f}{clips}")


if __name__ == "__main__":
    main()
