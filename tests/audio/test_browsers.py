"""Which files browsers get as they are, and the sound that stands in for the others."""

import wave
from functools import partial
from io import BytesIO

import numpy as np
import pytest

from detection.audio.decode import AudioStream
from detection.audio.sidecars import index_path
from detection.exports.sound import read_as_wav, size_as_wav
from tests.audio.media_files import beep_times, beeps, write_media, write_tracks

RATE = 16_000
SOUND = beeps([1, 4], 5, RATE)


def media_type(path):
    stream = AudioStream(path)
    list(stream)
    stream.seek_index.save(index_path(path))
    return stream.seek_index.media_type


@pytest.mark.parametrize(
    ("name", "codec", "more", "expected"),
    [
        ("a.wav", "pcm_s16le", {}, "audio/wav"),
        ("a.flac", "flac", {}, "audio/flac"),
        ("a.mp3", "libmp3lame", {"options": {"b": "64k"}}, "audio/mpeg"),
        ("a.mp3", "libmp3lame", {"options": {"b": "32k"}}, ""),
        ("a.mp3", "libmp3lame", {"options": {"b": "64k"}, "write_xing": "0"}, "audio/mpeg"),
        ("a.opus", "libopus", {}, "audio/ogg; codecs=opus"),
        ("a.mp4", "aac", {"video": 5}, "audio/mp4"),
        ("a.mp3", "libmp3lame", {"options": {"abr": "1", "b": "96k"}}, ""),
        ("a.mp3", "libmp3lame", {"options": {"abr": "1", "b": "96k"}, "write_xing": "0"}, ""),
        ("a.mka", "libopus", {"retime": lambda time: None if 2 < time < 2.1 else time}, ""),
        ("a.m4a", "alac", {}, ""),
        ("a.aiff", "pcm_s16be", {}, ""),
    ],
)
def test_a_format_is_exact_or_not(tmp_path, name, codec, more, expected):
    assert media_type(write_media(tmp_path / name, SOUND, RATE, codec, **more)) == expected


@pytest.mark.parametrize(("name", "codec"), [("a.mp3", "libmp3lame"), ("a.opus", "libopus")])
def test_joined_files_are_not_exact(tmp_path, name, codec):
    path = write_media(tmp_path / name, SOUND, RATE, codec, options={"b": "64k"})
    path.write_bytes(2 * path.read_bytes())
    assert not media_type(path)


def test_sound_that_a_browser_would_mix_otherwise_is_not_exact(tmp_path):
    assert not media_type(write_media(tmp_path / "a.wav", SOUND.repeat(6, axis=0), RATE))
    assert not media_type(write_media(tmp_path / "b.wav", 9 * SOUND, RATE, "pcm_f32le"))
    assert not media_type(write_tracks(tmp_path / "a.m4a", (SOUND, "aac"), (SOUND, "aac")))


def test_decoded_ranges_join_into_one_wav(tmp_path):
    media_type(path := write_media(tmp_path / "a.mp3", SOUND, RATE, "libmp3lame"))
    size = size_as_wav(5)
    read = partial(read_as_wav, path, size)
    edges = [0, 2, 45, 48_044, 196_001, size]
    joined = b"".join(map(read, edges, edges[1:]))
    with wave.open(BytesIO(joined)) as file:
        assert file.getnframes() == 5 * file.getframerate()
        samples = np.frombuffer(file.readframes(size), "<i2")
    assert beep_times(samples / 2**15, 24_000) == pytest.approx([1, 4], abs=0.005)
    at_once = np.frombuffer(read(44, size - 100), "<i2")
    assert np.abs(samples[: len(at_once)] - at_once).max() <= 1
