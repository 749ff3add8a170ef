"""A source's pictures: upright, at an even rate, and fitted or cropped to a clip's shape."""

from bisect import bisect_right
from collections.abc import Iterable, Iterator
from contextlib import suppress
from fractions import Fraction
from itertools import chain, dropwhile, islice
from pathlib import Path

import av
import numpy as np
from av.container import InputContainer
from av.stream import Disposition

from detection.audio.media import open_container, open_media, read_only
from detection.audio.sidecars import Mark, SeekIndex
from detection.audio.timeline import Packets
from detection.core.errors import AudioError
from detection.video.canvas import Canvas
from detection.video.clip import FOOTAGE_DROP, Box

DEFAULT_RATE = Fraction(30)
_RATES = (Fraction(24_000, 1001), Fraction(24), Fraction(25), Fraction(30_000, 1001), DEFAULT_RATE)
_BLUR_SCALE = 20
# Seeking in a broadcast may land after the last key frame.
_STEPS_BACK = (0, 2, 10, 60)
_WORTH_SEEKING = 5.0
_UNSTATED_COLOURS = 2
# From the signal E to light, where BT.2408's white is 1, by FFmpeg's numbers for PQ and HLG.
_HDR_LIGHT = {
    16: "(max(E^0.0126833-0.8359375,0)/(18.8515625-18.6875*E^0.0126833))^6.277395*10000/203",
    18: "(if(lt(E,0.5),E^2/3,(exp((E-0.559911)/0.178833)+0.284669)/12)/0.265)^1.2",
}
_TO_BT709_PRIMARIES = "1.6605:-0.5876:-0.0728:0:-0.1246:1.1329:-0.0083:0:-0.0182:-0.1006:1.1187"
# Darkened too, so that the title can be read on it.
_BLURRED = ("gblur", "3:2"), ("lutyuv", "16+(val-16)*0.45:128+(val-128)*0.6:128+(val-128)*0.6")
# A backdrop that has changed by no more levels than this is kept, which saves encoding it.
UNSEEN_CHANGE = 3

_Filter = tuple[str, str]
_Timed = tuple[float, av.VideoFrame]


def footage_of(path: Path, threads: int = 1) -> "Footage | None":
    """None for a file that has only sound, or a cover in its tags."""
    with open_container(path) as file:
        return Footage(path, file, stream, threads) if (stream := _pictures(file)) else None


def _pictures(container: InputContainer) -> av.VideoStream | None:
    """A track of no size has been announced, but carries nothing here."""
    found = (x for x in container.streams.video if not x.disposition & Disposition.attached_pic)
    return max((x for x in found if x.codec_context), key=lambda x: x.width > 0, default=None)


def _sound_marks(path: Path) -> list[Mark]:
    if index := SeekIndex.beside(path):
        return [Mark(*mark) for mark in index.tracks[0].tolist()]
    with open_media(path) as media:
        packets = Packets(media)
        return [packets.mark(x, 0) for x in packets if x.pos and x.pts is not None]


class Footage:
    """Pictures on the sound's timeline. One picture alone is a cover, and is not `moving`."""

    def __init__(self, path: Path, file: InputContainer, stream: av.VideoStream, threads: int):
        self._path, self._threads, self._aspect = path, threads, Fraction(1)
        self._tick = float(stream.time_base or 1)
        self._origin = (file.start_time or 0) / av.time_base
        # Broadcasts can be joined end to end, so their timestamps may start again.
        self._marks = _sound_marks(path) if "mpeg" in file.format.name else []
        # The source's rate, or half of it, where that is one that phone apps take.
        self.rate = next((x for x in _RATES if stream.guessed_rate in (x, 2 * x)), DEFAULT_RATE)
        self.moving = len([*islice(_packets(file, stream), 2)]) > 1

    def frames_at(self, times: Iterable[float]) -> Iterator[av.VideoFrame]:
        """What a player shows at each time, in rising order."""
        last = -np.inf
        for seconds in times:
            if seconds > last + _WORTH_SEEKING:
                frames = self._decode_from(seconds)
                shown, coming = next(frames), next(frames, None)
            while coming and coming[0] <= seconds + 0.25 / self.rate:
                shown, coming = coming, next(frames, None)
            last = seconds
            yield shown[1]

    def whole(self, seconds: float, side: int) -> Canvas:
        """The picture at a time, fitted to a square."""
        (frame,) = self.frames_at([seconds])
        return Framer(self, fitted(self.size_of(frame), (side, side))[2:], 0).convert(frame)

    def size_of(self, frame: av.VideoFrame) -> tuple[int, int]:
        """As it is shown: upright, in square pixels."""
        width = round(frame.width * self._aspect)
        is_turned = any(name == "transpose" for name, _ in _turning(frame))
        return (frame.height, width) if is_turned else (width, frame.height)

    def _decode_from(self, seconds: float) -> Iterator[_Timed]:
        for back in (*_STEPS_BACK, seconds + 1):
            earlier = bisect_right(self._marks, seconds - back, key=lambda mark: mark.clock)
            frames = self._decode(seconds - back, self._marks[earlier - 1].pos if earlier else 0)
            first = next(frames, None)
            if first and (first[0] <= seconds or back > seconds):
                return chain([first], frames)
        raise AudioError("The pictures of this video cannot be decoded.")

    def _decode(self, seconds: float, byte: int) -> Iterator[_Timed]:
        """Each join is opened afresh, since the codec or the track may change there."""
        while True:
            opened_at, offset = byte, None
            with suppress(AudioError), open_container(self._path, skip_bytes=byte) as container:
                if not (stream := _pictures(container)):
                    return
                stream.thread_type, stream.thread_count = "AUTO", self._threads
                self._aspect = stream.sample_aspect_ratio or self._aspect
                if seconds > 0 and not self._marks:
                    with suppress(av.FFmpegError):
                        container.seek(int((self._origin + seconds) / self._tick), stream=stream)
                for packet in dropwhile(lambda x: not x.is_keyframe, _packets(container, stream)):
                    own = self._offset(packet, byte := packet.pos or byte)
                    if packet.is_keyframe and offset not in (None, own):
                        break
                    byte, offset = byte + bool(packet.pos), own if offset is None else offset
                    yield from _timed(stream, packet, offset)
                yield from _timed(stream, None, offset or 0)
            if not self._marks or not opened_at < byte < self._marks[-1].pos:
                return

    def _offset(self, packet: av.Packet, byte: int) -> float:
        """What turns its timestamp into seconds: the same as for the sound before or after it."""
        after = bisect_right(self._marks, byte, key=lambda mark: mark.pos)
        if not (near := self._marks[max(0, after - 1) : after + 1]):
            return -self._origin
        likely = (near[0].clock + near[-1].clock) / 2 - (packet.pts or 0) * self._tick
        offsets = (round(mark.clock - mark.pts * self._tick, 6) for mark in near)
        return min(offsets, key=lambda offset: abs(offset - likely))


def _timed(stream: av.VideoStream, packet: av.Packet | None, offset: float) -> Iterator[_Timed]:
    """Damaged pictures are passed over, so the one before stays."""
    with suppress(av.FFmpegError):
        for frame in stream.decode(packet):
            yield offset + (frame.best_effort_timestamp or 0) * float(stream.time_base or 0), frame


def _packets(file: InputContainer, stream: av.VideoStream) -> Iterator[av.Packet]:
    read_only(stream)
    with suppress(av.FFmpegError):
        yield from (packet for packet in file.demux(stream) if packet.size)


def fitted(source: tuple[int, int], size: tuple[int, int]) -> Box:
    """Where the whole picture lies in a clip."""
    scale = min(size[0] / source[0], size[1] / source[1])
    width, height = (max(2, round(side * scale / 2) * 2) for side in source)
    drop = FOOTAGE_DROP if size[1] > size[0] else 0.5
    return Box((size[0] - width) // 4 * 2, int((size[1] - height) * drop / 2) * 2, width, height)


class Framer:
    """Turns pictures of any format into canvases of one size, each valid until the next."""

    def __init__(self, footage: Footage, size: tuple[int, int], crop: float | None) -> None:
        self._footage, self._size, self._crop = footage, size, crop
        self._format: object = None
        self._held: np.ndarray
        self._canvas = Canvas(np.zeros((size[1] * 3 // 2, size[0]), np.uint8))

    def convert(self, frame: av.VideoFrame) -> Canvas:
        if (format := (frame.width, frame.height, frame.format.name)) != self._format:
            self._format = format
            self._prepare(frame)
        picture = self._scale(frame)
        if self._box[2:] != self._size:
            small = self._blur(picture)
            if np.abs(small.to_ndarray() - self._held).max() > UNSEEN_CHANGE:
                self._held = small.to_ndarray().astype(int)
                self._canvas.paste(self._enlarge(small), 0, 0)
        self._canvas.paste(picture, self._box.x, self._box.y)
        return self._canvas

    def _prepare(self, frame: av.VideoFrame) -> None:
        size, shown = self._size, self._footage.size_of(frame)
        self._box = fitted(shown, size) if self._crop is None else Box(0, 0, *size)
        # One field of an interlaced picture has no combing, and needs no neighbour.
        steps = [("field", "top")] * frame.interlaced_frame + _turning(frame)
        steps += [_cover(shown, size, self._crop or 0)] * (self._box[2:] == size)
        steps += _scaled(frame, self._box[2:])
        self._scale = _Graph((frame.width, frame.height), frame.format.name, *steps)
        small = size[0] // _BLUR_SCALE, size[1] // _BLUR_SCALE
        shrunk = _cover(shown, size, 0.5), ("scale", "{}:{}:flags=area".format(*small))
        self._blur = _Graph(self._box[2:], "yuv420p", *shrunk, *_BLURRED)
        self._enlarge = _Graph(small, "yuv420p", ("scale", "{}:{}:flags=bilinear".format(*size)))
        self._held = np.zeros(1, int)


class _Graph:
    def __init__(self, size: tuple[int, int], format: str, *filters: _Filter) -> None:
        self._graph = graph = av.filter.Graph()
        graph.threads = 1
        source = ("buffer", f"video_size={size[0]}x{size[1]}:pix_fmt={format}:time_base=1")
        steps = source, *filters, ("format", "yuv420p"), ("buffersink", "")
        graph.link_nodes(*(graph.add(name, options or None) for name, options in steps)).configure()

    def __call__(self, frame: av.VideoFrame) -> av.VideoFrame:
        self._graph.vpush(frame)
        return self._graph.vpull()


def _turning(frame: av.VideoFrame) -> list[_Filter]:
    """Phones store pictures as the sensor saw them, with a matrix that turns or mirrors them."""
    if (matrix := frame.side_data.get("DISPLAYMATRIX")) is None:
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
    options, bt709 = f"{size[0]}:{size[1]}:flags=bicubic", "out_color_matrix=bt709:out_range=tv"
    if light := _HDR_LIGHT.get(frame.color_trc):
        # Light over three quarters of white rolls off, so that highlights keep their detail.
        rolled = f"maxval*if(lt(st(0,{light}),0.75),ld(0),1-1/(16*ld(0)-8))"
        return [
            ("scale", options),
            ("format", "gbrp16le"),
            ("lutrgb", ":".join([rolled.replace("E", "(val/maxval)")] * 3)),
            ("colorchannelmixer", _TO_BT709_PRIMARIES),
            ("lutrgb", ":".join(["maxval*(val/maxval)^(1/2.4)"] * 3)),
            ("scale", bt709),
        ]
    if frame.colorspace == _UNSTATED_COLOURS and frame.height >= 720:
        options += ":in_color_matrix=bt709"
    return [("scale", f"{options}:{bt709}")]
