import io
import json
import struct
import tracemalloc
import zipfile

import numpy as np
import pytest

from detection.annotations import parse_annotations
from detection.annotations.mapping import to_events
from detection.annotations.outputs import unpacked_size
from detection.annotations.streaming import load_json
from detection.core.archive import ZipError, open_zip, read_archive
from detection.core.errors import AnnotationError, ModelError
from detection.evaluation.tracks import read_files
from tests.annotations import annotation_samples as samples

METHODS = [zipfile.ZIP_STORED, zipfile.ZIP_DEFLATED]
TABLE = b"start,end,label\n1,2,music\n" * 40


def zipped(files, method=zipfile.ZIP_DEFLATED):
    with zipfile.ZipFile(buffer := io.BytesIO(), "w", method) as archive:
        for name, content in files.items():
            archive.writestr(name, content)
    return buffer.getvalue()


def stating(data, offset, form, value):
    """With another value in the directory's first entry."""
    struct.pack_into(form, changed := bytearray(data), data.index(b"PK\1\2") + offset, value)
    return bytes(changed)


def member(data):
    with open_zip(io.BytesIO(data)) as archive:
        return archive.read("a")


def book_with(old, new):
    source = zipfile.ZipFile(io.BytesIO(samples.workbook(Labels=[[1, 2, "music"]])))
    return zipped({name: source.read(name).replace(old, new) for name in source.namelist()})


@pytest.mark.parametrize("method", METHODS)
def test_every_method_is_read_and_its_damage_is_named(method):
    data = zipped({"a": TABLE}, method)
    assert member(data) == TABLE
    for damaged in (data[:45] + b"\xff" * 8 + data[53:], stating(data, 24, "<I", 500)):
        with pytest.raises(ZipError, match="damaged"):
            member(damaged)


@pytest.mark.parametrize(
    ("method", "cause"),
    [
        (zipfile.ZIP_DEFLATED, "damaged"),
        (zipfile.ZIP_BZIP2, "method"),
        (zipfile.ZIP_LZMA, "method"),
    ],
)
def test_a_member_that_understates_its_size_is_not_unpacked(method, cause):
    data = stating(zipped({"a": bytes(2**23)}, method), 24, "<I", 100)
    tracemalloc.start()
    try:
        with pytest.raises(ZipError, match=cause):
            member(data)
        assert tracemalloc.get_traced_memory()[1] < 2**22
    finally:
        tracemalloc.stop()


@pytest.mark.parametrize(("offset", "value", "cause"), [(8, 1, "encrypted"), (10, 9, "method")])
def test_what_cannot_be_unpacked_says_why(offset, value, cause):
    with pytest.raises(ZipError, match=cause):
        member(stating(zipped({"a": TABLE}), offset, "<H", value))


def test_a_huge_directory_is_refused_unread():
    with pytest.raises(ZipError, match="too many files"):
        member(zipped({f"{n}{'a' * 60_000}": b"" for n in range(110)}))


@pytest.mark.parametrize(
    ("dtype", "shape"), [("<f8", (2**33,)), ("|V0", (9,)), ("<f4", (2**40, 0))]
)
def test_an_array_with_a_false_shape_is_refused(dtype, shape):
    np.save(header := io.BytesIO(), np.frombuffer(b'{"kind": "evidence", "version": 1}', np.uint8))
    stated = {"descr": dtype, "fortran_order": False, "shape": shape}
    np.lib.format.write_array_header_1_0(array := io.BytesIO(), stated)
    data = zipped({"header.npy": header.getvalue(), "x.npy": array.getvalue()})
    with pytest.raises(ModelError, match="damaged"):
        read_archive(io.BytesIO(data), "evidence", 1, header_only=True)


def test_a_workbook_is_read_whatever_size_it_claims():
    data = book_with(b'<row r="1"', b'<row r="2000000000"')
    assert [row.label for row in parse_annotations(data).rows] == ["music"]


@pytest.mark.parametrize(
    ("added", "cause"),
    [
        (b"<a>" * 200, "too deeply"),
        (b"<a b='" + b"x" * 2**21 + b"'/>", "over 1 MB"),
        (b"<row><c><is>" + b"<t>text</t>" * 20_000, "more text"),
    ],
    ids=["deep", "long tag", "long cell"],
)
def test_a_workbook_that_would_fill_the_memory_is_refused(added, cause):
    with pytest.raises(AnnotationError, match=cause):
        parse_annotations(book_with(b"<sheetData>", b"<sheetData>" + added))


def test_a_workbook_in_a_zip_counts_as_unpacked():
    data = zipped({"one.xlsx": book_with(b"<sheetData>", b"<sheetData>" + b" " * 2**21)})
    assert unpacked_size("run.zip", data, 2**20) > 2**21


def test_long_json_is_read_as_short_json_is():
    items = [{"start": n / 7, "text": "]," * (n % 9)} for n in range(5000)]
    text = json.dumps({"a": 1.5, "items": [*items, {"inner": items}, 7]}, indent=1)
    document = load_json(text)
    *first, nested, last = document["items"]
    assert (document["a"], first, list(nested["inner"]), last) == (1.5, items, items, 7)
    for damaged in (text[:-1], text + "1", text.replace("},", "}", 1)):
        with pytest.raises(AnnotationError, match="JSON is damaged"):
            load_json(damaged)


def test_long_json_outside_lists_is_refused():
    with pytest.raises(AnnotationError, match="outside its long lists"):
        load_json(json.dumps({n: [0] * 2000 for n in range(800)}))


@pytest.mark.parametrize(
    "data",
    [
        samples.TRS,
        samples.RTTM,
        samples.textgrid(
            ("words", [(1, 2, "so"), (5, 6, "no")]), ("phrases", [(0, 3, "so it is")])
        ),
    ],
    ids=["Transcriber", "RTTM", "tiers"],
)
def test_packed_events_are_the_usual_ones(data):
    (track,) = read_files([("one", data)]).tracks
    assert list(track.events) == to_events(parse_annotations(data).rows)
