"""Captioned clips beside the `ffmpeg` commands that make like videos.

Run as `python -m benchmarks.video VIDEO`; sound alone gives only the card. It needs `ffmpeg` with
libass. Each contender is a fresh process, so ours includes starting Python. Only ours levels the
sound and marks the spoken word. PSNR and SSIM are against the contender's own lossless render.
"""

import argparse
import math
import os
import re
import subprocess
import sys
import tempfile
from contextlib import chdir
from io import BytesIO
from itertools import cycle
from pathlib import Path

from PIL import Image

from detection.core.events import Event, Parts, Span, Word
from detection.exports.episode import EpisodeContent
from detection.video import footage, render
from detection.video.clip import Look, VideoClip

TALK = "We went up on a Tuesday, and nobody had told the crew what the radio would do next."
WORD_SECONDS = 0.35
CARD = (
    "[1:v]format=yuv420p,loop=-1:1[back];"
    "[0:a]showwaves=s=800x144:mode=cline:rate=30:colors=#ffc83d[wave];"
    "[back][wave]overlay=140:984:shortest=1,subtitles=clip.srt,format=yuv420p[out]"
)
# Blurred at a twentieth of the size, as ours is.
FITTED = (
    "[0:v]scale=1080:-2,split[front][back];"
    "[back]crop=ih*9/16:ih,scale=54:96:flags=area,gblur=3:2,lutyuv=y=16+(val-16)*0.45:"
    "u=128+(val-128)*0.6:v=128+(val-128)*0.6,scale=1080:1920:flags=bilinear,setsar=1[blurred];"
    "[blurred][front]overlay=0:(H-h)*0.34,subtitles=clip.srt,format=yuv420p[out]"
)
ENCODINGS = {
    "ffmpeg, veryfast": {"preset": "veryfast", "crf": "19"},
    "ffmpeg, superfast": {"preset": "superfast", "crf": "22"},
    "ffmpeg, our settings": render.FOOTAGE_ENCODING,
}
LOSSLESS = {"preset": "ultrafast", "qp": "0"}
FFMPEG = ("ffmpeg", "-v", "error", "-y")


def sample_clip(audio: Path, seconds: int) -> VideoClip:
    starts = [n * WORD_SECONDS for n in range(int(seconds / WORD_SECONDS))]
    said = zip(starts, cycle(TALK.split()), strict=False)
    words = [Word(Span(start, start + WORD_SECONDS), f" {text}") for start, text in said]
    turns = [Event(Span(0, seconds), "speech", speaker="The guest")]
    excerpt = EpisodeContent("The night the station lost its voice", seconds, turns, words=words)
    Image.effect_mandelbrot((640, 640), (-2, -1.3, 0.6, 1.3), 30).save(artwork := BytesIO(), "JPEG")
    return VideoClip(
        audio, Parts([Span(0, seconds)]), excerpt, "A show", Look(artwork=artwork.getvalue())
    )


def write_inputs(clip: VideoClip) -> None:
    # Not at the top, since our own timed process imports this module too.
    from detection.exports.captions import write_srt
    from detection.video.render import Scene

    Scene(clip, None).still(0).image().save("background.jpg", quality=95)
    Path("clip.srt").write_text(write_srt(clip.excerpt))


def ffmpeg_command(inputs: list[str], filters: str, encoding: dict[str, str]) -> list[str]:
    options = {"c:v": "libx264", "c:a": "aac", "b:a": "96k"} | encoding | render.SOUND_ENCODING
    return [
        *(*FFMPEG, *inputs, "-filter_complex", filters),
        *("-map", "[out]", "-map", "0:a", "-movflags", "faststart"),
        *(part for key, value in options.items() for part in (f"-{key}", value)),
        "clip.mp4",
    ]


def quality(lossless: str) -> list[str]:
    inputs = "-i", "clip.mp4", "-i", lossless, "-an"
    command = "ffmpeg", *inputs, "-lavfi", "[0][1]psnr[a];[a][1]ssim", "-f", "null", "-"
    log = subprocess.run(command, capture_output=True, text=True, check=True).stderr
    return re.findall(r"(?:average|All):(\S+)", log)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("source", type=lambda name: Path(name).resolve())
    parser.add_argument("--seconds", type=int, default=60)
    parser.add_argument("--threads", type=int, default=1)
    parser.add_argument("--only-render", action="store_true", help=argparse.SUPPRESS)
    parser.add_argument("--lossless", action="store_true", help=argparse.SUPPRESS)
    options = parser.parse_args()
    source, seconds, threads = options.source, options.seconds, options.threads
    if options.lossless:
        render.FOOTAGE_ENCODING, render.MOST_BITS_A_SECOND = LOSSLESS, math.inf
        footage.UNSEEN_CHANGE = -1
    if options.only_render:
        render.write_video(sample_clip(source, seconds), Path("clip.mp4"), threads=threads)
        return
    # Only now, so that our timed process does not import it.
    from benchmarks import harness

    os.environ["PYTHONPATH"] = str(Path(__file__).parent.parent)
    ours = [sys.executable, "-m", "benchmarks.video", "--only-render"]
    ours += [f"--seconds={seconds}", f"--threads={threads}"]
    limit = {"threads": str(threads)}
    reading = [
        "-filter_complex_threads",
        str(threads),
        "-threads",
        str(threads),
        "-t",
        str(seconds),
    ]
    cards = {"aedweb, card": [*ours, "sound.mka"]}
    inputs = [*reading, "-i", "sound.mka", "-framerate", "30", "-i", "background.jpg"]
    cards["ffmpeg, our settings"] = ffmpeg_command(inputs, CARD, render.CARD_ENCODING | limit)
    reading += ["-i", str(source)]
    clips = {"aedweb, pictures": [*ours, str(source)]}
    clips |= {name: ffmpeg_command(reading, FITTED, x | limit) for name, x in ENCODINGS.items()}
    exact = {"aedweb": [*ours, str(source), "--lossless"]}
    exact["ffmpeg"] = ffmpeg_command(reading, FITTED, LOSSLESS | limit)
    rows = [["", "CPU s", "Times aedweb's", "Seconds", "Peak MB", "File MB", "PSNR", "SSIM"]]
    with tempfile.TemporaryDirectory() as folder, chdir(folder):
        subprocess.run([*FFMPEG, *reading, "-vn", "-c", "copy", "sound.mka"], check=True)
        write_inputs(sample_clip(Path("sound.mka"), seconds))
        has_pictures = (pictures := footage.footage_of(source)) and pictures.moving
        for name, command in exact.items() if has_pictures else ():
            subprocess.run(command, check=True)
            Path("clip.mp4").rename(f"{name}.mp4")
        for commands in (cards, clips) if has_pictures else (cards,):
            ours_cpu = 0.0
            for name, command in commands.items():
                cost, size = harness.timed(command), Path("clip.mp4").stat().st_size / 2**20
                ours_cpu = ours_cpu or cost.cpu_seconds
                figures = cost.cpu_seconds / ours_cpu, cost.seconds, cost.megabytes, size
                scores = quality(f"{name.split(',')[0]}.mp4") if commands is clips else ["", ""]
                rows.append([name, *(f"{x:.2f}" for x in (cost.cpu_seconds, *figures)), *scores])
    harness.print_table(rows)


if __name__ == "__main__":
    main()
