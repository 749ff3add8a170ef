import json
import shutil
import subprocess
from fractions import Fraction
from types import SimpleNamespace
from urllib.parse import unquote

import numpy as np
import opentimelineio as otio
import pytest
from lxml import etree
from mutagen import id3
from PIL import Image

from aedweb.api.models import issue_token
from aedweb.episodes.downloads import timeline_of
from detection.audio.media import open_container, open_media, read_chapters, read_tags
from detection.core.errors import AudioError
from detection.core.events import Chapter, Parts, Span
from detection.exports.sound import write_chaptered
from recipes.files import read_audio
from tests.support.audio import tones, write_wav
from tests.support.episodes import Editor, make_conversation

pytestmark = pytest.mark.skipif(not shutil.which("ffmpeg"), reason="needs FFmpeg")

TITLE, NAME = 'Tom\'s <b>"Q&A"</b> 第1回', "Día #1 & 2.mov"
PARTS = [Span(10.01, 12.5), Span(7190.123, 7195.456), Span(7196.2, 7199.9)]
CLIPS = [
    SimpleNamespace(parts=Parts(PARTS[1:]), heading=f"{TITLE}\x00\n"),
    SimpleNamespace(parts=Parts(PARTS[:1]), heading="Clip"),
]
CHAPTERS = [Chapter(Span(0, 0.75), TITLE), Chapter(Span(0.75, 2), "End 🎉")]
FILM, NTSC = Fraction(24000, 1001), Fraction(30000, 1001)


def ffmpeg(*arguments):
    subprocess.run(["ffmpeg", "-v", "error", *map(str, arguments)], check=True)
    return arguments[-1]


@pytest.fixture
def wav(tmp_path):
    return write_wav(tmp_path / "tones.wav", tones(2))


@pytest.mark.parametrize(
    ("suffix", "rate", "options", "start", "counting"),
    [
        ("mov", FILM, "-timecode 01:00:00:00", 86_400, "NDF"),
        ("mp4", NTSC, "-timecode 01:00:00;00", 107_892, "DF"),
        ("mkv", NTSC, "-timecode 01:00:00:00", 108_000, "NDF"),
        ("wav", Fraction(25), "-write_bext 1 -metadata time_reference=57600000", 90_000, "NDF"),
    ],
)
def test_timelines_stay_exact_for_two_hours(wav, suffix, rate, options, start, counting):
    video = f"-f lavfi -i color=s=64x36:r={rate}" * (suffix != "wav")
    path = ffmpeg(
        "-i", wav, *f"{video} {options} -t 0.2 -ac 2".split(), wav.with_name(f"a.{suffix}")
    )
    recording = SimpleNamespace(original_path=lambda: path, filename=NAME, title=TITLE)
    episode = SimpleNamespace(recording=recording, duration=7200, starred=CLIPS)
    texts = {format: timeline_of(episode, format) for format in ("otio", "xml", "fcpxml")}
    edges = [(start + round(x.start * rate), start + round(x.end * rate)) for x in PARTS]
    expected = [(title, *x) for title, x in zip(["Clip", TITLE, TITLE], edges, strict=True)]

    for adapter, text, sounds in [("otio_json", texts["otio"], 1), ("fcp_xml", texts["xml"], 2)]:
        tracks = otio.adapters.read_from_string(text, adapter).tracks
        assert [x.kind for x in tracks] == ["Video"] * bool(video) + ["Audio"] * sounds
        for track in tracks:
            ranges = [
                (x.name, x.source_range.start_time, x.source_range.end_time_exclusive())
                for x in track
            ]
            assert [(name, a.value, b.value) for name, a, b in ranges] == expected
            assert track[0].source_range.start_time.rate == pytest.approx(float(rate), abs=1e-9)
            url = track[0].media_reference.target_url
            assert unquote(url).removeprefix("file://localhost/") == NAME

    premiere = etree.fromstring(texts["xml"].encode())
    assert premiere.findtext(".//file/timecode/string").replace(";", ":") == "01:00:00:00"
    assert premiere.findtext(".//file/timecode/displayformat") == counting
    firsts = premiere.xpath("//track/clipitem[1]/@id")
    assert premiere.find(".//clipitem").xpath("link/linkclipref/text()") == firsts

    def frames(element, name):
        return Fraction(element.get(name).removesuffix("s")) * rate

    final_cut = etree.fromstring(texts["fcpxml"].encode())
    asset, clips = final_cut.find(".//asset"), final_cut.findall(".//spine/asset-clip")
    assert (unquote(asset.get("src")), frames(asset, "start")) == (NAME, start)
    assert (asset.get("hasVideo") == "1", clips[0].get("tcFormat")) == (bool(video), counting)
    assert frames(final_cut.find(".//format"), "frameDuration") == 1
    found = [(x.get("name"), frames(x, "start"), frames(x, "duration")) for x in clips]
    assert [(name, at, at + length) for name, at, length in found] == expected
    assert frames(clips[2], "offset") == found[0][2] + found[1][2]


def packets(path):
    with open_media(path) as media:
        return [bytes(packet) for packet in media.container.demux(media.stream)]


@pytest.mark.parametrize(
    ("source", "format"), [("mp3", "mp3"), ("m4a", "m4a"), ("flac", "mp3"), ("mp3", "m4a")]
)
def test_an_episode_gets_chapters_and_keeps_the_rest(wav, source, format):
    Image.new("RGB", (16, 16), "red").save(cover := wav.with_name("cover.png"))
    old = wav.with_name("old.txt")
    old.write_text(";FFMETADATA1\nartist=Zoë\n[CHAPTER]\nTIMEBASE=1/1\nSTART=0\nEND=2\ntitle=Old\n")
    options = "-map 0 -map 1 -map_metadata 2 -c:v copy -disposition:v attached_pic"
    path = ffmpeg(
        "-i", wav, "-i", cover, "-i", old, *options.split(), wav.with_name(f"in.{source}")
    )
    write_chaptered(path, CHAPTERS, "Title", "Show", out := wav.with_name(f"out.{format}"))

    assert read_chapters(out) == [(x.span.start, x.title) for x in CHAPTERS]
    shown = subprocess.check_output(
        ["ffprobe", "-v", "error", "-show_chapters", "-of", "json", out]
    )
    listed = [(float(x["start_time"]), x["tags"]["title"]) for x in json.loads(shown)["chapters"]]
    assert listed == read_chapters(out)
    assert read_tags(out)["artist"] == "Zoë"
    with open_container(out) as container:
        assert bytes(next(container.demux(video=0))) == cover.read_bytes()
    assert (packets(out) == packets(path)) == (source == format)
    before, after = read_audio(path)[:30_000], read_audio(out)[:30_000]
    assert np.corrcoef(before, after)[0, 1] > 0.99


def test_an_mp3_without_tags_gets_its_chapters_in_order(wav):
    path = ffmpeg("-i", wav, "-id3v2_version", 0, wav.with_name("bare.mp3"))
    write_chaptered(path, CHAPTERS, "Title", "Show", out := wav.with_name("out.mp3"))
    tags = id3.ID3(out)
    assert tags.getall("CTOC")[0].child_element_ids == [x.element_id for x in tags.getall("CHAP")]
    assert out.read_bytes().endswith(path.read_bytes())


def test_hours_of_encoding_are_refused(wav):
    with pytest.raises(AudioError, match="limited to 2 hours"):
        write_chaptered(wav, [Chapter(Span(0, 7201), "All")], "", "", wav.with_name("out.mp3"))


@pytest.mark.django_db
def test_downloads_carry_the_edits(logged_in, user, tmp_path):
    editor = Editor(logged_in, recording := make_conversation())
    assert b"no starred clips" in logged_in.get(editor.url("hand_off", "xml")).content
    assert logged_in.get(editor.url("hand_off", "wav")).status_code == 404
    editor.mark(0, title=TITLE, starred=True)
    address, token = f"/api/recordings/{recording.pk}/hand-off/otio", issue_token(user)
    text = logged_in.get(address, headers={"Authorization": f"Bearer {token}"}).getvalue().decode()
    (clip,) = otio.adapters.read_from_string(text).find_clips()
    assert (clip.name, unquote(clip.media_reference.target_url)) == (TITLE, recording.filename)

    editor.change("add-chapter", start=26)
    editor.change("name-chapter", key=recording.chapters.last().pk, title=TITLE)
    (out := tmp_path / "out").write_bytes(logged_in.get(editor.url("hand_off", "m4a")).getvalue())
    assert read_chapters(out) == [(x.start, x.title) for x in recording.chapters.all()]
    assert read_chapters(out)[-1][1] == TITLE
