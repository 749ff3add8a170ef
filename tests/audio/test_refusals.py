import socket
import struct

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from scipy.io import wavfile

from detection.audio.decode import AudioStream, probe
from detection.core.errors import AudioError
from detection.exports.sound import AudioEncoder, Encoding, open_output
from tests.audio.media_files import beeps, write_media


@pytest.mark.parametrize("name", ["a.mp3", "a.wav", "a.flac", "a.aac", "a.txt", "a"])
@pytest.mark.parametrize(
    ("content", "cause"),
    [
        (b"", "empty"),
        (b"Notes for the next episode.\n" * 200, "text"),
        (np.random.default_rng(0).bytes(5000), "format is unknown"),
    ],
    ids=["empty", "text", "noise"],
)
def test_what_is_not_media_is_refused(tmp_path, name, content, cause):
    (tmp_path / name).write_bytes(content)
    with pytest.raises(AudioError, match=cause):
        probe(tmp_path / name)


def test_a_missing_file_and_a_folder_are_refused(tmp_path):
    with pytest.raises(AudioError, match="no such file"):
        probe(tmp_path / "a.mp3")
    with pytest.raises(AudioError, match="not a file"):
        probe(tmp_path)


def test_a_video_without_sound_is_refused(tmp_path):
    with pytest.raises(AudioError, match="video has no sound"):
        probe(write_media(tmp_path / "a.mp4", None, video=1))


@pytest.mark.parametrize("rate", [8000, 48_000])
def test_a_single_sample_is_refused(tmp_path, rate):
    wavfile.write(path := tmp_path / "a.wav", rate, np.ones(1, np.int16))
    with pytest.raises(AudioError, match="too short"):
        list(AudioStream(path))


def test_a_header_without_samples_is_refused(tmp_path):
    path = write_media(tmp_path / "a.wav", beeps([], 1))
    path.write_bytes(path.read_bytes().partition(b"data")[0] + b"data\0\0\0\0")
    with pytest.raises(AudioError, match="no audio"):
        probe(path)


def test_an_absurd_sample_rate_is_refused(tmp_path):
    with pytest.raises(AudioError, match="2 Hz"):
        probe(write_media(tmp_path / "a.wav", beeps([], 1), rate=2))


def test_an_mp4_cut_before_its_index_says_so(tmp_path):
    path = write_media(tmp_path / "a.m4a", beeps([], 2), codec="aac")
    path.write_bytes(path.read_bytes()[:5000])
    with pytest.raises(AudioError, match="truncated"):
        probe(path)


@pytest.mark.parametrize("name", ["list.mp3", "list.m3u8"])
def test_a_playlist_opens_no_other_file_or_url(tmp_path, name):
    write_media(tmp_path / "private.ts", beeps([], 1), codec="mp2")
    with socket.create_server(("127.0.0.1", 0)) as listener:
        hls = "#EXTM3U\n#EXT-X-TARGETDURATION:1\n#EXTINF:1,\n{}\n#EXT-X-ENDLIST\n"
        for text in (
            "ffconcat version 1.0\nfile private.ts\n",
            hls.format("private.ts"),
            hls.format(f"http://127.0.0.1:{listener.getsockname()[1]}/a.ts"),
        ):
            (tmp_path / name).write_text(text)
            with pytest.raises(AudioError, match="playlist"):
                probe(tmp_path / name)
        listener.setblocking(False)
        with pytest.raises(BlockingIOError):
            listener.accept()


def sparse_wav(path, size):
    """8 kHz, 8 bits: 8,000 bytes a second."""
    layout = struct.pack("<IHHIIHH", 16, 1, 1, 8000, 8000, 1, 8)
    with path.open("wb") as file:
        file.write(b"RIFF\xff\xff\xff\xffWAVEfmt " + layout + b"data\xff\xff\xff\xff")
        file.truncate(size)
    return path


def test_more_than_24_hours_is_refused_without_decoding(tmp_path):
    assert probe(sparse_wav(tmp_path / "a.wav", 8000 * 86_399)) < 86_400
    with pytest.raises(AudioError, match="24 hours"):
        probe(sparse_wav(tmp_path / "a.wav", 8000 * 86_410))


def test_a_gap_past_24_hours_is_refused(tmp_path):
    sound = beeps([], 9)
    path = write_media(tmp_path / "a.mkv", sound, codec="flac", retime=lambda t: t + 9e4 * (t > 5))
    with pytest.raises(AudioError, match="24 hours"):
        probe(path)


def test_a_header_that_wrongly_claims_30_hours_is_not_believed(tmp_path):
    path = write_media(tmp_path / "a.flac", beeps([], 2, 8000), 8000, "flac")
    data = bytearray(path.read_bytes())
    data[22:26] = (30 * 3600 * 8000).to_bytes(4, "big")
    path.write_bytes(data)
    stream = AudioStream(path)
    assert sum(map(len, stream)) == 32_000
    assert stream.expected_duration is None


@pytest.mark.parametrize(
    ("name", "codec"),
    [
        ("a.mp3", "libmp3lame"),
        ("a.m4a", "aac"),
        ("a.wav", "pcm_s16le"),
        ("a.ts", "aac"),
        ("a.opus", "libopus"),
        ("a.mkv", "flac"),
    ],
)
def test_any_damage_gives_finite_samples_or_an_audio_error(tmp_path, name, codec):
    path = write_media(tmp_path / name, beeps([0.2], 1, 16_000), 16_000, codec)
    original = path.read_bytes()
    places = st.integers(-min(700, len(original)), 700) | st.integers(0, len(original) - 1)

    @settings(derandomize=True, max_examples=40, deadline=None)
    @given(st.dictionaries(places, st.integers(0, 255), min_size=1, max_size=12))
    def check(changes):
        data = bytearray(original)
        for place, value in changes.items():
            data[place] = value
        path.write_bytes(data)
        try:
            assert all(np.isfinite(block).all() for block in AudioStream(path))
        except AudioError as error:
            assert str(error).endswith(".")

    check()


def test_more_than_24_hours_is_refused_where_no_length_is_stated(tmp_path):
    path = tmp_path / "a.flac"
    options = {"frame_size": "60000", "compression_level": "0"}
    encoding = Encoding("flac", "flac", 1000, 1, options)
    with open_output(path, encoding) as file:
        AudioEncoder(file, encoding).finish([np.zeros((1, 600_000), np.float32)] * 25 * 6)
    data = bytearray(path.read_bytes())
    data[22:26] = bytes(4)
    path.write_bytes(data)
    with pytest.raises(AudioError, match="24 hours"):
        probe(path)
    path.write_bytes(data[: len(data) * 9 // 10])
    assert probe(path) is None
