from functools import partial
from io import StringIO

import av
import numpy as np
import pytest
from django.core.management import CommandError, call_command

from detection import interface
from detection.core.events import Parts, Span
from detection.exports.sound import write_clip
from tests.audio.media_files import contents, meter
from tests.support.audio import tones, write_wav


@pytest.mark.parametrize("format", ["mp4", "mp3"])
def test_the_best_clip_of_a_real_show_comes_levelled_and_with_subtitles(corpus, tmp_path, format):
    source, out = tmp_path / "chat.wav", tmp_path / "out"
    write_clip(corpus / "broadcasts/tonight-show-chat.opus", [Parts([Span(30, 54)])], source, "wav")
    options = ["--top", "1", "--format", format, "--shape", "square", "--show", "Tonight"]
    call_command("clips", source, "--out", out, *options, stdout=StringIO())
    assert sorted(path.name for path in out.glob("[!.]*")) == [f"chat-01.{format}", "chat-01.srt"]
    assert len((out / "chat-01.srt").read_text().split(" --> ")) > 2
    loudness, peak = meter(out / f"chat-01.{format}")
    assert (loudness, peak < -1) == (pytest.approx(-16, abs=1), True)
    with av.open(str(out / f"chat-01.{format}")) as clip:
        assert clip.metadata["album"] == "Tonight"
        assert "chat" not in clip.metadata["title"]


def test_a_file_without_talk_says_so_and_people_s_files_are_left_alone(tmp_path):
    source, errors = write_wav(tmp_path / "tune.wav", tones(3)), StringIO()
    call_command("clips", source, "--out", tmp_path, stderr=errors)
    assert "Found 0 of 5 hot spots or passages" in errors.getvalue()
    (tmp_path / "tune-02.srt").write_text("Mine")
    with pytest.raises(CommandError, match="1 of 1"):
        call_command("clips", source, "--out", tmp_path, stderr=errors)
    assert "was not written by aedweb" in errors.getvalue()


def test_only_the_chosen_stretch_is_transcribed(tmp_path, monkeypatch):
    source, asked, add_words = write_wav(tmp_path / "tune.wav", tones(6)), [], interface.add_words

    def watched(words, evidence, path, spans, *arguments, **options):
        asked.extend(spans)
        return add_words(words, evidence, path, spans, *arguments, **options)

    monkeypatch.setattr(interface, "add_words", watched)
    options = ["--format", "wav", "--language", "en", "--from", "2", "--to", "3"]
    call_command("clips", source, "--out", tmp_path, *options, stdout=StringIO())
    assert asked == [Span(2, 3)]


def test_a_stretch_of_one_s_own_is_cut_and_tightened(tmp_path):
    sound = np.hstack([tones(2), np.zeros(32_000), tones(2)])
    source, errors = write_wav(tmp_path / "tune.wav", sound), StringIO()
    options = ["--out", tmp_path, "--format", "wav", "--language", "en"]
    command = partial(call_command, "clips", source, *options)
    command("--from", "0:01", "--to", "5s", stdout=StringIO())
    assert contents(tmp_path / "tune-0.01-0.05.wav")[0].shape == (1, 64_000)
    command("--from", "1", "--tighten", stdout=StringIO())
    assert 3.3 * 16_000 < contents(tmp_path / "tune-0.01.wav")[0].size < 4.5 * 16_000
    for times, cause in (["--to", "0"], "must come after"), (["--from", "soon"], "looks like"):
        with pytest.raises(CommandError, match=cause):
            command(*times)
    with pytest.raises(CommandError):
        command("--from", "1:00", stderr=errors)
    assert "past the end, 0:06" in errors.getvalue()
