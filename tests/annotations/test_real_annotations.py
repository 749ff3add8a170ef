"""Files that real tools wrote, against the readings in expected.csv."""

import ast
import csv
import json
import re
from collections import Counter

import pytest

from detection.annotations import read_annotations
from detection.annotations.mapping import to_events
from detection.core.events import Span, spans_of

_EXPECTED = re.compile(r"(\d+) intervals; first in file: ([\d.]+)-([\d.]+) ('.*?')(?:;| \[)")


def test_every_file_reads_as_expected(shared):
    folder = shared / "annotations"
    with (folder / "expected.csv").open(encoding="utf-8") as file:
        expectations = {row["file"]: row["expected"] for row in csv.DictReader(file)}
    plain = {name: text for name, text in expectations.items() if _EXPECTED.match(text)}
    assert expectations.keys() - plain.keys() == {"trs/frint980428.trs", "trs/know.trs"}
    for name, text in plain.items():
        annotations = read_annotations(folder / name)
        count, start, end, label = _EXPECTED.match(text).groups()
        first = annotations.rows[0]
        assert len(annotations.rows) == int(count), name
        assert (first.span.start, first.span.end) == pytest.approx((float(start), float(end))), name
        assert first.label == ast.literal_eval(label), name
        if by_label := re.search(r"by label (\{.*?\})", text):
            assert Counter(row.label for row in annotations.rows) == json.loads(by_label[1]), name
        if recordings := re.search(r"(\d+) (?:recordings|tasks)", text):
            assert len(annotations.recordings) == int(recordings[1]), name
        if unlabelled := re.search(r"(\d+) rows without a label", text):
            assert "dcase" in name or annotations.warnings[0].endswith(f": {unlabelled[1]}."), name


def test_transcriber_s_french_demo(shared):
    events = to_events(read_annotations(shared / "annotations/trs/frint980428.trs").rows)
    assert spans_of(events, "music") == [Span(4.736, 9.609), Span(11.81, 12.663)]
    assert [e.span for e in events if e.label == "laughter"] == [
        Span(0.387, 3.008),
        Span(3.008, 4.736),
    ]
    assert {e.gender for e in events if e.span == Span(0, 0.387)} == {"male", "female"}
    assert len({e.span for e in events if e.label == "speech"}) == 5


def test_transcriber_s_english_demo(shared):
    events = to_events(read_annotations(shared / "annotations/trs/know.trs").rows)
    laughs = [(e.span.start, e.span.end) for e in events if e.label == "laughter"]
    assert laughs == [(0.258, 2.41), (16.553, 19.716), (19.716, 20.026), (22.624, 24.026)]
    assert len({e.span for e in events if e.label == "speech"}) == 8


def test_sed_eval_s_files_keep_every_time_and_label(shared):
    folder = shared / "annotations/sed_eval"
    cases = json.loads((folder / "expected.json").read_text())["cases"]
    names = {name for case in cases for pair in case["pairs"] for name in pair}
    assert len(names) > 15
    for name in names:
        lines = [line.split("\t")[-3:] for line in (folder / name).read_text().splitlines()]
        expected = [(float(line[0]), float(line[1]), line[2]) for line in lines if len(line) == 3]
        events = to_events(read_annotations(folder / name).rows)
        assert [(e.span.start, e.span.end, e.label) for e in events] == sorted(expected), name


def test_two_conversions_of_one_annotation_agree(shared):
    names = "trs/tv-FR4-001205.trs", "csv/inagvad_tv-FR4-001205.csv"
    one, other = (to_events(read_annotations(shared / "annotations" / name).rows) for name in names)
    assert one == other
