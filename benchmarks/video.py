"""A captioned clip beside the `ffmpeg` command that makes a like video, with the same encoders.

Run as `python -m benchmarks.video AUDIO`. It needs `ffmpeg` with libass. Each contender is a fresh
process, so ours includes starting Python. Only ours levels the sound and marks the spoken word.
"""

import argparse
import os
import sys
import tempfile
from contextlib import chdir
from io import BytesIO
from itertools import cycle
from pathlib import Path

from PIL import Image

from detection.core.events import Event, Span, Word
from detection.core.parts import Parts
from detection.exports.episode import EpisodeContent
from detection.video import render
from detection.video.clip import Look, VideoClip

TALK = "We went up on a Tuesday, and nobody had told the crew what the radio would do next."
WORD_SECONDS = 0.35
OVERLAYS = (
    "[0:a]showwaves=s=800x144:mode=cline:rate=30:colors=#ffc83d[wave];"
    "[back][wave]overlay=140:984:shortest=1,subtitles=clip.srt,format=yuv420p[out]"
)
# How the artwork becomes the background: the options of its input, and its filters.
BACKGROUNDS = {
    "ffmpeg, plain": (["-loop", "1", "-framerate", "30"], "[1:v]null[back];"),
    "ffmpeg, picture decoded once": (["-framerate", "30"], "[1:v]format=yuv420p,loop=-1:1[back];"),
}


def sample_clip(audio: Path, seconds: int) -> VideoClip:
    starts = [n * WORD_SECONDS for n in range(int(seconds / WORD_SECONDS))]
    said = zip(starts, cycle(TALK.split()), strict=False)
    words = [Word(Span(start, start + WORD_SECONDS), f" {text}") for start, text in said]
    turns = [Event(Span(0, seconds), "speech", speaker="The guest")]
    excerpt = EpisodeContent("The night the station lost its voice", seconds, turns, words=words)
    Image.effect_mandelbrot((640, 640), (-2, -1.3, 0.6, 1.3), 30).save(artwork := BytesIO(), "JPEG")
    return VideoClip(
        audio, Parts.of(Span(0, seconds)), excerpt, "A show", Look(artwork=artwork.getvalue())
    )


def write_inputs(clip: VideoClip) -> None:
    # Not at the top, since our own timed process imports this module too.
    from detection.exports.captions import write_srt
    from detection.video.scene import Scene

    Scene(clip, None).still(0).image(1080).save("background.jpg", quality=95)
    Path("clip.srt").write_text(write_srt(clip.excerpt))


def ffmpeg_command(audio: Path, seconds: int, name: str, threads: int) -> list[str]:
    looping, background = BACKGROUNDS[name]
    encoders = {"c:v": "libx264", "c:a": "aac", "b:a": "96k", "threads": str(threads)}
    options = encoders | render.CARD_ENCODING | render.SOUND_ENCODING
    return [
        *("ffmpeg", "-v", "error", "-y", "-t", str(seconds), "-i", str(audio)),
        *(*looping, "-i", "background.jpg", "-filter_complex", background + OVERLAYS),
        *("-map", "[out]", "-map", "0:a", "-movflags", "faststart"),
        *(part for key, value in options.items() for part in (f"-{key}", value)),
        "clip.mp4",
    ]


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("audio", type=lambda name: Path(name).resolve())
    parser.add_argument("--seconds", type=int, default=60)
    parser.add_argument("--threads", type=int, default=1)
    parser.add_argument("--only-render", action="store_true", help=argparse.SUPPRESS)
    options = parser.parse_args()
    audio, seconds, threads = options.audio, options.seconds, options.threads
    clip = sample_clip(audio, seconds)
    if options.only_render:
        render.write_video(clip, Path("clip.mp4"), threads=threads)
        return
    os.environ["PYTHONPATH"] = str(Path(__file__).parent.parent)
    ours = [sys.executable, "-m", "benchmarks.video", str(audio), "--only-render"]
    commands = {"aedweb": [*ours, f"--seconds={seconds}", f"--threads={threads}"]}
    commands |= {name: ffmpeg_command(audio, seconds, name, threads) for name in BACKGROUNDS}
    # Only now, so that our timed process does not import it.
    from benchmarks import harness

    rows = [["", "CPU s", "Times aedweb's", "Seconds", "Peak MB", "File MB"]]
    with tempfile.TemporaryDirectory() as folder, chdir(folder):
        write_inputs(clip)
        ours_cpu = 0.0
        for name, command in commands.items():
            cost, size = harness.timed(command), Path("clip.mp4").stat().st_size / 2**20
            ours_cpu = ours_cpu or cost.cpu_seconds
            figures = cost.cpu_seconds, cost.cpu_seconds / ours_cpu, cost.seconds, cost.megabytes
            rows.append([name, *(f"{figure:.1f}" for figure in (*figures, size))])
    harness.print_table(rows)


if __name__ == "__main__":
    main()
