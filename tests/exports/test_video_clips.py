import io
from fractions import Fraction

import av
import numpy as np
import pytest
from PIL import Image

from detection.audio.chunks import frame_of
from detection.core.errors import AudioError, DetectionError
from detection.core.events import Event, Parts, Span, Word
from detection.exports.episode import EpisodeContent
from detection.video import preview
from detection.video.card import decode_artwork
from detection.video.clip import Look, VideoClip
from detection.video.render import write_video
from recipes.files import read_audio
from tests.audio.media_files import beep_times, beeps, meter, write_media

WORDS = [Word(Span(0.1, 0.3), " Left"), Word(Span(0.3, 0.5), " right")]
SAID = EpisodeContent("Title", 1, [Event(Span(0, 1), "speech", speaker="Ann")], words=WORDS)
SILENT = EpisodeContent("", 1)


def image_bytes(size=(50, 50), colour="red", mode="RGB", format="PNG"):
    output = io.BytesIO()
    Image.new(mode, size, colour).save(output, format)
    return output.getvalue()


def rendered(source, span, excerpt=SILENT, **look):
    """Each frame's time and pixels, at a quarter of the size."""
    out = source.with_name("clip.mp4")
    write_video(VideoClip(source, Parts([span]), excerpt, "Show", Look(**look)), out)
    with av.open(str(out)) as clip:
        return [
            (x.time, x.reformat(x.width // 4, x.height // 4, "rgb24").to_ndarray().astype(int))
            for x in clip.decode(video=0)
        ]


def is_near(pixels, colour):
    return np.abs(pixels - colour).max(axis=-1) < 40


def write_footage(path, times, paint, *, turn=0, mirror=False, aspect=1):
    """Pictures of 160 by 90 at the given times, and a beep at 4 s."""
    with av.open(str(path), "w") as container:
        pictures = container.add_stream("libx264", 25, {"g": "12"}, width=160, height=90)
        pictures.codec_context.time_base = Fraction(1, 1000)
        pictures.codec_context.sample_aspect_ratio = Fraction(aspect)
        if turn or mirror:
            pictures.set_display_rotation(turn, hflip=mirror)
        sound = container.add_stream("aac", 48_000, layout="mono")
        samples = frame_of(beeps([4], 6, 48_000), 48_000)
        samples.pts = 0
        packets = [*sound.encode(samples), *sound.encode(None)]
        for time in times:
            frame = av.VideoFrame.from_ndarray(paint(time).astype(np.uint8))
            frame.pts = round(1000 * time)
            packets += pictures.encode(frame)
        packets += pictures.encode(None)
        container.mux(sorted(packets, key=lambda packet: packet.dts * packet.time_base))
    return path


def red_top_left(time):
    pixels = np.tile([0, 0, 255], (90, 160, 1))
    pixels[:45, :80] = 255, 0, 0
    return pixels


def test_a_card_is_what_phone_apps_take_with_the_spoken_word_marked(tmp_path):
    source = write_media(tmp_path / "a.wav", 0.05 * beeps([1.2], 3))
    frames = rendered(source, Span(1, 1.6), SAID, artwork=image_bytes(), accent="#00ff00")
    out = tmp_path / "clip.mp4"
    with av.open(str(out)) as clip:
        video, sound = clip.streams.video[0], clip.streams.audio[0]
        assert (video.name, video.pix_fmt, sound.name) == ("h264", "yuv420p", "aac")
        assert (video.width, video.height, len(frames)) == (1080, 1920, 18)
        assert clip.metadata["title"] == "Title"
    assert out.read_bytes().index(b"moov") < out.read_bytes().index(b"mdat")
    loudness, peak = meter(out)
    assert loudness == pytest.approx(-16, abs=1)
    assert peak < -1
    assert beep_times(read_audio(out)) == pytest.approx([0.2], abs=0.005)
    before, first, second = (frames[number][1] for number in (0, 6, 12))
    assert is_near(first[109, 135], (255, 0, 0))
    assert not is_near(before[252:], (0, 255, 0)).any()
    marked = [np.nonzero(is_near(x[252:], (0, 255, 0)))[1].mean() for x in (first, second)]
    assert marked[0] < 135 < marked[1]
    wave = [is_near(x[209:232], (0, 255, 0)).sum() for x in (before, second)]
    assert wave[1] > 2 * wave[0]
    rows, columns = np.nonzero(second.max(axis=2) > 150)
    assert 0.14 * 480 < rows.min() < rows.max() < 0.65 * 480
    assert 0.12 * 270 < columns.min() < columns.max() < 0.88 * 270


@pytest.mark.parametrize(("shape", "size"), [("square", (270, 270)), ("wide", (270, 480))])
def test_the_other_shapes(tmp_path, shape, size):
    source = write_media(tmp_path / "a.wav", beeps([], 1))
    assert rendered(source, Span(0.9, 5), SAID, shape=shape)[-1][1].shape[:2] == size


@pytest.mark.parametrize("name", ["a.mp4", "a.mkv", "a.ts"])
def test_pictures_at_a_variable_rate_stay_with_their_sound(tmp_path, name):
    times = [*np.arange(0, 3, 0.04), 3.1, 3.7, 4.0, 4.2, 4.21, 5.5]
    source = write_footage(tmp_path / name, times, lambda t: np.full((90, 160, 3), 255 * (t == 4)))
    frames = rendered(source, Span(3.8, 4.4), shape="square", crop=0.5)
    white = [time for time, pixels in frames if pixels.mean() > 200]
    (beep,) = beep_times(read_audio(tmp_path / "clip.mp4"))
    assert white[0] == pytest.approx(beep, abs=0.04)
    assert white[-1] == pytest.approx(beep + 0.17, abs=0.05)


@pytest.mark.parametrize(
    ("turn", "mirror", "corner"),
    [(90, False, (-9, 9)), (-90, False, (9, -9)), (180, False, (-170, -9)), (0, True, (170, -9))],
)
def test_a_phone_s_pictures_are_turned_upright(tmp_path, turn, mirror, corner):
    source = write_footage(tmp_path / "a.mp4", [0, 1], red_top_left, turn=turn, mirror=mirror)
    ((_, pixels),) = rendered(source, Span(0, 0.03))
    row = corner[0] if abs(turn) == 90 else 240 if corner[0] < 0 else 130
    assert is_near(pixels[row, corner[1]], (255, 0, 0))


def test_pictures_are_fitted_over_a_dark_copy_or_cropped_where_asked(tmp_path):
    source = write_footage(tmp_path / "a.mp4", [0, 1], red_top_left, aspect=2)
    fitted, left, right = (rendered(source, Span(0, 0.03), crop=x)[0][1] for x in (None, 0, 1))
    assert is_near(fitted[:, 60], (255, 0, 0)).sum() == pytest.approx(270 * 45 / 320, abs=2)
    assert 30 < fitted[-5].max() < 160
    assert is_near(left[:230], (255, 0, 0)).all()
    assert is_near(right, (0, 0, 255)).all()


def test_the_preview_s_still_is_the_clip_s_own_backdrop(tmp_path):
    source = write_media(tmp_path / "a.wav", beeps([], 1))
    ((_, pixels),) = rendered(source, Span(0, 0.03), SAID, background="#803010")
    clip = VideoClip(source, Parts([Span(0, 1)]), SAID, "Show", Look(background="#803010"))
    still = np.asarray(Image.open(io.BytesIO(preview.still(clip, 0))).reduce(2))
    assert np.abs(still - pixels)[:180].mean() < 3
    board = preview.storyboard(clip, np.ones(100))
    assert [len(word) for word in board["phrases"][0]["words"]] == [4, 6]
    assert len(board["names"]["Ann"]) == 3
    assert board["outlines"][0].startswith("M")


def test_a_stopped_render_leaves_no_file(tmp_path):
    source = write_media(tmp_path / "a.wav", beeps([], 1))
    clip, out = VideoClip(source, Parts([Span(0, 1)]), SAID), tmp_path / "clip.mp4"
    with pytest.raises(ZeroDivisionError):
        write_video(clip, out, progress=lambda done: 1 / (done < 0.1))
    assert not out.exists()
    with pytest.raises(AudioError, match="no audio"):
        write_video(VideoClip(source, Parts([Span(5, 6)]), SAID), out)


@pytest.mark.parametrize(
    ("data", "colour"),
    [
        (image_bytes((3000, 3000), (0, 255, 255, 0), "CMYK", "JPEG"), (255, 0, 0)),
        (image_bytes(colour=(0, 0, 0, 0), mode="RGBA"), (255, 255, 255)),
        (image_bytes(colour=32_768, mode="I;16"), (128, 128, 128)),
    ],
    ids=["print", "transparent", "16 bits"],
)
def test_artwork_of_any_kind_becomes_small_and_rgb(data, colour):
    image = decode_artwork(data)
    assert (image.mode, image.size) == ("RGB", (640, 640))
    assert is_near(np.asarray(image).astype(int), colour).all()


@pytest.mark.parametrize(
    ("data", "cause"),
    [
        (b"<svg/>", "not a whole"),
        (image_bytes((900, 900))[:400], "not a whole"),
        (image_bytes((7000, 7000), 0, "1"), "36 million"),
        (bytes(10 * 2**20 + 1), "10 MB"),
    ],
    ids=["svg", "cut", "pixels", "bytes"],
)
def test_bad_artwork_is_refused(data, cause):
    with pytest.raises(DetectionError, match=cause):
        decode_artwork(data)
