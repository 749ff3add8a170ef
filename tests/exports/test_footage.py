import io
from fractions import Fraction

import av
import numpy as np
import pytest
from PIL import Image

from detection.audio.chunks import frame_of
from detection.audio.decode import AudioStream
from detection.audio.sidecars import index_path
from detection.core.events import Parts, Span
from detection.exports.episode import EpisodeContent
from detection.video import clip as design
from detection.video import preview, render
from detection.video.clip import Look, VideoClip
from detection.video.footage import footage_of
from detection.video.render import write_video
from recipes.files import read_audio
from tests.audio.media_files import beep_times, beeps, write_media

SILENT = EpisodeContent("", 1)


def write_greys(path, greys, sound, codec="libx264", sound_codec="aac", **muxer):
    """25 plain pictures a second."""
    with av.open(str(path), "w", container_options=muxer) as container:
        pictures = container.add_stream(codec, 25, {"g": "12"}, width=32, height=32)
        track = container.add_stream(sound_codec, 48_000, layout=f"{len(sound)}c")
        samples = frame_of(sound, 48_000)
        samples.pts = 0
        packets = [*track.encode(samples), *track.encode(None)]
        for number, grey in enumerate(greys):
            frame = av.VideoFrame.from_ndarray(np.full((32, 32, 3), grey, np.uint8))
            frame.pts = number
            packets += pictures.encode(frame)
        packets += pictures.encode(None)
        container.mux(sorted(packets, key=lambda packet: packet.dts * packet.time_base))
    return path


def grey_of(frame):
    return frame.to_ndarray(format="rgb24").mean()


def boxes(data):
    """The names and contents of an MP4's boxes, down to the sample tables."""
    while data:
        size, name = int.from_bytes(data[:4]), data[4:8].decode()
        yield name, data[8:size]
        if name in ("moov", "trak", "mdia", "minf", "stbl"):
            yield from boxes(data[8:size])
        data = data[size:]


@pytest.fixture
def tiny(monkeypatch):
    monkeypatch.setitem(design.SHAPES, "square", (64, 64))
    return Look("square")


def test_sound_and_picture_are_in_step_after_fifty_cuts(tmp_path, tiny):
    greys = [255 * (250 <= n < 255) for n in range(275)]
    source = write_greys(tmp_path / "a.mp4", greys, beeps([10], 11, 48_000))
    parts = Parts([*(Span(n * 0.08, n * 0.08 + 0.067) for n in range(50)), Span(9.75, 10.5)])
    write_video(VideoClip(source, parts, SILENT, look=tiny), out := tmp_path / "clip.mp4")
    with av.open(str(out)) as clip:
        assert [stream.start_time for stream in clip.streams] == [0, 0]
        white = [frame.time for frame in clip.decode(video=0) if grey_of(frame) > 200]
    assert white == pytest.approx([3.6, 3.64, 3.68, 3.72, 3.76])
    assert beep_times(read_audio(out)) == pytest.approx([3.6], abs=0.004)


def test_a_clip_meets_instagram_s_rules(tmp_path, tiny):
    noise = np.random.default_rng(0).normal(0, 0.1, (2, 96_000)).astype(np.float32)
    source = write_greys(tmp_path / "a.mkv", range(50), noise, sound_codec="pcm_s16le")
    write_video(
        VideoClip(source, Parts([Span(0, 2)]), SILENT, look=tiny), out := tmp_path / "b.mp4"
    )
    found = list(boxes(out.read_bytes()))
    names = [name for name, _ in found]
    assert names.index("moov") < names.index("mdat")
    assert not {"edts", "ctts"} & set(names)
    sound_sizes = np.frombuffer(dict(found)["stsz"][12:], ">u4")
    assert 100_000 < 8 * sound_sizes.mean() * 48_000 / 1024 <= 128_000


def test_grain_does_not_take_the_bit_rate_past_the_limit(tmp_path, tiny, monkeypatch):
    source = write_greys(tmp_path / "a.mp4", range(5), beeps([], 1, 48_000))
    clip, out = VideoClip(source, Parts([Span(0, 0.2)]), SILENT, look=tiny), tmp_path / "b.mp4"
    monkeypatch.setattr(render, "MOST_BITS_A_SECOND", 1)
    write_video(clip, out)
    assert b"vbv_maxrate=12000" in out.read_bytes()


def test_the_preview_follows_the_parts(tmp_path):
    source = write_greys(tmp_path / "a.mp4", range(0, 250, 5), beeps([], 2, 48_000))
    parts = Parts([Span(0, 0.2), Span(1.2, 2)])
    still = preview.still(VideoClip(source, parts, SILENT, look=Look("square")), 0.2)
    assert Image.open(io.BytesIO(still)).getpixel((9, 9))[0] == pytest.approx(150, abs=3)
    source = write_media(tmp_path / "a.wav", beeps([], 1))
    parts = Parts([*(Span(n / 10, n / 10 + 0.064) for n in range(50)), Span(6, 7)])
    board = preview.storyboard(VideoClip(source, parts, SILENT), np.arange(700) >= 650)
    assert board["parts"][-1] == pytest.approx({"start": 6, "end": 7, "at": 3.2})
    assert board["wave"]["levels"].index(1) / 30 == pytest.approx(3.7, abs=0.04)


@pytest.mark.parametrize(
    ("name", "codec", "sound_codec"), [("a.m4a", "libx264", "aac"), ("a.ogg", "libvpx", "libopus")]
)
def test_a_single_picture_is_the_card_s_cover(tmp_path, name, codec, sound_codec):
    source = write_greys(tmp_path / name, [200], beeps([], 1, 48_000), codec, sound_codec)
    clip = VideoClip(source, Parts([Span(0.5, 1)]), SILENT, look=Look("square"))
    assert preview.storyboard(clip, np.ones(50))["wave"]
    x, y, *_ = design.WITH_ARTWORK["square"].artwork
    card = Image.open(io.BytesIO(preview.still(clip, 0)))
    assert card.getpixel((x // 2 + 50, y // 2 + 50)) == pytest.approx((200,) * 3, abs=5)


@pytest.mark.parametrize(
    "second", [{}, {"codec": "mpeg2video"}, {"mpegts_start_pid": "300"}], ids=str
)
def test_joined_broadcasts_keep_their_pictures(tmp_path, second):
    sound, greys = beeps([2], 4, 48_000), np.arange(100) // 50 * 60
    first = write_greys(tmp_path / "a.ts", greys + 30, sound).read_bytes()
    rest = write_greys(tmp_path / "b.ts", greys + 150, sound, **second).read_bytes()
    (source := tmp_path / "joined.ts").write_bytes(first + rest)
    stream = AudioStream(source)
    times = [x + step for x in beep_times(np.hstack(list(stream))) for step in (-0.03, 0.03)]
    for _ in "without an index", "with one":
        footage = footage_of(source)
        played, sought = footage.frames_at(times), (next(footage.frames_at([x])) for x in times)
        assert list(map(grey_of, [*played, *sought])) == pytest.approx(
            [30, 90, 150, 210] * 2, abs=9
        )
        stream.seek_index.save(index_path(source))


# BT.2408's signals for 18% grey and for white, then the brightest.
@pytest.mark.parametrize(("transfer", "signals"), [(18, (0.38, 0.75, 1)), (16, (0.38, 0.58, 0.8))])
def test_hdr_white_is_white(tmp_path, transfer, signals):
    planes = np.full((3, 48, 48), 512, np.uint16)
    planes[0] = np.repeat(64 + 876 * np.array(signals), 16)
    with av.open(str(source := tmp_path / "a.mkv"), "w") as container:
        stream = container.add_stream("ffv1", Fraction(25), width=48, height=48)
        stream.pix_fmt, stream.color_trc = "yuv444p10le", transfer
        frame = av.VideoFrame(48, 48, "yuv444p10le")
        for plane, values in zip(frame.planes, planes, strict=True):
            plane.update(values.tobytes())
        container.mux([*stream.encode(frame), *stream.encode(None)])
    image = footage_of(source).whole(0, 48).image()
    grey, white, glint = (image.getpixel((x, 9))[1] for x in (8, 24, 40))
    assert 105 < grey < 130
    assert 235 < white < glint
