import numpy as np
import pytest

from detection.audio.decode import AudioStream
from detection.audio.sidecars import SeekIndex, index_path
from detection.audio.timeline import Packets
from detection.core.events import Span
from tests.audio.media_files import beeps, contents, write_media, write_tracks

RATE = 16_000
OPTIONS = {"aac_coder": "fast", "aac_pns": "0", "compression_level": "1", "strict": "-2"}


def noise(seconds, channels=1, rate=RATE, seed=0):
    """Smooth enough for every codec, and like itself at no other offset."""
    white = np.random.default_rng(seed).normal(0, 0.03, seconds * rate)
    return np.tile(np.convolve(white, np.ones(8), "same").astype(np.float32), (channels, 1))


@pytest.fixture
def packets_read(monkeypatch):
    """Grows by one for each packet that is taken from a file."""
    seen, read = [], Packets._read

    def counting(self):
        for packet in read(self):
            seen.append(packet.size)
            yield packet

    monkeypatch.setattr(Packets, "_read", counting)
    return seen


def seek_index(path):
    stream = AudioStream(path)
    for _ in stream:
        pass
    return stream.seek_index


def check_late_span(path, packets_read, start=50.2):
    """With the index it has the samples of a whole reading, for a fraction of the packets."""
    whole, rate = contents(path)
    seek_index(path).save(index_path(path))
    packets_read.clear()
    contents(path)
    everything = len(packets_read)
    packets_read.clear()
    part, _ = contents(path, Span(start, start + 2))
    expected = whole[:, round(start * rate) : round((start + 2) * rate)]
    assert np.std(part - expected) < 0.1 * np.std(expected)
    assert len(packets_read) < everything / 3


@pytest.mark.parametrize(
    ("name", "codec", "rate"),
    [
        ("a.mp3", "libmp3lame", RATE),
        ("a.aac", "aac", RATE),
        ("a.m4a", "aac", RATE),
        ("a.opus", "libopus", RATE),
        ("a.ogg", "vorbis", RATE),
        ("a.flac", "flac", RATE),
        ("a.wav", "pcm_s16le", 44_100),
        ("a.aiff", "pcm_s16be", RATE),
        ("a.caf", "alac", RATE),
        ("a.mkv", "aac", 22_050),
        ("a.webm", "libopus", RATE),
        ("a.ts", "mp2", RATE),
        ("a.mpg", "mp2", 32_000),
        ("a.ac3", "ac3", 32_000),
        ("a.avi", "libmp3lame", RATE),
        ("a.flv", "aac", RATE),
        ("a.wma", "wmav2", RATE),
    ],
)
def test_a_late_span_is_exact_and_reads_little(tmp_path, packets_read, name, codec, rate):
    sound = noise(60, 2 if codec == "vorbis" else 1, rate)
    options = OPTIONS | ({"b": "32k"} if codec == "wmav2" else {})
    check_late_span(write_media(tmp_path / name, sound, rate, codec, options=options), packets_read)


@pytest.mark.parametrize(
    ("name", "codec"), [("a.mp3", "libmp3lame"), ("a.opus", "libopus"), ("a.ts", "mp2")]
)
@pytest.mark.parametrize("fault", ["joined", "damaged"])
def test_repairs_before_a_span_are_kept(tmp_path, packets_read, name, codec, fault):
    path = tmp_path / name
    first = write_media(path, noise(30), RATE, codec, options=OPTIONS).read_bytes()
    second = write_media(path, noise(30, seed=1), RATE, codec, options=OPTIONS).read_bytes()
    if fault == "damaged":
        first = first[:20_000] + bytes(3000) + first[23_000:]
    path.write_bytes(first + second)
    check_late_span(path, packets_read)


def test_mixed_tracks_are_each_indexed(tmp_path, packets_read):
    tracks = (noise(60), "flac"), (noise(60, seed=1), "flac")
    check_late_span(write_tracks(tmp_path / "a.mkv", *tracks, rate=RATE), packets_read)


def test_an_index_that_does_not_fit_is_not_used(tmp_path):
    path = write_media(tmp_path / "a.mp3", beeps([21], 30, RATE), RATE, "libmp3lame")
    expected, _ = contents(path, Span(20, 22))
    index = seek_index(path)
    index.tracks[0]["pos"] += 7
    index.save(index_path(path))
    assert np.array_equal(contents(path, Span(20, 22))[0], expected)
    SeekIndex(1, index.tracks).save(index_path(path))
    assert SeekIndex.beside(path) is None
    index_path(path).write_bytes(index_path(path).read_bytes()[:100])
    assert SeekIndex.beside(path) is None
