"""Media files with beeps at known times, so that a test can tell where sound ended up."""

from contextlib import suppress

import av
import numpy as np

from detection.audio.chunks import frame_of
from detection.audio.decode import SpanReader
from detection.core.events import Span
from detection.core.evidence import runs

BEEP = 0.2


def beeps(times, seconds, rate=44_100, channels=1):
    """A 1 kHz beep at each time over faint noise, shaped (channels, frames)."""
    clock = np.arange(round(seconds * rate)) / rate
    sound = np.random.default_rng(0).normal(0, 0.003, len(clock))
    for time in times:
        during = (clock >= time) & (clock < time + BEEP)
        sound[during] += 0.5 * np.sin(2 * np.pi * 1000 * clock[during])
    return np.tile(sound.astype(np.float32), (channels, 1))


def beep_times(samples, rate=16_000):
    hop = rate // 500
    loud = np.abs(samples[: len(samples) // hop * hop]).reshape(-1, hop).max(axis=1) > 0.1
    seconds = runs(loud) * hop / rate
    return [float(start) for start, end in seconds if end - start > 0.75 * BEEP]


def write_media(
    path, sound, rate=44_100, codec="pcm_s16le", *, video=0, retime=None, options=None, **muxer
):
    """`video` is seconds of pictures; `retime` maps a packet's time to a new one, or drops it."""
    with av.open(str(path), "w", container_options=muxer) as container:
        packets = []
        if video:
            pictures = container.add_stream(_video_codec(path), rate=5, width=32, height=32)
        if sound is not None:
            frame = frame_of(sound, rate)
            frame.pts = 0
            track = container.add_stream(codec, rate, options or {}, layout=frame.layout.name)
            for packet in [*track.encode(frame), *track.encode(None)]:
                time = float(packet.pts * packet.time_base)
                if (moved := retime(time) if retime else time) is not None:
                    packet.pts = packet.dts = round(moved / packet.time_base)
                    packets.append(packet)
        if video:
            packets += _pictures(pictures, video)
        container.mux(sorted(packets, key=lambda packet: packet.dts * packet.time_base))
    return path


def write_with_cover(path, sound, codec):
    with av.open(str(path), "w") as container:
        track = container.add_stream(codec, 44_100, layout="mono")
        cover = container.add_stream("png", width=32, height=32, pix_fmt="rgb24")
        cover.disposition = av.stream.Disposition.attached_pic.value
        container.mux([*cover.encode(av.VideoFrame(32, 32, "rgb24")), *cover.encode(None)])
        container.mux([*track.encode(frame_of(sound, 44_100)), *track.encode(None)])
    return path


def _video_codec(path):
    return {".webm": "libvpx", ".ts": "mpeg2video"}.get(path.suffix, "mpeg4")


def _pictures(stream, seconds):
    packets = []
    for index in range(5 * seconds):
        frame = av.VideoFrame.from_ndarray(np.zeros((32, 32, 3), np.uint8))
        frame.pts = index
        packets += stream.encode(frame)
    return [*packets, *stream.encode(None)]


def write_tracks(path, *tracks, rate=48_000):
    """Each track is its sound, its codec, and optionally a language or a disposition."""
    with av.open(str(path), "w") as container:
        packets = []
        if path.suffix == ".mxf":
            pictures = container.add_stream("mpeg2video", rate=25, width=32, height=32)
        streams = []
        for sound, codec, *notes in tracks:
            streams.append(container.add_stream(codec, rate, layout=f"{len(sound)}c"))
            for note in notes:
                if isinstance(note, str):
                    streams[-1].metadata["language"] = note
                else:
                    streams[-1].disposition = note.value
        for stream, (sound, *_) in zip(streams, tracks, strict=True):
            for first in range(0, sound.shape[1], 1920):
                frame = frame_of(sound[:, first : first + 1920], rate)
                frame.pts = first
                packets += stream.encode(frame)
            packets += stream.encode(None)
        if path.suffix == ".mxf":
            packets += _pictures(pictures, 5 * sound.shape[1] // rate)
        container.mux(sorted(packets, key=lambda packet: packet.dts * packet.time_base))
    return path


def contents(path, span=None):
    """A file's samples, shaped (channels, frames), and its rate."""
    with SpanReader(path) as reader:
        chunks = list(reader.read(span or Span(0, 999)))
    return np.hstack([chunk.samples for chunk in chunks]), chunks[0].rate


def meter(path, span=None):
    """LUFS and the true peak in decibels, by FFmpeg's own meter."""
    samples, rate = contents(path, span)
    frame = frame_of(samples, rate)
    frame.pts = 0
    graph = av.filter.Graph()
    source = graph.add_abuffer(sample_rate=rate, format="flt", layout=frame.layout.name)
    ebur128 = graph.add("ebur128", "metadata=1:peak=true")
    graph.link_nodes(source, ebur128, graph.add("abuffersink")).configure()
    graph.push(frame)
    with suppress(BlockingIOError):
        while True:
            notes = graph.pull().metadata
    return float(notes["lavfi.r128.I"]), 20 * np.log10(float(notes["lavfi.r128.true_peak"]))
