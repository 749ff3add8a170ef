import numpy as np
import pytest
from av.stream import Disposition

from detection.audio.decode import AudioStream
from detection.core.events import Parts, Span
from detection.exports.sound import write_clip
from recipes.files import read_audio
from tests.audio.media_files import beep_times, beeps, write_tracks


def beep_at(time, channels=1, seconds=4):
    return beeps([time], seconds, 48_000, channels)


def heard(path):
    stream = AudioStream(path)
    return beep_times(np.concatenate(list(stream))), stream.warnings


@pytest.mark.parametrize(
    ("name", "codec"),
    [("a.mkv", "flac"), ("a.mp4", "aac"), ("a.mxf", "pcm_s16le"), ("a.ts", "mp2")],
)
def test_a_voice_on_each_track_is_heard_in_the_analysis_and_in_clips(tmp_path, name, codec):
    silence = np.zeros((1, 4 * 48_000), np.float32)
    path = write_tracks(tmp_path / name, (silence, codec), (beep_at(1), codec), (beep_at(3), codec))
    assert heard(path) == (pytest.approx([1, 3], abs=0.03), ())
    write_clip(path, [Parts([Span(0.5, 4)])], tmp_path / "clip", "wav")
    assert beep_times(read_audio(tmp_path / "clip")) == pytest.approx([0.5, 2.5], abs=0.03)


def test_tracks_may_differ_in_channels_codec_and_length(tmp_path):
    desktop, microphone = (beep_at(1, 2, 2), "aac", "eng"), (beep_at(5, 1, 6), "flac", "eng")
    path = write_tracks(tmp_path / "a.mkv", desktop, microphone)
    assert heard(path) == (pytest.approx([1, 5], abs=0.03), ())


@pytest.mark.parametrize(
    ("other", "named"),
    [
        ((beep_at(3), "aac", "fra"), "track 2 (fra)"),
        ((beep_at(3), "aac", Disposition.comment), "track 2 (aac)"),
        ((beep_at(3, 6), "ac3"), "track 2 (ac3)"),
    ],
)
def test_of_alternatives_one_is_taken_and_named(tmp_path, other, named):
    main = (beep_at(1, 2), "aac", "eng", Disposition.default)
    times, (warning,) = heard(write_tracks(tmp_path / "a.mkv", main, other))
    assert times == pytest.approx([1], abs=0.03)
    assert warning.endswith(f"Used: track 1 (eng). Left out: {named}.")
