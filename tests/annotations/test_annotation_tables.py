import datetime
import io
import zipfile

import pytest

from detection.annotations import parse_annotations
from detection.annotations.times import parse_time
from detection.core.errors import AnnotationError
from tests.annotations.annotation_samples import PETRIDIS, read, workbook

ROWS = [(1.5, 4.0, "music"), (62.25, 70.0, "people talking"), (80.0, 83.5, "rire")]
PLAIN = "1.5,4,music\n62.25,70,people talking\n80,83.5,rire\n"
HEADER = "start,end,label\n"

SAME_TABLE = {
    "no header": PLAIN,
    "header": HEADER + PLAIN,
    "tabs": (HEADER + PLAIN).replace(",", "\t"),
    "spaces": (HEADER + PLAIN).replace(",", "   "),
    "spaces, no header": PLAIN.replace(",", " "),
    "spaces after commas": (HEADER + PLAIN).replace(",", ", "),
    "decimal commas": (HEADER + PLAIN).replace(",", ";").replace(".", ","),
    "decimal commas and spaces": PLAIN.replace(",", " ").replace(".", ","),
    "quoted decimal commas": '"1,5",4,music\n"62,25",70,people talking\n80,"83,5",rire',
    "old Mac line ends": (HEADER + PLAIN).replace("\n", "\r"),
    "title and blank rows": "Episode 12, take 2\n\n" + HEADER + PLAIN.replace("\n", "\n,,\n"),
    "title, no header": "Episode 12,,\n" + PLAIN,
    "numbers in the title": "Season,2,episode,12\n" + HEADER + PLAIN,
    "Excel's separator line": "sep=;\n" + (HEADER + PLAIN).replace(",", ";"),
    "commented header": ("# onset offset label\n" + PLAIN).replace(",", " "),
    "repeated header": HEADER + PLAIN.replace("\n", "\n" + HEADER),
    "total": HEADER + PLAIN + "Total,157.5,\n",
    "French header": "Début,Fin,Étiquette\n" + PLAIN,
    "unknown header": "alku,loppu,luokka\n" + PLAIN,
    "camel case": "startTime,endTime,eventType\n" + PLAIN,
    "units row": HEADER + "ms,ms,\n1500,4000,music\n62250,70000,people talking\n80000,83500,rire",
    "milliseconds": "start (ms),end (ms),what\n1500,4000,music\n62250,70000,people talking\n"
    "80000,83500,rire",
    "clock": HEADER + "0:01.5,0:04,music\n00:01:02.250,1:10,people talking\n1:20,01:23.5,rire",
    "duration": "label,dur,onset\nmusic,2.5,1.5\npeople talking,7.75,62.25\nrire,3.5,80",
    "offset as start": "offset,dur,label\n1.5,2.5,music\n62.25,7.75,people talking\n80,3.5,rire",
    "duration, no header": "1.5,2.5,music\n62.25,7.75,people talking\n80,3.5,rire",
    "duration in Audacity's shape": "1.5\t2.5\tmusic\n62.25\t7.75\tpeople talking\n80\t3.5\trire",
    "label first": "music,1.5,4\npeople talking,62.25,70\nrire,80,83.5",
    "backwards": "music,4,1.5\npeople talking,70,62.25\nrire,83.5,80",
    "row numbers": "1,1.5,4,music\n2,62.25,70,people talking\n3,80,83.5,rire",
    "ids with gaps": "1,1.5,4,music\n7,62.25,70,people talking\n9,80,83.5,rire",
    "spaces in column names": ("Start time,End (s),Event label\n" + PLAIN).replace(",", " "),
    "pandas index": ",start,end,label\n0,1.5,4,music\n1,62.25,70,people talking\n2,80,83.5,rire",
    "duration before end": "1.5,2.5,4,music\n62.25,7.75,70,people talking\n80,3.5,83.5,rire",
    "ELAN's text export": "sounds\t\t0:01.5\t0:04\t0:02.5\tmusic\n"
    "talk\t\t1:02.25\t1:10\t0:07.75\tpeople talking\nsounds\t\t1:20\t1:23.5\t0:03.5\trire",
    "R's quotes": '1.5\t4\t"music"\n62.25\t70\t"people talking"\n80\t83.5\t"rire"',
    "Markdown": "| start | end | label |\n|---|--:|---|\n" + "".join(
        f"| {start} | {end} | {label} |\n" for start, end, label in ROWS
    ),
}  # fmt: skip


@pytest.mark.parametrize("name", SAME_TABLE)
def test_a_table_reads_the_same_however_it_is_written(name):
    assert read(SAME_TABLE[name]) == ROWS
    assert parse_annotations(SAME_TABLE[name].encode()).recordings == ()


@pytest.mark.parametrize(
    "encoding", ["utf-8", "utf-8-sig", "utf-16", "utf-16-le", "utf-16-be", "cp1252"]
)
def test_encodings(encoding):
    assert read("start;end;label\r\n1;2;générique\r\n".encode(encoding)) == [(1, 2, "générique")]


@pytest.mark.parametrize(
    ("text", "seconds"),
    [
        ("1:02:03,5", 3723.5),
        ("75:00", 4500),
        ("1m30s", 90),
        ("250 ms", 0.25),
        ("1,234.5", 1234.5),
        ("1.234,5", 1234.5),
        ("1\xa0234,5", 1234.5),
        ("１２", 12),
        ("1:75", None),
        ("1:75:00", None),
        ("00:01:02:03", None),
        ("1.2.3", None),
        ("1_000", None),
        ("nan", None),
        ("1e99", None),
    ],
)
def test_times(text, seconds):
    assert parse_time(text) == seconds


@pytest.mark.parametrize(
    ("text", "message"),
    [
        (HEADER + "1,2,a\n\nsoon,4,b\n", "Line 4: the start “soon” is not a time"),
        ("#N/A,2,a\n3,4,b\n5,6,c", "Line 1: the start “#N/A”"),
        ("1..5\t2\ta\n3\t4\tb\n5\t6\tc", "Line 1: the start “1..5”"),
        ("1\t2\ta\n5\t4\tb\n7\t8\tc", r"Line 2: the end \(4 s\) is before the start \(5 s\)"),
        (",2,a\n3,4,b\n5,6,c", "Line 1: the start is missing"),
        ("5\t4\tb\n", "Line 1: the end"),
        (HEADER + "-1,2,a", "Line 2: the start “-1” is negative"),
        (HEADER + "1,,a", "Line 2: the end is missing"),
        (HEADER + "1,5,2,5,a", "Line 2: there are more cells than column names"),
        ("1,5,2,5,a\n3,0,4,25,b", "both the columns and the decimals"),
        (HEADER + '1,2,"a\n3,4,b\n5,6,c"\n', "Line 2: a quotation mark is never closed"),
        ("start;end;label\n999.5;999.9;a\n1,200;1,300;b", "Line 3: “1,200” is ambiguous"),
        ("start_ms;end_ms;label\n1,200;1,300;b", "Line 2: “1,200” is ambiguous"),
        ("start_sample,end_sample,label\n0,16000,a", "samples or frames"),
        ("file,start,end,label\na.wav,1,2,x\n,3,4,y", "Line 3: the recording's name is missing"),
        ("Dear all,\nsee you at noon.", "Line 1: no format is recognised"),
        (HEADER + "x,y,z\n" * 100, "Line 4: .*\nMore rows are bad"),
    ],
)
def test_a_bad_table_names_the_line_and_the_cause(text, message):
    with pytest.raises(AnnotationError, match=message):
        read(text)


@pytest.mark.parametrize("skipped_lines", [0, 1])
def test_primary_and_secondary_labels(skipped_lines):
    rows = parse_annotations(PETRIDIS.split(b"\n", skipped_lines)[-1]).rows
    assert [(row.span.start, row.label, row.speaker) for row in rows] == [
        (0, "spk1", "spk1"),
        (0, "wind", ""),
        (2.5, "music", ""),
        (4, "spk2", "spk2"),
    ]


def test_whole_seconds_that_count_up_are_not_row_numbers():
    assert (
        read("0,1,a,0.9\n1,2,b,0.8") == read("0,1,0.9,a\n1,2,0.8,b") == [(0, 1, "a"), (1, 2, "b")]
    )


def test_recordings_that_are_named_by_number_stay_apart():
    assert parse_annotations(b"7,8.5,9,a\n7,10,12,b\n8,9.5,11,a").recordings == ("7", "8")


def test_primary_and_secondary_labels_between_spaces():
    assert read(PETRIDIS.replace(b"\t", b" ") + b"...") == read(PETRIDIS)


def test_our_own_columns_without_their_header():
    rows = parse_annotations(b"0\t2\tmusic\t\t\t0.9\n2\t4\tspeech\tHost\tfemale\t0.8\n").rows
    assert [(row.label, row.speaker, row.gender) for row in rows] == [
        ("music", "", ""),
        ("speech", "Host", "female"),
    ]


@pytest.mark.parametrize("scene", ["", "street\t"])
def test_dcase_keeps_recordings_apart_and_knows_those_without_events(scene):
    text = f"quiet.wav\na.wav\t{scene}1\t2\tcar\nb.wav\t{scene}1\t3\tbus\nempty.wav\n"
    annotations = parse_annotations(text.encode())
    assert annotations.recordings == ("quiet.wav", "a.wav", "b.wav", "empty.wav")
    assert [row.label for row in annotations.of_recording("b.wav").rows] == ["bus"]


def test_a_stray_quote_in_an_audacity_label_swallows_nothing():
    assert read('1\t2\t"so\n3\t4\tb\n5\t6\tthere"\n') == [
        (1, 2, '"so'),
        (3, 4, "b"),
        (5, 6, 'there"'),
    ]


def test_a_workbook_with_notes_a_title_and_times():
    rows = [
        ["Episode 3"],
        [],
        [None, "Label", "Start", "End"],
        [None, "music", 1.5, "0:04"],
        [None, "rire", datetime.time(0, 1, 2, 250_000), datetime.timedelta(seconds=70)],
    ]
    data = workbook(Notes=[["Checked", 2024, 5]], Labels=rows)
    assert read(data) == [(1.5, 4, "music"), (62.25, 70, "rire")]


def test_a_bad_row_of_a_workbook_is_named():
    with pytest.raises(AnnotationError, match="Row 3: the end"):
        read(workbook(Labels=[["start", "end", "label"], [], [1, "#REF!", "music"]]))


def test_sheets_are_recordings():
    table = [["start", "end", "label"], [1, 2, "music"]]
    assert parse_annotations(workbook(one=table, two=table)).recordings == ("one", "two")


def test_a_workbook_that_unpacks_to_too_much_is_refused():
    with zipfile.ZipFile(file := io.BytesIO(), "w", zipfile.ZIP_DEFLATED, compresslevel=1) as bomb:
        bomb.writestr("xl/sharedStrings.xml", bytes(61 * 2**20))
    with pytest.raises(AnnotationError, match="unpacks to over"):
        read(file.getvalue())


def test_a_workbook_expands_no_entities():
    source = zipfile.ZipFile(io.BytesIO(workbook(Labels=[[1, 2, "music"]])))
    with zipfile.ZipFile(file := io.BytesIO(), "w") as changed:
        for name in source.namelist():
            doctype = b'<!DOCTYPE x [<!ENTITY e "e">]>' if name.endswith("sheet1.xml") else b""
            changed.writestr(name, doctype + source.read(name))
    with pytest.raises(AnnotationError, match="entities"):
        read(file.getvalue())
