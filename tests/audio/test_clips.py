import io

import av
import numpy as np
import pytest

from detection.audio.clips import write_clip, write_reel
from detection.audio.spans import SpanReader
from detection.core.errors import AudioError
from detection.core.events import Span
from tests.audio.media_files import beep_times, beeps, write_media


def contents(path):
    with SpanReader(path) as reader:
        chunks = list(reader.read(Span(0, 999)))
    return np.hstack([chunk.samples for chunk in chunks]), chunks[0].rate


@pytest.mark.parametrize("format", ["wav", "mp3"])
def test_a_clip_keeps_its_length_rate_and_channels(tmp_path, format):
    sound = np.vstack([beeps([6], 10), beeps([7], 10)])
    original = write_media(tmp_path / "a.flac", sound, codec="flac")
    write_clip(original, [Span(5.25, 8.5)], tmp_path / "clip", format, title="Café")
    samples, rate = contents(tmp_path / "clip")
    assert (samples.shape, rate) == ((2, 143_325), 44_100)
    assert beep_times(samples[0], rate) == pytest.approx([0.75], abs=0.003)
    assert beep_times(samples[1], rate) == pytest.approx([1.75], abs=0.003)
    with av.open(str(tmp_path / "clip")) as clip:
        assert clip.metadata["title"] == "Café"


def test_each_part_of_a_reel_fades_even_where_the_sound_ends_early(tmp_path):
    original = write_media(tmp_path / "a.wav", np.full((1, 80_000), 0.5, np.float32), 8000)
    out = io.BytesIO()
    write_clip(original, [Span(9, 12), Span(1, 2)], out, "wav")
    (tmp_path / "reel").write_bytes(out.getvalue())
    parts = contents(tmp_path / "reel")[0].reshape(2, 8000)
    assert not parts[:, [0, -1]].any()
    assert parts[:, [120, -120]] == pytest.approx(0.25, abs=0.01)
    assert (parts[:, 240:-240] == 0.5).all()


@pytest.mark.parametrize(("format", "channels", "rate"), [("wav", 6, 96_000), ("mp3", 2, 48_000)])
def test_a_reel_joins_surround_and_mono_files(tmp_path, format, channels, rate):
    surround = write_media(tmp_path / "a.wav", beeps([1], 2, 96_000, 6), 96_000)
    mono = write_media(tmp_path / "b.wav", beeps([1], 2, 8000), 8000)
    write_reel([(surround, Span(0.5, 2)), (mono, Span(0, 2))], tmp_path / "reel", format)
    samples, found_rate = contents(tmp_path / "reel")
    assert (len(samples), found_rate) == (channels, rate)
    assert beep_times(samples[0], rate) == pytest.approx([0.5, 2.5], abs=0.003)
    assert np.abs(samples).max() < 0.9


def test_a_clip_past_the_end_is_refused(tmp_path):
    original = write_media(tmp_path / "a.wav", beeps([], 1))
    with pytest.raises(AudioError, match="no audio at that time"):
        write_clip(original, [Span(5, 6)], tmp_path / "clip", "mp3")
