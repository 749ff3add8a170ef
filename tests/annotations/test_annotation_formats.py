import pytest

from detection.annotations import MAX_BYTES, parse_annotations, read_annotations
from detection.annotations.mapping import to_events
from detection.core.errors import AnnotationError
from tests.annotations import annotation_samples as samples
from tests.annotations.annotation_samples import read, textgrid


def events_of(data):
    events = to_events(parse_annotations(data).rows)
    return [(e.span.start, e.span.end, e.label, e.speaker, e.gender) for e in events]


def test_transcriber_turns_backgrounds_and_events():
    assert events_of(samples.TRS) == [
        (1, 3, "music", "", ""),
        (2, 9, "speech", "Hôte", "female"),
        (4, 8, "laughter", "", ""),
        (9, 12, "applause", "", ""),
        (9, 12, "speech", "Hôte", "female"),
        (9, 12, "speech", "Invité", ""),
    ]
    assert parse_annotations(samples.TRS).approximate


def test_transcriber_codes_are_labels_with_exact_times():
    turn = '<Turn startTime="0" endTime="4"><Sync time="0"/>HA+FA<Sync time="3"/>MU1</Turn>'
    data = f"<Trans><Episode><Section>{turn}</Section></Episode></Trans>".encode()
    assert read(data) == [(0, 3, "HA"), (0, 3, "FA"), (3, 4, "MU1")]
    assert not parse_annotations(data).approximate


def test_elan_words_are_speech_and_referring_tiers_take_their_times():
    assert events_of(samples.EAF) == [
        (0.5, 2.5, "laughter", "", ""),
        (0.5, 2.5, "speech", "Host", ""),
    ]
    assert "without times" in parse_annotations(samples.EAF).warnings[0]


def test_elan_counts_from_the_media_s_time_origin():
    assert read(samples.EAF.replace(b"MEDIA_URL", b'TIME_ORIGIN="2000" MEDIA_URL'))[0][:2] == (
        2.5,
        4.5,
    )


def test_an_elan_annotation_that_refers_to_itself_is_left_out():
    assert len(read(samples.EAF.replace(b'ANNOTATION_REF="a1"', b'ANNOTATION_REF="a3"'))) == 1


def test_a_textgrid_s_tiers_say_what_their_texts_are():
    data = textgrid(
        ("words", [(0, 1, "music"), (1, 2, "[laughs]"), (2, 3, "")]),
        ("Applause", [(3, 4, "x")]),
        ("speaker", [(4, 5, "Host A")]),
        ("sounds", [(5, 6, "music"), (6, 7, "jingle")]),
    )
    assert [event[2:4] for event in events_of(data)] == [
        ("speech", ""),
        ("laughter", ""),
        ("applause", ""),
        ("speech", "Host A"),
        ("music", ""),
        ("jingle", ""),
    ]


def test_a_textgrid_with_exponents_and_no_final_newline():
    assert read(textgrid(("a", [("5e-05", 1, "music")])).rstrip()) == [(0.00005, 1, "music")]


def test_a_textgrid_s_layout_does_not_matter():
    data = b'File type = "ooTextFile"\n"TextGrid"\n0 9 <exists> 1\n"IntervalTier" "a" 0 9 2\n'
    assert read(data + b'0 1.5 "music"\n1.5 9 "a ""b"" 3"') == [
        (0, 1.5, "music"),
        (1.5, 9, 'a "b" 3'),
    ]


def test_label_studio_reads_one_annotation_a_task():
    annotations = parse_annotations(samples.LABEL_STUDIO)
    assert read(samples.LABEL_STUDIO) == [(1, 2, "Music")]
    assert annotations.recordings == ("/data/upload/1/0a1b2c3d-talk.wav", "news.mp3")
    assert len(annotations.warnings) == 2


def test_label_studio_s_short_export():
    data = '[{"audio": "a.wav", "label": [{"start": 1, "end": 2, "labels": ["x", "y"]}]}]'
    assert read(data) == [(1, 2, "x"), (1, 2, "y")]


def test_rttm_speakers_and_sounds():
    assert events_of(samples.RTTM) == [
        (1.5, 3.75, "speech", "host", "female"),
        (4, 5, "laughter", "", ""),
        (5, 7, "music", "", ""),
    ]


def test_srt_cues():
    assert events_of(samples.SRT) == [
        (1, 3.5, "speech", "HOST", ""),
        (4, 6, "laughter", "", ""),
        (7, 9, "applause", "", ""),
        (7, 9, "speech", "HOST", ""),
        (3600, 3602, "music", "", ""),
    ]
    assert parse_annotations(samples.SRT).approximate


@pytest.mark.parametrize(
    "data",
    [
        "1\n00:00:01,000 --> 00:00:02,000\n[a]\n2\n00:00:03,000 --> 00:00:04,000\n[b]",
        "\n1\n0:0:1.0 --> 0:0:2.0\n[a]\n \n\n2\n00:00:03,000-->00:00:04,000\n(b)\n",
        "WEBVTT\nKind: captions\n\n00:01.000 --> 00:02.000\n \n[a]\n\n00:03.000 --> 00:04.000\n[b]",
    ],
)
def test_untidy_subtitles(data):
    assert read(data) == [(1, 2, "a"), (3, 4, "b")]


def test_webvtt_cues():
    assert events_of(samples.VTT) == [(1, 3.5, "laughter", "", ""), (1, 3.5, "speech", "A & B", "")]


def test_json_events_keep_their_scores():
    data = b'{"events": [{"start": 1, "end": 2, "label": "music", "score": 0.75, "speaker": null}]}'
    assert [(e.label, e.score) for e in to_events(parse_annotations(data).rows)] == [
        ("music", 0.75)
    ]


@pytest.mark.parametrize("data", [b"", b"\xef\xbb\xbf\n", b"onset\toffset\tevent_label\n", b"[]"])
def test_a_file_without_events_says_so(data):
    assert parse_annotations(data).warnings == ("The file holds no events.",)


@pytest.mark.parametrize(
    ("data", "message"),
    [
        (b'<!DOCTYPE Trans [<!ENTITY a "aa">]><Trans>&a;</Trans>', "entities"),
        (samples.TRS[:-20], "XML is damaged: .* line"),
        (samples.TRS.replace(b'endTime="9"', b'endTime="x"'), "Turn 2: the end “x”"),
        (b"<html></html>", "neither a Transcriber nor an ELAN"),
        (samples.RTTM + b"SPEAKER talk 1 8 1\n", "Line 7: there are 5 fields"),
        (samples.RTTM.replace(b"2.25", b"-2"), "Line 3: the duration “-2” is negative"),
        (samples.SRT.replace(b"00:00:06,000", b"soon"), "Line 6: "),
        (samples.SRT.replace(b"00:00:06,000", b"00:00:02,000"), "Line 6: the end"),
        (textgrid(("a", [(0, 1, "x"), (1, 2, "y")])).rpartition(b"intervals [")[0], "cut short"),
        (textgrid(("a", [(0, 1, "x")])) + b'xmin = 1\nxmax = 2\ntext = "y"', "number of entries"),
        (textgrid(("a", [(-1, 2, "x")])), "negative"),
        (textgrid(("a", [(0, 1, 'x"y'), (1, 2, "z")])), "Line 18: .* not properly closed"),
        (textgrid(("a", [(0, 1, "x"), (3, 2, "y")])), "Tier “a”, interval 2: the end"),
        (b'{"events": [{"start": 1, "end": 2}, {"start": 3}]}', "Event 2: the end is missing"),
        (b'{"events": [1,\n}', "JSON is damaged: .* line 2"),
        (b'// note\n{"events": []}', "JSON is damaged: .* line 1"),
        (b'{"name": "a package"}', "neither events, a transcript nor Label Studio"),
        (b'[{"a":' * 100_000, "JSON is damaged"),
        (b"RIFF\x24\x08\x00\x00WAVEfmt \x10\x00\x00\x00\x01\x00", "nor text"),
        (b"PK\x03\x04 and no more", "not an xlsx workbook"),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_a_damaged_file_names_the_cause(data, message):
    with pytest.raises(AnnotationError, match=message):
        parse_annotations(data)


def test_a_file_over_the_limit_is_refused(tmp_path):
    with (path := tmp_path / "huge.csv").open("wb") as file:
        file.truncate(MAX_BYTES + 1)
    with pytest.raises(AnnotationError, match="20 MB"):
        read_annotations(path)
