import pytest

from tests.annotations.annotation_samples import heard, read


@pytest.mark.parametrize(
    ("encoding", "labels"),
    [
        ("shift_jis", ["拍手", "笑い", "音楽"]),
        ("cp1251", ["музыка", "смех", "аплодисменты"]),
        ("cp1252", ["générique", "réaction", "Gelächter"]),
    ],
)
def test_older_encodings(encoding, labels):
    text = "".join(f"{index},{index + 0.5},{label}\n" for index, label in enumerate(labels))
    assert [row[2] for row in read(text.encode(encoding))] == labels


@pytest.mark.parametrize(
    ("encoding", "name"),
    [("Shift_JIS", "田中"), ("windows-1251", "Анна"), ("ISO-8859-1", "Zoë"), ("UTF-16", "Zoë")],
)
def test_xml_in_the_encoding_that_it_declares(encoding, name):
    text = (
        f'<?xml version="1.0" encoding="{encoding}"?><Trans><Speakers>'
        f'<Speaker id="s" name="{name}"/></Speakers><Episode><Section>'
        '<Turn speaker="s" startTime="2" endTime="5.5">Hello</Turn></Section></Episode></Trans>'
    )
    assert heard(text.encode(encoding)) == [(2, 5.5, "speech", name)]
