"""Whatever comes in, a reader gives sound rows or an AnnotationError."""

import csv
import io
import json
import re

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from detection.annotations import parse_annotations
from detection.annotations.mapping import to_events
from detection.core.errors import AnnotationError
from detection.core.events import clock
from tests.annotations import annotation_samples as samples

SAMPLES = {
    "trs": samples.TRS,
    "eaf": samples.EAF,
    "label studio": samples.LABEL_STUDIO,
    "rttm": samples.RTTM,
    "srt": samples.SRT,
    "vtt": samples.VTT,
    "petridis": samples.PETRIDIS,
    "textgrid": samples.textgrid(("words", [(0, 1, "a"), (1, 2, "b")]), ("music", [(0, 2, "x")])),
    "audacity": b"1\t2\tmusic\n\\\t100\t200\n3\t4\tspeech: A (male)\n5\t6\n",
    "dcase": b"a.wav,street,1,2,car\nb.wav\nc.wav,park,0:03,0:04,bird\n",
    "json": b'{"events": [{"start": 1, "end": 2, "label": "music", "score": 0.5}]}',
}
PIECES = st.sampled_from(
    [
        *(bytes([each]) for each in b'\t\n\r ,;|"#:[]{}<>-\\\x00\xff0'),
        *(b"", b"nan", b"1e999", b"9" * 30, b"-->", b"start", b"none"),
        *(b"null", b"[]", b"{}", b"\\ud800", b"\\u0000"),
    ]
)
JSON_KEYS = st.sampled_from(
    [
        "events",
        "start",
        "end",
        "label",
        "labels",
        "annotations",
        "result",
        "value",
        "data",
        "audio",
        "ground_truth",
    ]
)
JSON_VALUES = st.recursive(
    st.none() | st.booleans() | st.integers() | st.floats() | st.text(max_size=4),
    lambda inner: st.lists(inner, max_size=3) | st.dictionaries(JSON_KEYS, inner, max_size=4),
    max_leaves=12,
)


def check(data):
    try:
        annotations = parse_annotations(data)
    except AnnotationError as error:
        assert len(str(error).encode().split()) > 3
        return
    for event in to_events(annotations.rows):
        assert 0 <= event.span.start <= event.span.end < 1e9
        assert event.label and b"\x00" not in (event.label + event.speaker).encode()
    assert {row.recording for row in annotations.rows} <= {"", *annotations.recordings}


@pytest.mark.parametrize("name", SAMPLES)
@settings(max_examples=60)
@given(edits=st.lists(st.tuples(st.integers(0, 999), PIECES), min_size=1, max_size=4))
def test_edited_files(name, edits):
    tokens = re.findall(rb"[\w.]+|.", SAMPLES[name], re.DOTALL)
    for position, piece in edits:
        tokens[position % len(tokens)] = piece
    check(b"".join(tokens))


@given(st.binary(max_size=200) | st.lists(PIECES, max_size=30).map(b"".join))
def test_arbitrary_bytes(data):
    check(data)


@given(JSON_VALUES)
def test_arbitrary_json(document):
    check(json.dumps(document).encode())


@settings(max_examples=30)
@given(position=st.integers(0, 9999), byte=st.integers(0, 255))
def test_damaged_workbooks(position, byte):
    data = bytearray(samples.workbook(Labels=[["start", "end", "label"], [1, 2, "music"]]))
    data[position % len(data)] = byte
    check(bytes(data))


@given(
    rows=st.lists(
        st.tuples(
            st.integers(0, 10**7), st.integers(1, 10**5), st.sampled_from(["a b", "é;,", 'x"'])
        ),
        min_size=1,
        max_size=6,
    ),
    separator=st.sampled_from(",;\t|"),
    order=st.permutations(range(3)),
    spell=st.sampled_from(
        [str, lambda time: clock(time, 3), lambda time: str(time).replace(".", ",")]
    ),
    has_duration=st.booleans(),
    encoding=st.sampled_from(["utf-8", "utf-8-sig", "utf-16", "cp1252"]),
)
def test_any_table_with_a_header_reads_back(rows, separator, order, spell, has_duration, encoding):
    table = [("Onset", "Duration" if has_duration else "Offset", "Label")]
    for start, length, label in rows:
        second = length if has_duration else start + length
        table.append((spell(start / 1000), spell(second / 1000), label))
    text = io.StringIO()
    csv.writer(text, delimiter=separator).writerows([row[i] for i in order] for row in table)
    expected = [(start / 1000, (start + length) / 1000, label) for start, length, label in rows]
    assert samples.read(text.getvalue().encode(encoding)) == expected
