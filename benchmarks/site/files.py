"""The cases that need no site: scoring many events, and reading audio and annotations."""

import csv
import io
import json
import os
import random
import subprocess
import sys
import tempfile
import time
from collections.abc import Callable, Iterator
from functools import partial
from pathlib import Path

import numpy as np
import openpyxl

from benchmarks.harness import AEDWEB, HOUR, clocked
from benchmarks.site import Figure
from detection.annotations import parse_annotations
from detection.audio.decode import AudioStream
from detection.audio.sidecars import index_path
from detection.core.events import APPLAUSE, LAUGHTER, MUSIC, SPEECH, Event, Parts, Span
from detection.exports.episode import EpisodeContent
from detection.exports.formats import EXPORTS
from detection.exports.sound import (
    AudioEncoder,
    Encoding,
    open_output,
    read_as_wav,
    size_as_wav,
    write_clip,
    write_playback_copy,
)

EVENTS = 50_000
LABELS = ("speech", "music", "laughter", "applause")
Row = tuple[str, float, float, str, str]
Layout = Callable[[int, random.Random], Row]
FORMATS = {
    "WAV, 16 kHz mono": Encoding("wav", "pcm_s16le", 16_000, 1),
    "MP3, 44.1 kHz stereo": Encoding("mp3", "libmp3lame", 44_100, 2, {"b": "128k"}),
    "AAC in MP4, 48 kHz stereo": Encoding("mp4", "aac", 48_000, 2, {"aac_coder": "fast"}),
    "Opus, 48 kHz mono": Encoding("ogg", "libopus", 48_000, 1, {"compression_level": "0"}),
}
CLIP_SECONDS = 20
KINDS = ((SPEECH, 0.9, "S1", "female"), (MUSIC,), (LAUGHTER,), (APPLAUSE,))


def _scattered(seconds: float, longest: float) -> Layout:
    return lambda _, draw: ("", draw.uniform(0, seconds), draw.uniform(0.1, longest), "music", "")


# Each gives the recording, start, length, label and speaker of the event with an index.
LAYOUTS: dict[str, Layout] = {
    "one after another": lambda i, draw: ("", 2 * i + draw.random() / 3, 1.2, LABELS[i % 4], ""),
    "speaker turns": lambda i, draw: ("", 2 * i + draw.random(), 1.5, "speech", f"S{i % 20}"),
    "500 labels": lambda i, draw: ("", i / 10 + draw.random() / 3, 5, f"sound{i % 500}", ""),
    "ten a recording": lambda i, draw: (f"{i // 10}.wav", 9 * draw.random(), 1, LABELS[i % 4], ""),
    "nested": lambda i, draw: ("", i / 100 + draw.random() / 9, 2000 - i / 50, "music", ""),
    "short, in an hour": _scattered(3600, 5),
    "long, in an hour": _scattered(3600, 3600),
    "short, in ten minutes": _scattered(600, 5),
}


def write_events(path: Path, layout: Layout, count: int, seed: int) -> None:
    draw = random.Random(seed)
    lines = ["filename\tonset\toffset\tevent_label\tspeaker"]
    for index in range(count):
        recording, start, length, label, speaker = layout(index, draw)
        lines.append(
            f"{recording or 'one.wav'}\t{start:.3f}\t{start + length:.3f}\t{label}\t{speaker}"
        )
    path.write_text("\n".join(lines))


def _children_cpu() -> float:
    return os.times().children_user + os.times().children_system


def scoring(scale: float) -> Iterator[Figure]:
    """`aedweb evaluate`, start-up and reading included."""
    count = max(1, round(EVENTS * scale))
    with tempfile.TemporaryDirectory() as folder:
        paths = [Path(folder, name) for name in ("truth.tsv", "found.tsv")]
        command = [*AEDWEB, "evaluate", *map(str, paths), "--json", "--unit", "s"]
        for name, layout in LAYOUTS.items():
            for seed, path in enumerate(paths):
                write_events(path, layout, count, seed)
            output, seconds = clocked(partial(subprocess.check_output, command), _children_cpu)
            scored = json.loads(output)["collar"]["overall"]
            if (scored["truth"], scored["found"]) != (count, count):
                sys.exit(f"Not all events were scored: {scored}")
            yield Figure(f"{count:,} events a side, {name}", seconds, "CPU s")


def write_noise(path: Path, encoding: Encoding, seconds: int) -> None:
    random = np.random.default_rng(0)
    shape = encoding.channels, encoding.rate
    noise = (0.1 * random.standard_normal(shape, np.float32) for _ in range(seconds))
    with open_output(path, encoding) as file:
        AudioEncoder(file, encoding).finish(noise)


def speed(stream: AudioStream) -> float:
    """Audio seconds per CPU second."""
    started = time.process_time()
    for _ in stream:
        pass
    return stream.duration / (time.process_time() - started)


def decoding(scale: float) -> Iterator[Figure]:
    """Decoding, the playback copy and a clip, on an hour of noise in common formats."""
    seconds = max(2 * CLIP_SECONDS, round(HOUR * scale))
    size = size_as_wav(seconds)
    with tempfile.TemporaryDirectory() as folder:
        path, out = Path(folder) / "noise", Path(folder) / "out"

        def clip(name: str, start: float) -> Figure:
            span = Span(start, start + CLIP_SECONDS)
            return Figure(
                name, clocked(lambda: write_clip(path, [Parts([span])], out, "mp3"))[1], "CPU s"
            )

        for name, encoding in FORMATS.items():
            write_noise(path, encoding, seconds)
            stream, unit = AudioStream(path), "audio s per CPU s"
            yield Figure(name, speed(stream), unit)
            stream.seek_index.save(index_path(path))
            _, cpu = clocked(partial(list, write_playback_copy(path, out)))
            yield Figure(f"{name}: the playback copy", seconds / cpu, unit)
            _, cpu = clocked(partial(read_as_wav, path, size, size - 2**20, size))
            yield Figure(f"{name}: the last megabyte as WAV", cpu, "CPU s")
            yield clip(f"{name}: the first {CLIP_SECONDS} s as MP3", 0)
            yield clip(f"{name}: the last", seconds - CLIP_SECONDS)
            index_path(path).unlink()
            yield clip(f"{name}: the last, without the index", seconds - CLIP_SECONDS)


def as_workbook(table: str) -> bytes:
    book = openpyxl.Workbook(write_only=True)
    sheet = book.create_sheet()
    header, *rows = csv.reader(io.StringIO(table))
    sheet.append(header)
    for start, end, *rest in rows:
        sheet.append([float(start), float(end), *rest])
    book.save(file := io.BytesIO())
    return file.getvalue()


def reading(scale: float) -> Iterator[Figure]:
    """Many events in each annotation format that aedweb can also write."""
    count = max(1, round(EVENTS * scale))
    events = [Event(Span(i * 1.5, i * 1.5 + 1.25), *KINDS[i % len(KINDS)]) for i in range(count)]
    episode = EpisodeContent("benchmark", count * 1.5, events)
    keys = ("csv", "audacity", "rttm", "json", "textgrid")
    files = {key: EXPORTS[key].write(episode).encode() for key in keys}
    files["xlsx"] = as_workbook(files["csv"].decode())
    for name, data in files.items():
        parsed, seconds = clocked(partial(parse_annotations, data))
        if len(parsed.rows) != count:
            sys.exit(f"{len(parsed.rows)} of {count} events were read from {name}.")
        yield Figure(f"{count:,} events as {name}", seconds, "CPU s", f"{len(data) / 2**20:.1f} MB")
