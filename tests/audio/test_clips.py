import av
import numpy as np
import pytest

from detection.core.errors import AudioError
from detection.core.events import Parts, Span
from detection.exports.sound import (
    AudioEncoder,
    Encoding,
    open_output,
    write_clip,
    write_playback_copy,
)
from tests.audio.media_files import beep_times, beeps, contents, meter, write_media


@pytest.mark.parametrize("format", ["wav", "mp3"])
def test_a_clip_keeps_its_length_rate_and_channels(tmp_path, format):
    sound = np.vstack([beeps([6], 10), beeps([7], 10)])
    original = write_media(tmp_path / "a.flac", sound, codec="flac")
    write_clip(
        original,
        [Parts([Span(5.25, 8.5)])],
        tmp_path / "clip",
        format,
        title="Café",
        show="ラジオ",
    )
    samples, rate = contents(tmp_path / "clip")
    assert (samples.shape, rate) == ((2, 143_325), 44_100)
    assert beep_times(samples[0], rate) == pytest.approx([0.75], abs=0.003)
    assert beep_times(samples[1], rate) == pytest.approx([1.75], abs=0.003)
    with av.open(str(tmp_path / "clip")) as clip:
        assert clip.metadata["title"] == "Café"
        assert clip.metadata["album"] == "ラジオ"


def test_each_part_of_a_reel_fades_even_where_the_sound_ends_early(tmp_path):
    original = write_media(tmp_path / "a.wav", np.full((1, 80_000), 0.5, np.float32), 8000)
    write_clip(original, [Parts([Span(9, 12)]), Parts([Span(1, 2)])], tmp_path / "reel", "wav")
    parts = contents(tmp_path / "reel")[0].reshape(2, 8000)
    assert not parts[:, [0, -1]].any()
    assert parts[:, [120, -120]] == pytest.approx(0.25, abs=0.01)
    assert (parts[:, 240:-240] == 0.5).all()


@pytest.mark.parametrize(("format", "channels"), [("wav", 6), ("mp3", 2)])
def test_a_reel_joins_surround_and_mono_parts_of_a_file(tmp_path, format, channels):
    rate, joined = 48_000, tmp_path / "joined.ogg"
    surround = write_media(tmp_path / "a.ogg", beeps([1], 3, rate, 6), rate, "libopus")
    mono = write_media(tmp_path / "b.ogg", beeps([2], 3, 8000), 8000, "libopus")
    joined.write_bytes(surround.read_bytes() + mono.read_bytes())
    write_clip(joined, [Parts([Span(0.5, 2)]), Parts([Span(4, 6)])], tmp_path / "reel", format)
    samples, found_rate = contents(tmp_path / "reel")
    assert (len(samples), found_rate) == (channels, rate)
    assert beep_times(samples[0], rate) == pytest.approx([0.5, 2.5], abs=0.003)
    assert np.abs(samples).max() < 0.9


def test_an_mp3_of_a_studio_s_rate_is_brought_down(tmp_path):
    original = write_media(tmp_path / "a.wav", beeps([1], 2, 96_000), 96_000)
    for format, rate in ("wav", 96_000), ("mp3", 48_000):
        write_clip(original, [Parts([Span(0.5, 2)])], tmp_path / "clip", format)
        assert contents(tmp_path / "clip")[1] == rate


def test_a_later_part_past_the_end_adds_nothing(tmp_path):
    original = write_media(tmp_path / "a.wav", beeps([0.5], 1))
    write_clip(original, [Parts([Span(0, 1)]), Parts([Span(5, 6)])], tmp_path / "clip", "mp3")
    assert contents(tmp_path / "clip")[0].shape == (1, 44_100)


def test_a_clip_past_the_end_is_refused(tmp_path):
    original = write_media(tmp_path / "a.wav", beeps([], 1))
    with pytest.raises(AudioError, match="no audio at that time"):
        write_clip(original, [Parts([Span(5, 6)])], tmp_path / "clip", "mp3")


@pytest.mark.parametrize("layout", ["5.1", "6 channels", "7.1", "8 channels", "2.1", "12 channels"])
def test_a_voice_in_any_one_channel_is_in_the_mp3(tmp_path, layout):
    count = av.AudioLayout(layout).nb_channels
    sound = np.vstack([beeps([0.25 + channel / 2], 7, 16_000) for channel in range(count)])
    encoding = Encoding("wav", "pcm_s16le", 16_000, count, layout=layout)
    with open_output(tmp_path / "a.wav", encoding) as file:
        AudioEncoder(file, encoding).finish([sound])
    write_clip(tmp_path / "a.wav", [Parts([Span(0, 7)])], tmp_path / "clip", "mp3")
    samples, rate = contents(tmp_path / "clip")
    assert len(beep_times(2 * np.abs(samples).max(axis=0), rate)) == count
    write_clip(tmp_path / "a.wav", [Parts([Span(0, 7)])], tmp_path / "clip", "wav")
    with av.open(str(tmp_path / "clip")) as clip:
        assert clip.streams.audio[0].layout.name == layout


@pytest.mark.parametrize("peak", [1.5, 4, 30])
@pytest.mark.parametrize("format", ["wav", "mp3", "playback"])
def test_float_sound_over_full_scale_is_not_distorted(tmp_path, format, peak):
    tone = (peak * np.sin(np.arange(48_000) * 2 * np.pi / 32, dtype=np.float32))[None]
    original = write_media(tmp_path / "a.wav", tone, 16_000, "pcm_f32le")
    if format == "playback":
        list(write_playback_copy(original, tmp_path / "clip"))
    else:
        write_clip(original, [Parts([Span(0, 3)])], tmp_path / "clip", format)
    samples = contents(tmp_path / "clip", Span(1, 2))[0][0]
    spectrum = np.abs(np.fft.rfft(samples))
    assert spectrum[1500] < 0.003 * spectrum[500]
    assert np.abs(samples).max() < 1.05


def talk(level, seconds=6, rate=44_100, channels=1):
    """Bursts of rumbling noise with a click now and then, whose peaks need a limiter."""
    random = np.random.default_rng(0)
    sound = np.convolve(random.normal(0, 0.05, seconds * rate), np.hanning(12), "same")
    sound *= np.sin(np.arange(len(sound)) * 7 / rate) ** 4
    sound[rate // 2 :: rate] = 1
    return np.tile(level * sound.astype(np.float32), (channels, 1))


@pytest.mark.parametrize(
    ("level", "rate", "channels"), [(0.01, 44_100, 2), (1, 48_000, 1), (0.2, 8000, 1)]
)
def test_an_mp3_has_the_loudness_of_a_podcast(tmp_path, level, rate, channels):
    original = write_media(tmp_path / "a.wav", talk(level, 6, rate, channels), rate)
    write_clip(original, [Parts([Span(0, 6)])], tmp_path / "clip", "mp3")
    loudness, peak = meter(tmp_path / "clip")
    assert loudness == pytest.approx(-16, abs=0.7)
    assert peak < -1


def test_each_part_of_a_reel_is_levelled_and_silence_stays_silent(tmp_path):
    original = write_media(tmp_path / "a.wav", np.hstack([talk(0.02), talk(0.9), talk(0)]))
    parts = [Span(0, 6), Span(6, 12), Span(12, 18)]
    write_clip(original, [Parts([x]) for x in parts], tmp_path / "reel", "mp3")
    found = [meter(tmp_path / "reel", part)[0] for part in parts[:2]]
    assert found == pytest.approx([-16, -16], abs=0.7)
    assert not contents(tmp_path / "reel", Span(13, 18))[0].any()


def test_a_check_that_raises_stops_the_clip_and_leaves_no_file(tmp_path):
    original = write_media(tmp_path / "a.wav", beeps([], 5))
    with pytest.raises(ZeroDivisionError):
        write_clip(original, [Parts([Span(0, 5)])], tmp_path / "clip", "mp3", check=lambda: 1 / 0)
    assert not (tmp_path / "clip").exists()


@pytest.mark.parametrize(("format", "rate"), [("wav", 44_100), ("mp3", 16_000)])
def test_a_hundred_parts_neither_drift_nor_click_and_are_levelled_as_one(tmp_path, format, rate):
    hum = np.sin(np.arange(10 * rate) * 900 / rate) * np.repeat([0.05, 0.2], 5 * rate)
    original = write_media(tmp_path / "a.wav", hum[None].astype(np.float32), rate)
    lengths = np.random.default_rng(0).uniform(0.04, 0.06, 100)
    parts = Parts(Span(at / 10, at / 10 + length) for at, length in enumerate(lengths))
    write_clip(original, [parts], tmp_path / "clip", format)
    (samples,), rate = contents(tmp_path / "clip")
    assert len(samples) == round(parts.duration * rate)
    assert np.abs(np.diff(samples)).max() < 1.3 * 900 / rate * samples.max()
    assert samples[-rate:].std() / samples[:rate].std() == pytest.approx(4, rel=0.1)


@pytest.mark.parametrize("reversed_from", [0, 3])
def test_opposite_phase_stereo_can_be_heard_in_mono(tmp_path, reversed_from):
    sound = talk(0.3, 6, 22_050, 2)
    sound[1, reversed_from * 22_050 :] *= -1
    original = write_media(tmp_path / "a.wav", sound, 22_050)
    for format, share in ("mp3", 1), ("wav", 0):
        write_clip(original, [Parts([Span(0, 6)])], tmp_path / "clip", format)
        samples = contents(tmp_path / "clip", Span(3.25, 6))[0]
        assert samples.mean(axis=0).std() / samples[0].std() == pytest.approx(share, abs=0.02)
