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
from detection.exports.episode import EpisodeContent, safe_filename
from detection.exports.formats import EXPORTS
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


def logged(music, speech=(), more=(), **details):
    events = [Event(Span(*x), "music") for x in music] + [Event(Span(*x), "speech") for x in speech]
    episode = EpisodeContent("a", 300, [*events, *more], **details)
    return EXPORTS["music-log"].write(episode).splitlines()[1:]


@pytest.mark.parametrize(
    ("music", "speech", "pieces"),
    [
        ([(0, 40), (46, 80)], [(20, 23), (40, 46)], [(0, 80)]),
        ([(0, 40), (46, 50), (51, 80)], [(40, 46)], [(0, 80)]),
        ([(0, 3), (7, 10), (15, 18), (22, 90)], [(18, 22)], [(0, 18), (22, 90)]),
        ([(0, 12), (19, 30)], [(1, 30)], [(0, 12), (19, 30)]),
        ([(0, 90), (95, 99)], [(90, 95)], [(0, 90), (95, 99)]),
        ([(0, 90), (105, 200)], [], [(0, 90), (105, 200)]),
    ],
)
def test_a_piece_of_music_goes_on_through_an_aside_but_not_an_item(music, speech, pieces):
    assert [tuple(map(float, x.split(",")[:2])) for x in logged(music, speech)] == pieces


def test_a_piece_has_its_seconds_its_sounds_and_only_the_times_that_are_known():
    sounds = [Event(Span(4, 7), "Ident"), Event(Span(19.5, 40), "Advert")]
    start = "4.0,20.0,16.0,under speech,5.0,10.0,Ident,"
    for aired, rest in {
        "": ",,",
        "1959": "1959,,",
        "2024-03-04": "2024-03-04,,",
        "2024-12-31T23:59:58": "2025-01-01,2025-01-01 00:00:02,2025-01-01 00:00:18",
    }.items():
        rows = logged([(4, 9), (10, 20)], [(9, 30)], sounds, aired=aired, identifier="T-1")
        assert rows == [f"{start}{rest},T-1,a"]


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
