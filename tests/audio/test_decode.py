import tracemalloc

import numpy as np
import pytest

from detection.audio.decode import AudioStream, probe, read_spans
from detection.core.events import Span
from detection.exports.sound import write_playback_copy
from recipes.files import read_audio
from tests.audio.media_files import beep_times, beeps, write_media, write_with_cover

FORMATS = [
    ("a.mp3", "libmp3lame", 44_100, 2),
    ("a.aac", "aac", 48_000, 2),
    ("a.m4a", "aac", 22_050, 1),
    ("a.opus", "libopus", 48_000, 2),
    ("a.ogg", "vorbis", 44_100, 2),
    ("a.flac", "flac", 96_000, 6),
    ("a.wav", "pcm_s16le", 16_000, 1),
    ("a.wav", "pcm_u8", 8000, 1),
    ("a.wav", "pcm_s24le", 192_000, 2),
    ("a.wav", "pcm_f64le", 11_025, 16),
    ("a.wav", "pcm_mulaw", 8000, 3),
    ("a.aiff", "pcm_s16be", 44_100, 2),
    ("a.mp4", "aac", 48_000, 8),
    ("a.mkv", "flac", 44_100, 2),
    ("a.webm", "libopus", 48_000, 1),
    ("a.ts", "mp2", 48_000, 2),
]
VIDEOS = [("v.mp4", "aac"), ("v.mkv", "aac"), ("v.webm", "libopus"), ("v.ts", "aac")]
# Raw AAC cannot say that its first frame is only the encoder warming up.
CLOSE = 0.03


def decoded(path, playback=None):
    stream = AudioStream(path)
    if playback:
        list(write_playback_copy(path, playback))
    return np.concatenate(list(stream)), stream


def sample_file(folder, name, codec, rate, channels, times=(0.5, 3), seconds=4):
    video = seconds if name[2:] in ("mp4", "mkv", "webm", "ts") else 0
    sound = beeps(times, seconds, rate, channels)
    options = {"strict": "experimental", "aac_coder": "fast"}
    return write_media(folder / name, sound, rate, codec, video=video, options=options)


@pytest.mark.parametrize(("name", "codec", "rate", "channels"), FORMATS)
def test_each_format_keeps_its_times_and_level(tmp_path, name, codec, rate, channels):
    samples, stream = decoded(sample_file(tmp_path, name, codec, rate, channels))
    assert samples.dtype == np.float32
    assert beep_times(samples) == pytest.approx([0.5, 3], abs=CLOSE)
    assert 0.35 < np.abs(samples).max() < 0.7
    assert stream.duration == pytest.approx(4, abs=0.06)
    assert stream.warnings == ()


@pytest.mark.parametrize(("name", "codec"), VIDEOS)
def test_sound_that_starts_after_the_pictures_stays_late(tmp_path, name, codec):
    sound = beeps([1], 3, 48_000)
    path = write_media(tmp_path / name, sound, 48_000, codec, video=8, retime=lambda t: t + 2)
    samples, stream = decoded(path)
    assert beep_times(samples) == pytest.approx([3], abs=CLOSE)
    assert stream.warnings == ()


@pytest.mark.parametrize(("name", "codec"), VIDEOS)
@pytest.mark.parametrize("gap", [0.3, 40])
def test_a_gap_is_filled(tmp_path, name, codec, gap):
    sound = beeps([1, 3], 4, 48_000)
    path = write_media(tmp_path / name, sound, 48_000, codec, retime=lambda t: t + gap * (t > 2))
    samples, stream = decoded(path)
    assert beep_times(samples) == pytest.approx([1, 3 + gap], abs=CLOSE)
    assert "Gaps" in stream.warnings[0]
    (part,) = read_spans(path, [Span(1.5 + gap, 4 + gap)])
    assert beep_times(part) == pytest.approx([1.5], abs=CLOSE)


def test_many_small_gaps_do_not_add_up_to_drift(tmp_path):
    path = write_media(
        tmp_path / "a.mkv", beeps([9], 10, 48_000), 48_000, "libopus", retime=lambda t: t * 1.05
    )
    assert len(read_audio(path)) / 16_000 == pytest.approx(10.5, abs=0.06)


@pytest.mark.parametrize(
    ("name", "codec"),
    [("a.mp3", "libmp3lame"), ("a.m4a", "aac"), ("a.flac", "flac"), ("a.opus", "libopus")],
)
@pytest.mark.parametrize("junk", ["zeros", "noise"])
def test_sound_after_damage_keeps_its_time(tmp_path, name, codec, junk):
    path = write_media(tmp_path / name, beeps([1, 9], 10, 48_000), 48_000, codec)
    data = bytearray(path.read_bytes())
    middle, size = len(data) // 2, len(data) // 20
    data[middle : middle + size] = (
        bytes(size) if junk == "zeros" else np.random.default_rng(0).bytes(size)
    )
    path.write_bytes(data)
    samples, stream = decoded(path)
    times = beep_times(samples)
    assert [times[0], times[-1]] == pytest.approx([1, 9], abs=CLOSE)
    assert len(stream.warnings) == 1
    assert "silence" in stream.warnings[0]
    (part,) = read_spans(path, [Span(8.5, 10)])
    assert beep_times(part) == pytest.approx([0.5], abs=CLOSE)


@pytest.mark.parametrize(
    ("name", "codec", "rate"),
    [
        ("a.mp3", "libmp3lame", 22_050),
        ("a.aac", "aac", 22_050),
        ("a.ts", "aac", 22_050),
        ("a.ts", "mp2", 32_000),
        ("a.opus", "libopus", 24_000),
        ("a.ogg", "flac", 8_000),
        ("a.ogg", "flac", 48_000),
        ("a.ogg", "flac", 96_000),
    ],
)
def test_joined_files_may_change_rate_and_channels(tmp_path, name, codec, rate):
    first = write_media(tmp_path / name, beeps([1], 4, 48_000, 2), 48_000, codec).read_bytes()
    second = write_media(tmp_path / name, beeps([3], 4, rate), rate, codec)
    second.write_bytes(first + second.read_bytes())
    samples, stream = decoded(second, tmp_path / "copy.m4a")
    times = beep_times(samples)
    assert times == pytest.approx([1, 7], abs=0.15)
    assert stream.warnings == ()
    assert beep_times(read_audio(tmp_path / "copy.m4a")) == pytest.approx(times, abs=0.005)
    (part,) = read_spans(second, [Span(6.5, 8)])
    assert beep_times(part) == pytest.approx([times[1] - 6.5], abs=0.05)


@pytest.mark.parametrize(("name", "codec", "rate", "channels"), FORMATS)
def test_a_truncated_file_is_read_with_a_warning(tmp_path, name, codec, rate, channels):
    sound = beeps([0.5], 6, rate, channels)
    options = {"strict": "experimental", "aac_coder": "fast"}
    index_first = {"movflags": "faststart"} if name[2:] in ("mp4", "m4a") else {}
    path = write_media(tmp_path / name, sound, rate, codec, options=options, **index_first)
    path.write_bytes(path.read_bytes()[: path.stat().st_size * 2 // 3 + 1])
    samples, stream = decoded(path)
    assert beep_times(samples) == pytest.approx([0.5], abs=CLOSE)
    assert 2 < stream.duration < 5
    assert "truncated" in stream.warnings[-1]


@pytest.mark.parametrize(("codec", "track"), [("mp2", 256), ("aac", 300), ("ac3", 300)])
def test_a_broadcast_may_change_its_codec_or_track(tmp_path, codec, track):
    first = write_media(tmp_path / "a.ts", beeps([1], 4, 48_000), 48_000, "aac").read_bytes()
    path = write_media(
        tmp_path / "a.ts",
        beeps([7], 8, 48_000),
        48_000,
        codec,
        retime=lambda t: t + 4,
        mpegts_start_pid=str(track),
    )
    path.write_bytes(first + path.read_bytes())
    assert beep_times(read_audio(path)) == pytest.approx([1, 11], abs=0.05)


def test_one_damaged_timestamp_shifts_nothing(tmp_path):
    path = write_media(tmp_path / "a.ts", beeps([1, 7], 8, 48_000), 48_000, "aac")
    data = bytearray(path.read_bytes())
    audio_header = data.index(b"\0\0\1\xc0", len(data) // 2)
    data[audio_header + 10] ^= 0x04  # About three minutes.
    path.write_bytes(data)
    assert beep_times(read_audio(path)) == pytest.approx([1, 7], abs=CLOSE)


def test_a_guessed_duration_is_neither_trusted_nor_warned_about(tmp_path):
    sound = np.hstack([np.zeros((1, 5 * 44_100), np.float32), beeps([4], 5) * 1.5])
    variable = {"flags": "+qscale", "global_quality": "236"}
    path = write_media(
        tmp_path / "a.mp3", sound, codec="libmp3lame", options=variable, write_xing="0"
    )
    samples, stream = decoded(path)
    assert stream.expected_duration > 12
    assert stream.duration == pytest.approx(10, abs=0.06)
    assert beep_times(samples) == pytest.approx([9], abs=CLOSE)
    assert stream.warnings == ()


@pytest.mark.parametrize("stated_bytes", [0, 8000, 0xFFFFFFFF])
def test_a_wav_whose_recorder_never_wrote_the_length_is_read_whole(tmp_path, stated_bytes):
    path = write_media(tmp_path / "a.wav", beeps([3], 4))
    data = bytearray(path.read_bytes())
    at = data.index(b"data") + 4
    data[at : at + 4] = stated_bytes.to_bytes(4, "little")
    path.write_bytes(data)
    samples, stream = decoded(path)
    assert beep_times(samples) == pytest.approx([3], abs=CLOSE)
    assert stream.warnings == ()


def test_tags_after_a_wav_are_not_played(tmp_path):
    path = write_media(tmp_path / "a.wav", beeps([], 1))
    path.write_bytes(path.read_bytes() + b"junk" + (4000).to_bytes(4, "little") + b"z" * 4000)
    assert len(read_audio(path)) == 16_000


def test_opposite_phase_does_not_cancel_even_in_part_of_a_file(tmp_path):
    sound = beeps([1, 2, 5], 6, channels=2)
    sound[1, 66_150:] *= -1
    samples, _ = decoded(write_media(tmp_path / "a.wav", sound), tmp_path / "copy.m4a")
    assert beep_times(samples) == pytest.approx([1, 2, 5], abs=0.005)
    assert beep_times(read_audio(tmp_path / "copy.m4a")) == pytest.approx([1, 2, 5], abs=0.005)


def test_a_voice_in_one_of_six_channels_stays_loud(tmp_path):
    sound = np.zeros((6, 44_100), np.float32)
    sound[2] = beeps([0.5], 1)
    assert np.abs(read_audio(write_media(tmp_path / "a.wav", sound))).max() > 0.24


@pytest.mark.parametrize(("name", "codec"), [("a.mp3", "libmp3lame"), ("a.flac", "flac")])
def test_cover_art_is_ignored(tmp_path, name, codec):
    samples, stream = decoded(write_with_cover(tmp_path / name, beeps([1], 2), codec))
    assert beep_times(samples) == pytest.approx([1], abs=0.005)
    assert stream.warnings == ()


def test_latin_1_tags_and_odd_names_are_fine(tmp_path):
    data = write_media(tmp_path / "a.wav", beeps([1], 2)).read_bytes()
    path = tmp_path / "concat:é|%d.mp3"
    path.write_bytes(data.replace(b"Lavf", "Café".encode("latin-1")))
    assert beep_times(read_audio(path)) == pytest.approx([1], abs=0.005)


def test_samples_that_are_no_numbers_become_silence(tmp_path):
    sound = beeps([1], 2, channels=2)
    sound[0, 100:103] = np.nan, np.inf, -1e30
    samples, _ = decoded(write_media(tmp_path / "a.wav", sound, codec="pcm_f32le"))
    assert np.isfinite(samples).all()
    assert beep_times(samples) == pytest.approx([1], abs=0.005)


@pytest.mark.parametrize(("seconds", "level"), [(0.2, 1), (0.01, 1), (3, 0)])
@pytest.mark.parametrize(("name", "codec"), [("a.mp3", "libmp3lame"), ("a.wav", "pcm_s16le")])
def test_short_and_silent_files(tmp_path, name, codec, seconds, level):
    path = write_media(tmp_path / name, beeps([0], seconds, channels=2) * level, codec=codec)
    samples, stream = decoded(path, tmp_path / "copy.m4a")
    assert stream.duration == pytest.approx(seconds, abs=0.03)
    assert samples.any() == bool(level)
    assert probe(tmp_path / "copy.m4a") == pytest.approx(seconds, abs=0.04)


def test_an_abandoned_stream_leaves_no_playback_copy(tmp_path):
    blocks = write_playback_copy(write_media(tmp_path / "a.wav", beeps([], 20)), tmp_path / "c.m4a")
    next(blocks), next(blocks), next(blocks)
    assert (tmp_path / "c.m4a").exists()
    blocks.close()
    assert not (tmp_path / "c.m4a").exists()


def test_an_hour_long_gap_takes_no_memory(tmp_path):
    sound = beeps([], 4, 16_000)
    path = write_media(
        tmp_path / "a.mkv", sound, 16_000, "flac", retime=lambda t: t + 3600 * (t > 2)
    )
    stream = AudioStream(path)
    tracemalloc.start()
    seconds = sum(map(len, stream)) / 16_000
    _, peak = tracemalloc.get_traced_memory()
    tracemalloc.stop()
    assert seconds == pytest.approx(3604, abs=0.01)
    assert peak < 5 * 2**20


@pytest.mark.parametrize(
    ("name", "codec"),
    [
        ("a.mp3", "libmp3lame"),
        ("a.aac", "aac"),
        ("a.m4a", "aac"),
        ("a.mkv", "flac"),
        ("a.flac", "flac"),
        ("a.wav", "pcm_s16le"),
        ("a.aiff", "pcm_s16be"),
        ("a.ts", "mp2"),
        ("a.opus", "libopus"),
        ("a.ogg", "vorbis"),
    ],
)
def test_spans_in_any_order_equal_the_same_part_of_the_whole(tmp_path, name, codec):
    sound = beeps([2, 41, 42, 89], 90, 16_000, 2 if codec == "vorbis" else 1)
    options = {"aac_coder": "fast", "aac_pns": "0", "compression_level": "1", "strict": "-2"}
    path = write_media(tmp_path / name, sound, 16_000, codec, options=options)
    whole = read_audio(path)
    spans = [Span(40, 42.5), Span(41.5, 43), Span(88, 99), Span(1, 3), Span(200, 201)]
    for span, part in zip(spans, read_spans(path, spans), strict=True):
        expected = whole[round(span.start * 16_000) : round(span.end * 16_000)]
        assert len(part) == pytest.approx(len(expected), abs=16)
        assert beep_times(part) == pytest.approx(beep_times(expected), abs=0.003)
