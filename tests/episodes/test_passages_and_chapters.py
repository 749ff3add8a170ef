import json
import re
from itertools import pairwise

import pytest

from detection.core.events import Event, Span
from tests.support.episodes import Editor, analyse_again, make_interview


class PassageEditor(Editor):
    @property
    def spots(self):
        return self.result["passages"]


@pytest.fixture
def editor(logged_in):
    return PassageEditor(logged_in, make_interview())


def lengths(editor):
    return [spot["end"] - spot["start"] for spot in editor.spots]


def export(editor, key, **query):
    return editor.client.get(editor.url("export", key), query).getvalue().decode()


def test_a_show_without_laughs_gets_passages_near_the_chosen_length(editor):
    assert editor.result["hotSpots"] == []
    assert all(spot["why"] and spot["words"][0] for spot in editor.spots)
    assert 45 < lengths(editor)[0] < 80
    editor.change("set-passage-length", seconds=30)
    assert 20 <= lengths(editor)[0] < 40
    assert editor.attempt("set-passage-length", seconds=5).status_code == 400


def test_an_edited_passage_stays_and_no_suggestion_overlaps_it(editor):
    first = editor.spots[0]
    editor.change("trim-hot-spot", key=first["key"], start=first["start"] + 5, end=first["end"])
    editor.change("set-passage-length", seconds=20)
    (kept,) = (spot for spot in editor.spots if spot["key"] == first["key"])
    assert (kept["start"], kept["score"]) == (first["start"] + 5, first["score"])
    spans = sorted((spot["start"], spot["end"]) for spot in editor.spots)
    assert all(before[1] <= after[0] for before, after in pairwise(spans))
    editor.mark(editor.spots.index(kept), starred=True)
    editor.change("reset-edges", key=first["key"])
    assert (first["start"], first["end"]) in [(x["start"], x["end"]) for x in editor.spots]


def test_starring_a_passage_leaves_the_other_suggestions(editor):
    before = [spot["key"] for spot in editor.spots]
    editor.mark(1, starred=True)
    assert [spot["key"] for spot in editor.spots][: len(before)] == before


def test_suggestions_are_exported_when_they_are_asked_for_or_kept(editor):
    assert len(export(editor, "reaper").splitlines()) == 1
    assert len(export(editor, "reaper", passages="").splitlines()) == 1 + len(editor.spots)
    editor.mark(0, starred=True, title="The storm")
    assert "The storm" in export(editor, "reaper")
    assert "The storm" in export(editor, "show-notes")
    assert editor.client.get(editor.url("reel", "wav")).status_code == 200


def test_an_export_calls_an_untitled_passage_what_the_page_calls_it(editor):
    editor.mark(2, starred=True)
    editor.recording.hot_spots.update(draft_title="")
    rank = [spot["starred"] for spot in editor.spots].index(True) + 1
    assert rank > 1
    for query in ({}, {"starred": ""}):
        assert re.findall(r"Passage \d", export(editor, "reaper", **query)) == [f"Passage {rank}"]


def chapters(editor):
    rows = editor.result["chapters"]
    assert [row["start"] for row in rows] == [0, *(row["end"] for row in rows[:-1])]
    assert rows[-1]["end"] == editor.result["duration"]
    assert all(row["title"] for row in rows)
    return {row["start"]: row for row in rows}


def test_chapters_are_edited_exported_and_kept_until_they_are_reset(editor):
    suggested = {start: row["title"] for start, row in chapters(editor).items()}
    editor.change("add-chapter", start=11)
    key = chapters(editor)[11]["key"]
    editor.change("name-chapter", key=key, title="The storm")
    editor.change("move-chapter", key=key, start=14.5)
    analyse_again(editor.recording, [Event(Span(0, 100), "speech")])
    assert list(chapters(editor.reload())) == sorted([*suggested, 14.5])
    exported = json.loads(export(editor, "chapters"))["chapters"]
    assert (exported[1]["startTime"], exported[1]["title"]) == (14.5, "The storm")
    editor.change("remove-chapter", key=key)
    assert list(chapters(editor)) == list(suggested)
    editor.change("name-chapter", key=chapters(editor)[0]["key"], title="Mine")
    editor.change("reset-chapters")
    assert chapters(editor)[0]["title"] != "Mine"


def test_chapters_that_would_leave_a_gap_or_be_empty_are_refused(editor):
    first = chapters(editor)[0]["key"]
    refusals = {
        "already starts": editor.attempt("add-chapter", start=0.2),
        "ends at": editor.attempt("add-chapter", start=9999),
        "first chapter": editor.attempt("remove-chapter", key=first),
        "the beginning": editor.attempt("move-chapter", key=first, start=9),
    }
    assert all(cause in response.json()["error"] for cause, response in refusals.items())
    assert not editor.recording.chapters.filter(pinned=True).exists()
