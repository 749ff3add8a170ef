"""A table is read only when every row and every column of times is accounted for."""

import io
import json
import zipfile

import pytest

from detection.annotations import parse_annotations
from detection.annotations.mapping import to_events
from detection.annotations.times import UnitError
from detection.core.errors import AnnotationError
from tests.annotations.annotation_samples import heard, read, workbook

SOUNDS = [(2, 5.5, "music"), (8, 9.2, "laughter")]
TALK = [(2, 5.5, "speech", "Ida"), (8, 9.2, "speech", "Omar")]
WORDS = [row[:3] for row in TALK]
BARE = [(2, 5.5, "unlabelled"), (8, 9.2, "unlabelled")]
RAVEN = "Selection\tView\tChannel\tBegin Time (s)\tEnd Time (s)\tLow Freq (Hz)\tHigh Freq (Hz)"
AUDITION = "Name\tStart\tDuration\tTime Format\tType\tDescription\n"
STUDIO = json.dumps([{"start": a, "end": b, "labels": [label]} for a, b, label in SOUNDS])

READ = {
    "samples at a rate in each row": (
        AUDITION + "music\t88200\t154350\t44100 Hz\tCue\t\nlaugh\t352800\t52920\t44100 Hz\tCue\t",
        SOUNDS,
    ),
    "timecodes at a rate in each row": (
        AUDITION + "music\t00:00:02:00\t00:00:03:15\t30 fps\tCue\n"
        "laugh\t00:00:08:00\t00:00:01:06\t30 fps\tCue",
        SOUNDS,
    ),
    "samples beside their rate": (
        "start_sample,end_sample,sr,label\n200,550,100,music\n800,920,100,laugh",
        SOUNDS,
    ),
    "seconds beside a sample rate": (
        "start,end,sr,label\n2,5.5,8000,music\n8,9.2,8000,laugh",
        SOUNDS,
    ),
    "a rate in the header": (
        "start (100 Hz),end (100 Hz),label\n200,550,music\n800,920,laugh",
        SOUNDS,
    ),
    "a unit on the start alone": ("start_ms,end,label\n2000,5500,music\n8000,9200,laugh", SOUNDS),
    "seconds and frames": (
        "start_frame,end_frame,start,end,label\n50,138,2,5.5,music\n200,230,8,9.2,laugh",
        SOUNDS,
    ),
    "a duration in another unit": (
        "start,end,dur,label\n2,5.5,3500,music\n8,9.2,1200,laugh",
        SOUNDS,
    ),
    "unnamed markers": (
        AUDITION + "\t0:02\t0:03.5\tdecimal\tCue\n\t0:08\t0:01.2\tdecimal\tCue",
        BARE,
    ),
    "Reaper's marker": (
        "#,Name,Start,End,Length\nM1,applause,0:01.250,,\nR1,music,0:02.000,0:05.500,0:03.500",
        [(1.25, 1.25, "applause"), SOUNDS[0]],
    ),
    "Raven without labels": (
        f"{RAVEN}\n1\tSpectrogram 1\t1\t2\t5.5\t90\t800\n2\tSpectrogram 1\t1\t8\t9.2\t70\t950",
        BARE,
    ),
    "Raven's two views": (
        f"{RAVEN}\tSpecies\n1\tWaveform 1\t1\t2\t5.5\t90\t800\towl\n"
        "1\tSpectrogram 1\t1\t2\t5.5\t90\t800\towl",
        [(2, 5.5, "owl")],
    ),
    "bookkeeping": ("start,end,annotator,day\n2,5.5,ida,2026-01-02\n8,9.2,ida,2026-01-03", BARE),
    "JSON beside the times": ('start,end,meta\n2,5.5,"{""a"": 1}"\n8,9.2,"{""a"": 2}"', BARE),
    "paths after the times": ("2\t5.5\tC:\\audio\\one\n8\t9.2\tC:\\audio\\one", BARE),
    "no label filled in": ("start,end,label\n2,5.5,\n8,9.2,", BARE),
    "short paths": ("start,end,clip\n2,5.5,clips/a\n8,9.2,clips/a", BARE),
    "phrases": ("start;end;text\n2;5,5;Bonsoir à tous\n8;9,2;Merci bien", WORDS),
    "a channel before the times": ("a 1 2 5.5 music\na 1 8 9.2 laugh", SOUNDS),
    "ELAN's words under an utterance": (
        "tx\tIda\t2\t5.5\t3.5\tGood evening.\nwords\tIda\t2\t3\t1\tGood\n"
        "translation\tIda\t2\t5.5\t3.5\tBonsoir",
        TALK[:1],
    ),
    "scores alone": ("2\t5.5\t0.91\n8\t9.2\t0.4", BARE),
    "a list of labels": ("start,end,label\n2,5.5,['music']\n8,9.2,['laugh']", SOUNDS),
    "sentences": ("start,end,text\n2,5.5,Good evening.\n8,9.2,Yes", WORDS),
    "sentences, no header": ("2\t5.5\tSo this is where it began\n8\t9.2\tReally?", WORDS),
    "sentences between spaces": ("2 5.5 So this is where it began\n8 9.2 It was in 1990.", WORDS),
    "sentences in Japanese": ("2,5.5,こんばんは、ニュースの時間です。\n8,9.2,はい。", WORDS),
    "sentences in Russian": ("start;end;x\n2;5,5;Добрый вечер, дорогие друзья.\n8;9,2;Да.", WORDS),
    "one word a row": ("word,start,end\nmusic,2,5.5\nhall,8,9.2", WORDS),
    "a sentence among labels": (
        "start,end,label\n0,1,jingle\n2,5.5,Here is the news at ten.\n8,9.2,laugh",
        [(0, 1, "jingle"), WORDS[0], SOUNDS[1]],
    ),
    "sounds in a transcript": ("start,end,text\n2,5.5,♪ la la ♪\n8,9.2,[laughs]", SOUNDS),
    "labels under text": ("tmin,text,tmax\n2,music,5.5\n8,laugh,9.2", SOUNDS),
    "a long label": ("2\t5.5\tCar passing by, far away", [(2, 5.5, "Car passing by, far away")]),
    "speakers and words": ("start,end,speaker,text\n2,5.5,Ida,hello\n8,9.2,Omar,music", TALK),
    "names and words": ("name,start,end,text\nIda,2,5.5,Hello there.\nOmar,8,9.2,Hi.", TALK),
    "speakers before, no header": ("Ida,2,5.5,Here is the news.\nOmar,8,9.2,Thank you.", TALK),
    "speakers after, no header": ("2,5.5,Ida,Here is the news.\n8,9.2,Omar,Thank you.", TALK),
    "an empty label column": ("start,end,label,speaker\n2,5.5,,Ida\n8,9.2,,Omar", TALK),
    "an empty label column, no header": ("2\t5.5\t\tIda\n8\t9.2\t\tOmar", TALK),
    "ELAN's tiers without text": ("music\t\t2\t5.5\t3.5\t\nlaughter\t\t8\t9.2\t1.2\t", SOUNDS),
    "ELAN's tiers without durations": ("Ida\tIda\t2\t5.5\thello\nOmar\tOmar\t8\t9.2\thi", TALK),
    "ELAN's clock and milliseconds": (
        "sfx\t\t00:00:02.000\t2000\t00:00:05.500\t5500\tmusic\n"
        "sfx\t\t00:00:08.000\t8000\t00:00:09.200\t9200\tlaugh",
        SOUNDS,
    ),
    "ELAN's tiers as columns": (
        "Begin Time - msec\tEnd Time - msec\tsfx\tcrowd\n2000\t5500\tmusic\t\n8000\t9200\t\tlaugh",
        SOUNDS,
    ),
    "Praat's table": ("tmin\ttier\ttext\ttmax\n2\tmusic\tx\t5.5\n8\tlaughter\tx\t9.2", SOUNDS),
    "Label Studio's CSV": ('id,audio,label\n4,a.wav,"' + STUDIO.replace('"', '""') + '"', SOUNDS),
    "JSON rows": ('[[2, 5.5, "music"], [8, 9.2, "laugh"]]', SOUNDS),
    "long stretches with decimals": (
        "0\t1800.5\tspeech\n1800.5\t4000\tmusic",
        [(0, 1800.5, "speech"), (1800.5, 4000, "music")],
    ),
    "a log of more than a day": (
        "2\t5.5\tmusic\n90000.5\t90010.25\tspeech",
        [SOUNDS[0], (90000.5, 90010.25, "speech")],
    ),
    "a row for each word": (
        "a 1 2 2.5 we\na 1 8 8.2 are",
        [(2, 2.5, "speech"), (8, 8.2, "speech")],
    ),
    "typed ranges": ("0:02 - 0:05.5 - music\n0:08–0:09.2 laugh", SOUNDS),
    "tiers named for a sound and more": (
        "Music (bed)\t\t2\t5.5\t3.5\t\nLaughter_A\tIda\t8\t9.2\t1.2\t",
        SOUNDS,
    ),
    "tiers named for other sounds": (
        "door\t\t2\t5.5\t3.5\t\nmusic\t\t8\t9.2\t1.2\t",
        [(2, 5.5, "door"), (8, 9.2, "music")],
    ),
    "languages as labels": ("2,5.5,es\n8,9.2,it", [(2, 5.5, "es"), (8, 9.2, "it")]),
    "Russian sentences": ("2,5.5,сегодня мы говорим о погоде\n8,9.2,а что было вчера", WORDS),
    "Kaldi's segments": ("tape-001 tape 2 5.5\ntape-002 tape 8 9.2", BARE),
    "spans of a tier without any text": ("default\t\t2\t5.5\t3.5\t\ndefault\t\t8\t9.2\t1.2", BARE),
    "Raven's table of several files": (
        f"{RAVEN}\tBegin File\tFile Offset (s)\tAnnotation\n"
        "1\tSpectrogram 1\t1\t2\t5.5\t0\t900\ta.wav\t2\tmusic\n"
        "2\tSpectrogram 1\t1\t68\t69.2\t0\t900\tb.wav\t8\tlaugh",
        SOUNDS,
    ),
    "chapters in whole seconds": (
        "0,300,intro\n300,900,interview",
        [(0, 300, "intro"), (300, 900, "interview")],
    ),
}


@pytest.mark.parametrize("name", READ)
def test_tables_that_can_be_read_one_way(name):
    text, events = READ[name]
    assert heard(text) == events


IN_OTHER_UNITS = [
    ("start\tend\ttext\n2000\t5500\tGood evening to you all.\n8000\t9200\tThank you.", "ms", WORDS),
    ("sfx\t\t2000\t5500\t3500\tmusic\nsfx\t\t8000\t9200\t1200\tlaugh", "ms", SOUNDS),
    ("2000.0,5500.0,music", "ms", SOUNDS[:1]),
    ("90000.5,94000,dog\n95000,99000,dog", "ms", [(90.0005, 94, "dog"), (95, 99, "dog")]),
    ("start,end\n2000,5500\n8000,9200", "ms", BARE),
    ("start,end,label\n2000,2300,dog\n8000,8400,dog", "ms", [(2, 2.3, "dog"), (8, 8.4, "dog")]),
    ('[{"start": 2000, "end": 5500, "label": "music"}]', "ms", SOUNDS[:1]),
    (workbook(Labels=[["start", "end", "label"], [2000, 5500, "music"]]), "ms", SOUNDS[:1]),
    ("32000\t88000\tmusic\n128000\t147200\tlaugh", "samples@16000", SOUNDS),
    ("start_sample,end_sample,label\n200,550,music\n800,920,laugh", "100 Hz", SOUNDS),
    ("20000000 55000000 music\n80000000 92000000 laugh", "100ns", SOUNDS),
    ("100,275,music\n400,460,laugh", "frames@50", SOUNDS),
    (
        "Marker Name\tIn\tOut\tMarker Type\nmusic\t00:00:02:00\t00:00:05:12\tComment",
        "24 fps",
        SOUNDS[:1],
    ),
    ("00:00:02:00,00:00:05:15,music\n0:08,9.2s,laugh", "frames@30", SOUNDS),
    (
        "in,out,label\n00:10:00;00,00:10:01;00,music",
        "frames@29.97",
        [(599.9994, 601.0004, "music")],
    ),
    ("0,1800,speech\n1800,3600,music", "s", [(0, 1800, "speech"), (1800, 3600, "music")]),
]


@pytest.mark.parametrize(("text", "unit", "events"), IN_OTHER_UNITS, ids=range(len(IN_OTHER_UNITS)))
def test_other_units_are_refused_until_they_are_stated(text, unit, events):
    with pytest.raises(UnitError, match=r"State the\w* unit"):
        heard(text)
    assert heard(text, unit) == events


def test_the_audio_s_length_settles_whole_numbers():
    assert heard("0,1800,speech\n1800,3600,music", duration=3600)[1] == (1800, 3600, "music")
    with pytest.raises(UnitError, match="in a recording of 20 s"):
        heard("50,138,music\n200,430,speech", duration=20)


def test_a_file_s_own_unit_wins_and_says_so():
    annotations = parse_annotations(b"start (s),end (s),label\n2,5.5,music", "ms")
    assert annotations.rows[0].span.end == 5.5
    assert "its own unit" in annotations.warnings[0]


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("start,end,label\n00:00:02:10,00:00:05:00,laugh\n8,9.2,music", "Line 2: .* timecode"),
        ("start,end,label\n0:02:x,0:05:y,laugh\n8,9.2,music", "Line 2: the start"),
        ("2.5\n8,9.2,music\n10,12,music", "Line 1: the end is missing"),
        ("0,music\n8,9.2,music\n10,12,music", "Line 1: the end"),
        ("2.5,laugh\n8,9.2,music\n10,12,music", "Line 1: the end"),
        ("start,end,label,start,end,label\n2,5,music,11,12,laugh\n8,9,music,40,44,laugh", "agree"),
        ("start,end,duration,label\n2,5.5,3.5,music\n8,9.2,7.1,laugh", "Line 3: .*“duration”"),
        ("2,5.5,61.5,70,music\n8,9.2,75.1,80,laugh", "Column . holds numbers"),
        ("2,5.5,3\n8,9.2,7", "Column 3 holds numbers"),
        ("2,5.5,music\n8,9.2,laugh,10,12,music\n20,22,music", "Line 2: there are more numbers"),
        ("start,end,label\n2,5.5,music\n8,9.2,1.2", "Line 3: the label “1.2” is a number"),
        ('start,end,label\n2,5.5,"{""kind"": ""music""}"', "Line 2: .* is JSON"),
        ("audio,id,label,annotator\na.wav,1,music,1", "“id” and “annotator” do not name"),
        ("rank,votes,title\n1,340,Evening news\n2,210,Late show", "do not name a start"),
        ("time,confidence,label\n0.2,0.9,music\n0.4,0.8,music", "do not name a start"),
        ("start,end,music,speech\n2,5.5,1,0\n8,9.2,0,1", "a figure for one label"),
        ("start,end,scene,mood\n2,5.5,park,calm\n8,9.2,road,tense", "“scene” or “mood”"),
        ("Marker Name\tIn\tOut\nmusic\t00:00:02:00\t00:00:05:12", "frame timecode"),
    ],
)
def test_what_cannot_be_accounted_for_is_refused(text, message):
    with pytest.raises(AnnotationError, match=message):
        heard(text)


@pytest.mark.parametrize(
    ("text", "warning"),
    [
        ("start,end,label\n2,5.5,music\n8,9.2,", "Rows without a label, left out: 1."),
        ("label,start,end\nmusic,2,5.5\nTotal,2,5.5", "Line 3 is a total, and is left out."),
        ("20,2.5,a\n40,3.5,b\n60,1.5,c", "No header: the second time is read as a duration."),
        ("2,5.5,Dog\n8,9.2,dog", "Labels that differ only in spelling: “Dog” and “dog”."),
        ("start,end,label\n", "The file holds no events."),
    ],
)
def test_what_is_left_out_or_assumed_is_said(text, warning):
    assert parse_annotations(text.encode()).warnings == (warning,)


def test_a_stated_unit_must_be_plausible_too():
    with pytest.raises(UnitError, match=r"no row lasts over 3 ms"):
        heard("2,5,music\n8,9,laugh", "ms")


@pytest.mark.parametrize("unit", ["ms", "frames@25", "samples@16000"])
def test_a_unit_stated_for_many_files_spares_those_in_seconds(unit):
    data = b"2.0\t5.500\tmusic\n8.0\t9.2\tlaugh"
    assert heard(data, unit) == SOUNDS
    assert "read as seconds" in parse_annotations(data, unit).warnings[0]
    assert heard("2000.5,5500,music", "ms") == [(2.0005, 5.5, "music")]


def test_an_unknown_unit_is_refused():
    with pytest.raises(AnnotationError, match="“samples” is not a unit"):
        heard("2,5.5,music", "samples")


@pytest.mark.parametrize("column", ["source_file", "clip", "video url"])
def test_paths_name_recordings(column):
    text = f"start_seconds,stop_seconds,{column}\n2,5.5,/srv/a.flac\n8,9.2,/srv/b.flac"
    assert parse_annotations(text.encode()).recordings == ("/srv/a.flac", "/srv/b.flac")
    assert heard(text) == BARE


def test_speakers_beside_an_empty_label_column_are_not_printed_as_labels():
    assert read("start,end,label,speaker\n2,5.5,,Ida\n8,9.2,,Omar") == WORDS


@pytest.mark.parametrize(
    "text",
    [
        "onset,offset,event_label,confidence\n2,5.5,music,0.25",
        "start;end;label;score\n2;5,5;music;25 %",
        "a.wav\t2\t5.5\tmusic\t0.25",
        "2 5.5 music 0.25",
        '[{"start": 2, "end": 5.5, "label": "music", "probability": 0.25}]',
        "SPEAKER a 1 2 3.5 <NA> <NA> Ida 0.25 <NA>",
    ],
)
def test_another_system_s_scores_are_kept(text):
    assert [event.score for event in to_events(parse_annotations(text.encode()).rows)] == [0.25]


@pytest.mark.parametrize("rows", [1, 300])
def test_millions_of_cells_are_refused_before_any_is_built(rows):
    source = zipfile.ZipFile(io.BytesIO(workbook(Labels=[[1, 2, "music"]])))
    cells = (b"<row>" + b"<c><v>1</v></c>" * (3_000_000 // rows) + b"</row>") * rows
    with zipfile.ZipFile(file := io.BytesIO(), "w", zipfile.ZIP_DEFLATED, compresslevel=1) as book:
        for name in source.namelist():
            book.writestr(name, source.read(name).replace(b"<sheetData>", b"<sheetData>" + cells))
    with pytest.raises(AnnotationError, match="a million cells"):
        read(file.getvalue())
