"""A source's pictures: upright, at an even rate, and fitted or cropped to a clip's shape."""

from collections.abc import Iterable, Iterator
from contextlib import contextmanager, suppress
from fractions import Fraction
from itertools import chain
from pathlib import Path

import av
import numpy as np
from av.container import InputContainer
from av.filter.context import FilterContext
from av.stream import Disposition

from detection.audio.media import open_container, read_only
from detection.core.errors import AudioError
from detection.video.canvas import Canvas
from detection.video.clip import FOOTAGE_DROP, Box

DEFAULT_RATE = Fraction(30)
_RATES = (Fraction(24_000, 1001), Fraction(24), Fraction(25), Fraction(30_000, 1001), DEFAULT_RATE)
_BLUR_SCALE = 20
# Seeking in a broadcast may land after the last key frame.
_STEPS_BACK = (0, 2, 10, 60)
# FFmpeg's numbers for the two kinds of HDR.
_PQ, _HLG = 16, 18
_UNSTATED_COLOURS = 2

_Filter = tuple[str, str]


@contextmanager
def open_footage(path: Path, threads: int = 1) -> Iterator["Footage | None"]:
    """None for a file that has only sound, or a cover."""
    with open_container(path) as container:
        streams = [
            stream
            for stream in container.streams.video
            if stream.codec_context and not stream.disposition & Disposition.attached_pic
        ]
        yield Footage(container, streams[0], threads) if streams else None


class Footage:
    def __init__(self, container: InputContainer, stream: av.VideoStream, threads: int) -> None:
        self._container, self._stream = container, stream
        self._origin = (container.start_time or 0) / av.time_base
        read_only(stream)
        stream.thread_type, stream.thread_count = "AUTO", threads

    @property
    def rate(self) -> Fraction:
        """The source's, or half of it, where that is one that phone apps take."""
        own = self._stream.guessed_rate or 0
        return next((x for x in _RATES if own in (x, 2 * x)), DEFAULT_RATE)

    def key_frame(self, seconds: float) -> av.VideoFrame:
        """A picture at or shortly before a time, for the cost of one."""
        return next(self._decode_from(seconds))

    def frames_at(self, start: float, times: Iterable[float]) -> Iterator[av.VideoFrame]:
        """What a player shows at each time after `start`, in rising order."""
        frames = self._decode_from(start)
        shown, coming = next(frames), next(frames, None)
        slack = 0.25 / self.rate
        for seconds in times:
            while coming and self._time(coming) <= start + seconds + slack:
                shown, coming = coming, next(frames, None)
            yield shown

    def size_of(self, frame: av.VideoFrame) -> tuple[int, int]:
        """As it is shown: upright, in square pixels."""
        width = round(frame.width * (self._stream.sample_aspect_ratio or 1))
        is_turned = any(name == "transpose" for name, _ in _turning(frame))
        return (frame.height, width) if is_turned else (width, frame.height)

    def _time(self, frame: av.VideoFrame) -> float:
        stamp = frame.best_effort_timestamp or 0
        return float(stamp * (self._stream.time_base or 0)) - self._origin

    def _decode_from(self, seconds: float) -> Iterator[av.VideoFrame]:
        for back in (*_STEPS_BACK, seconds + 1):
            with suppress(av.FFmpegError):
                target = (self._origin + seconds - back) / (self._stream.time_base or 1)
                self._container.seek(max(0, int(target)), stream=self._stream)
            frames = self._decode()
            first = next(frames, None)
            if first and (self._time(first) <= seconds or back > seconds):
                return chain([first], frames)
        raise AudioError("The pictures of this video cannot be decoded.")

    def _decode(self) -> Iterator[av.VideoFrame]:
        """Damaged pictures are passed over, so the one before stays."""
        has_key = False
        with suppress(av.FFmpegError):
            for packet in self._container.demux(self._stream):
                if has_key := has_key or packet.is_keyframe:
                    with suppress(av.FFmpegError):
                        yield from self._stream.decode(packet)


def fitted(source: tuple[int, int], size: tuple[int, int]) -> Box:
    """Where the whole picture lies in a clip."""
    scale = min(size[0] / source[0], size[1] / source[1])
    width, height = (max(2, round(side * scale / 2) * 2) for side in source)
    drop = FOOTAGE_DROP if size[1] > size[0] else 0.5
    return Box((size[0] - width) // 4 * 2, int((size[1] - height) * drop / 2) * 2, width, height)


class Framer:
    """Turns pictures of any format into canvases of one size."""

    def __init__(self, footage: Footage, size: tuple[int, int], crop: float | None) -> None:
        self._footage, self._size, self._crop = footage, size, crop
        self._graph = av.filter.Graph()
        self._format: object = None
        self._count = 0

    def convert(self, frame: av.VideoFrame) -> Canvas:
        if (format := (frame.width, frame.height, frame.format.name)) != self._format:
            self._format, self._graph = format, self._build(frame)
        # The filters pair pictures by their timestamps, which must rise.
        frame.pts, frame.time_base = self._count, Fraction(1)
        self._count += 1
        self._graph.vpush(frame)
        return Canvas(np.array(self._graph.vpull().to_ndarray()))

    def _build(self, frame: av.VideoFrame) -> av.filter.Graph:
        graph = av.filter.Graph()
        graph.threads = 1
        source = graph.add_buffer(
            width=frame.width, height=frame.height, format=frame.format, time_base=Fraction(1)
        )
        # One field of an interlaced picture has no combing, and needs no neighbour.
        fields = [("field", "top")] if frame.interlaced_frame else []
        upright = _then(source, *fields, *_turning(frame))
        shown = self._footage.size_of(frame)
        box = fitted(shown, self._size)
        if self._crop is not None or box[2:] == self._size:
            crop = _cover(shown, self._size, self._crop or 0)
            last = _then(upright, crop, *_scaled(frame, self._size))
        else:
            split = _then(upright, *_scaled(frame, box[2:]), ("split", "2"))
            last = _then(split, *_blurred(shown, self._size), ("overlay", f"{box.x}:{box.y}"))
            split.link_to(last, 1, 1)
        _then(last, ("format", "yuv420p"), ("buffersink", ""))
        graph.configure()
        return graph


def _then(node: FilterContext, *filters: _Filter) -> FilterContext:
    """Chain filters to a node, and return the last."""
    for name, arguments in filters:
        following = node.graph.add(name, arguments or None)
        node.link_to(following)
        node = following
    return node


def _turning(frame: av.VideoFrame) -> list[_Filter]:
    """Phones store pictures as the sensor saw them, with a matrix that turns or mirrors them."""
    matrix = frame.side_data.get("DISPLAYMATRIX")
    if matrix is None:
        return []
    a, b, _, c, d = np.frombuffer(bytes(matrix), np.int32)[:5].tolist()
    turned = abs(b) > abs(a)
    steps = {
        ("transpose", "cclock_flip"): turned,
        ("hflip", ""): (c if turned else a) < 0,
        ("vflip", ""): (b if turned else d) < 0,
    }
    return [step for step, needed in steps.items() if needed]


def _cover(source: tuple[int, int], size: tuple[int, int], place: float) -> _Filter:
    """The largest part of the picture that has the clip's proportions."""
    ratio = size[0] / size[1] * source[1] / source[0]
    across, down = min(1, ratio), min(1, 1 / ratio)
    return "crop", f"iw*{across}:ih*{down}:(iw-ow)*{place}:(ih-oh)*{place}"


def _scaled(frame: av.VideoFrame, size: tuple[int, ...]) -> list[_Filter]:
    options = f"{size[0]}:{size[1]}:flags=bicubic"
    if frame.color_trc == _HLG:
        # Phones' HDR is made to pass for ordinary video, once its wider colours are converted.
        return [("scale", options), ("colorspace", "iall=bt2020:all=bt709:range=tv:format=yuv420p")]
    options += ":out_color_matrix=bt709:out_range=tv"
    if frame.colorspace == _UNSTATED_COLOURS and frame.height >= 720:
        options += ":in_color_matrix=bt709"
    if frame.color_trc == _PQ:
        options += ":out_primaries=bt709:out_transfer=bt709:intent=perceptual"
    return [("scale", options), ("format", "yuv420p")]


def _blurred(source: tuple[int, int], size: tuple[int, int]) -> list[_Filter]:
    """Darkened too, so that the title can be read on it."""
    return [
        _cover(source, size, 0.5),
        ("scale", f"{size[0] // _BLUR_SCALE}:{size[1] // _BLUR_SCALE}:flags=area"),
        ("gblur", "sigma=3:steps=2"),
        ("lutyuv", "y=16+(val-16)*0.45:u=128+(val-128)*0.6:v=128+(val-128)*0.6"),
        ("scale", f"{size[0]}:{size[1]}:flags=bilinear"),
    ]
