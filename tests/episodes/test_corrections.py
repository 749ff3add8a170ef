from itertools import pairwise

from hypothesis import given
from hypothesis import strategies as st

from aedweb.analyses.corrections import apply_corrections
from aedweb.analyses.models import Correction
from aedweb.truth.store import truth_of
from detection.core.events import Event, Span
from tests.support.episodes import CONVERSATION, Editor, analyse_again

LAUGH = {"old_start": 20, "old_label": "laughter"}


def test_deleting_a_false_laugh_drops_its_hot_spot_until_it_is_undone(editor):
    editor.change("delete-event", **LAUGH)
    assert editor.spans("laughter") == []
    assert [spot["end"] for spot in editor.spots] == [44]
    editor.change("undo")
    assert editor.spans("laughter") == [(20, 23)]
    assert len(editor.spots) == 2
    assert editor.attempt("undo").status_code == 400


def test_an_added_laugh_makes_a_hot_spot_and_counts_in_the_totals(editor):
    editor.change("add-event", start=58, end=60, label="laughter")
    assert 60 in [spot["end"] for spot in editor.spots]
    assert editor.result["totals"]["laughter"] == 5


def test_an_event_can_take_a_new_label(editor):
    editor.change("alter-event", old_start=0, old_label="music", start=0, end=4, label="jingle")
    assert (editor.spans("music"), editor.spans("jingle")) == ([], [(0, 4)])
    assert editor.result["totals"]["speech_over_music"] == 0


def test_a_resized_turn_keeps_its_speaker_and_pushes_its_neighbour_back(editor):
    old = {"old_start": 5, "old_label": "speech"}
    editor.change("alter-event", **old, start=5, end=15, label="speech", speaker="Speaker 1")
    turns = [row for row in editor.result["events"] if row[2] == "speech"][:2]
    assert [(*row[:2], *row[4:]) for row in turns] == [
        (5, 15, "Speaker 1", "female"),
        (15, 20, "Speaker 2", "male"),
    ]


def test_corrections_survive_an_analysis_with_slightly_other_edges(editor):
    editor.change("alter-event", **LAUGH, start=20, end=21, label="laughter")
    editor.change("delete-event", old_start=40, old_label="applause")
    editor.change("add-event", start=44, end=47, label="speech", speaker="Speaker 3")
    analyse_again(
        editor.recording,
        [
            Event(Span(19.6, 23.5), "laughter"),
            Event(Span(39.5, 44.2), "applause"),
            Event(Span(48, 58), "speech", speaker="S1"),
            Event(Span(50, 52), "laughter"),
        ],
    )
    editor.reload()
    assert editor.spans("laughter") == [(20, 21), (50, 52)]
    assert editor.spans("applause") == []
    assert editor.speakers == {"Speaker 1": 13}


def test_undo_leaves_a_colleagues_later_correction(editor, colleague):
    editor.change("delete-event", **LAUGH)
    Editor(colleague, editor.recording).change("add-event", start=1, end=2, label="wind")
    editor.reload().change("undo")
    assert (editor.spans("laughter"), editor.spans("wind")) == ([(20, 23)], [(1, 2)])


def test_the_corrected_timeline_is_saved_as_ground_truth_for_what_was_checked(editor):
    editor.change("add-event", start=1, end=3, label="jingle")
    fields = {"start": 0, "end": 30, "labels": ["jingle", "speech"], "version": 0}
    assert editor.post(editor.url("save_truth"), **fields).status_code == 200
    truth = truth_of(editor.recording)
    assert (truth.labels, truth.spans) == (["jingle", "speech"], [Span(0, 30)])
    assert Event(Span(1, 3), "jingle") in truth.events
    assert editor.post(editor.url("save_truth"), **fields).status_code == 409


stored_events = st.builds(
    lambda start, length, label: {
        "start": start / 2,
        "end": (start + length) / 2,
        "label": label,
        "voice": None,
        "gender": "",
    },
    st.integers(0, 110),
    st.integers(1, 30),
    st.sampled_from(["speech", "laughter"]),
)


@given(st.lists(st.tuples(st.none() | stored_events, stored_events), min_size=1, max_size=8))
def test_a_lane_never_overlaps_itself_and_holds_the_last_addition(steps):
    corrections = [Correction(removed=removed, added=added) for removed, added in steps]
    events = apply_corrections(CONVERSATION, corrections)
    last = steps[-1][1]
    lane = [event.span for event in events if event.label == last["label"]]
    assert Span(last["start"], last["end"]) in lane
    assert all(before.end <= after.start for before, after in pairwise(lane))
