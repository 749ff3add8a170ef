import csv
import io

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from praatio import textgrid
from pyannote.database.util import load_rttm

from detection.annotations import parse_annotations
from detection.annotations.mapping import to_events
from detection.core.events import LABELS, Event, Span
from detection.exports.catalogue import EXPORTS
from detection.exports.episode import EpisodeContent, safe_filename
from detection.exports.rows import to_csv

EVENTS = [
    Event(Span(0, 12), "music", 0.9),
    Event(Span(4, 9), "speech", 0.8, "The host", "female"),
    Event(Span(8, 10), "speech", 0.8, "The host", "female"),
    Event(Span(10.5, 15), "speech", 0.8, "S2", "male"),
    Event(Span(15, 17), "laughter", 0.7),
    Event(Span(20, 25), "music", 0.9),
]
VOICES = [("", ""), ("S1", "male"), ("=1+1", "female"), ('"Ü",<b>', ""), ("-(x)", "male")]


@st.composite
def events(draw):
    start, length = draw(st.integers(0, 10**7)), draw(st.integers(1, 10**5))
    label = draw(st.sampled_from([*LABELS, "speech", "speech", "jingle", "@ident"]))
    voice = draw(st.sampled_from(VOICES)) if label == "speech" else ("", "")
    return Event(Span(start / 1000, (start + length) / 1000), label, 1.0, *voice)


@pytest.mark.parametrize("key", ["csv", "json", "audacity", "textgrid", "rttm"])
@settings(max_examples=40)
@given(written=st.lists(events(), max_size=8))
def test_our_readers_read_back_what_we_write(key, written):
    text = EXPORTS[key].write(EpisodeContent("An episode", 100, written))
    assert sorted(to_events(parse_annotations(text.encode()).rows)) == sorted(written)


@pytest.mark.parametrize("key", EXPORTS)
def test_an_empty_episode_exports(key):
    assert len(EXPORTS[key].write(EpisodeContent("", 0.0)).encode()) < 500


def test_praatio_accepts_the_textgrid_with_overlaps_on_further_tiers(tmp_path):
    (path := tmp_path / "a.TextGrid").write_text(
        EXPORTS["textgrid"].write(EpisodeContent("a", 30, EVENTS))
    )
    grid = textgrid.openTextgrid(
        str(path), True, reportingMode="error", duplicateNamesMode="rename"
    )
    assert len(grid.tiers) == 5
    assert all(sum(end - start for start, end, _ in tier.entries) == 30 for tier in grid.tiers)


def test_pyannote_finds_only_speakers_in_the_rttm(tmp_path):
    text = EXPORTS["rttm"].write(EpisodeContent("My show", 30, EVENTS))
    (path := tmp_path / "a.rttm").write_text(text)
    assert load_rttm(path)["My_show"].labels() == ["S2", "The_host"]
    assert {len(line.split(" ")) for line in text.splitlines()} == {10}


def test_the_music_log_does_not_split_a_bed_at_a_short_pause():
    assert EXPORTS["music-log"].write(EpisodeContent("a", 30, EVENTS)).splitlines() == [
        "start,end,length,use",
        "0,4,4,alone",
        "4,12,8,under speech",
        "20,25,5,alone",
    ]


def test_a_spreadsheet_runs_no_text_and_keeps_numbers():
    text = to_csv([["=A1", " +1", "\t@x", "-y", -1.5, None, "a\r=b"]])
    cells = next(csv.reader(io.StringIO(text, newline="")))
    assert cells == ["'=A1", "' +1", "'\t@x", "'-y", "-1.5", "", "a\r=b"]


@pytest.mark.parametrize(
    ("title", "name"),
    [
        ("../../etc/passwd", "etc passwd"),
        ('a\r\nb: "c"?', "a b c"),
        ("CON", "CON_"),
        ("..", "untitled"),
        ("x\u202egpj.exe", "x gpj.exe"),
        ("笑" * 100, "笑" * 50),
    ],
)
def test_file_names(title, name):
    assert safe_filename(title) == name
