import pytest

from aedweb.analyses.models import Clip, HotSpot
from aedweb.jobs.models import Job, State
from detection.core.events import Event, Span
from tests.support.episodes import CONVERSATION, Editor, analyse_again, make_conversation


def test_a_card_sets_off_the_line_before_the_reaction_and_says_why_it_ranks(editor):
    laugh = editor.spots[0]
    assert laugh["words"] == [
        "Welcome back to the show. I bought a boat.",
        "It sank at the Café.",
        "",
    ]
    assert laugh["speaker"] == "Speaker 2"
    assert laugh["why"] == "3.0 s of reaction, as loud as the talk, 90% sure."


def test_trimming_changes_the_words_and_can_be_reset(editor):
    key = editor.spots[0]["key"]
    editor.change("trim-hot-spot", key=key, start=12, end=22.9)
    assert (editor.spots[0]["start"], editor.spots[0]["end"]) == (12, 22.9)
    assert editor.spots[0]["words"][0] == "I bought a boat."
    editor.change("reset-edges", key=key)
    assert (editor.spots[0]["start"], editor.spots[0]["end"]) == (4.75, 23)
    assert not Clip.objects.exists()


def test_edits_follow_a_hot_spot_whose_reaction_moves_in_a_new_analysis(editor):
    editor.change("trim-hot-spot", key=editor.spots[0]["key"], start=12, end=22)
    editor.mark(0, starred=True, title="The boat")
    editor.mark(1, dismissed=True)
    moved = [
        Event(Span(x.span.start + 0.4, x.span.end + 0.4), x.label, x.score) for x in CONVERSATION
    ]
    analyse_again(editor.recording, moved)
    boat, applause = editor.reload().spots
    assert (boat["title"], boat["starred"], boat["start"], boat["end"]) == (
        "The boat",
        True,
        12,
        22,
    )
    assert applause["dismissed"]


def test_a_starred_hot_spot_outlives_a_threshold_that_loses_its_reaction(editor):
    editor.mark(1, starred=True)
    editor.change("set-threshold", label="applause", threshold=0.8)
    assert editor.spans("applause") == []
    kept = editor.spots[1]
    assert (kept["starred"], kept["start"], kept["end"]) == (True, 25.75, 44)
    editor.change("reset-thresholds")
    assert editor.spans("applause") == [(40, 44)]
    assert [spot["starred"] for spot in editor.spots if spot["end"] == 44] == [True]


def test_an_untouched_hot_spot_goes_with_its_reaction(editor):
    editor.change("set-threshold", label="applause", threshold=0.8)
    assert [spot["end"] for spot in editor.spots] == [23]


def test_an_added_hot_spot_has_its_speaker_and_words_and_survives(editor):
    editor.change("add-hot-spot", start=48, end=999)
    assert editor.spots[-1]["speaker"] == "Speaker 3"
    analyse_again(editor.recording, CONVERSATION[:2])
    (added,) = editor.reload().spots
    assert (added["start"], added["end"], added["words"][0]) == (48, 60, "Good night to you all.")


def test_words_are_asked_for_only_where_talk_has_none(logged_in):
    editor = Editor(logged_in, make_conversation(CONVERSATION[:3], words=()))
    editor.change("add-hot-spot", start=0, end=4)
    assert not Job.objects.filter(state=State.QUEUED).exists()
    editor.change("add-hot-spot", start=4, end=9)
    assert Job.objects.get(state=State.QUEUED).name == "transcribe"


def test_a_trimmed_hot_spot_loses_the_speaker_and_reactions_that_were_cut_away(editor):
    editor.change("trim-hot-spot", key=editor.spots[0]["key"], start=5, end=11)
    assert (editor.spots[0]["speaker"], editor.spots[0]["reactions"]) == ("Speaker 1", [])
    assert HotSpot.objects.get(end=11).reaction_labels == ""


def test_ids_outlast_thresholds_corrections_and_another_detector(editor):
    keys = [spot["key"] for spot in editor.spots]
    editor.change("set-threshold", label="music", threshold=0.95)
    editor.change(
        "alter-event", old_start=20, old_label="laughter", start=21, end=24, label="laughter"
    )
    analyse_again(editor.recording, CONVERSATION)
    assert [spot["key"] for spot in editor.reload().spots] == keys


def test_a_star_changes_nothing_else_and_taking_it_back_leaves_no_clip(editor):
    before = editor.spots
    editor.mark(0, starred=True)
    assert editor.spots == [before[0] | {"starred": True, "isClip": True}, before[1]]
    editor.mark(0, starred=False)
    assert editor.spots == before
    assert not Clip.objects.exists()


def test_a_clip_keeps_its_id_edges_and_place_and_says_what_they_hold_now(editor):
    editor.mark(0, starred=True)
    before = {field: editor.spots[0][field] for field in ("key", "start", "end", "score")}
    analyse_again(editor.recording, [*CONVERSATION[2:3], Event(Span(21, 25), "laughter", 0.6)])
    (after,) = editor.reload().spots
    assert {field: after[field] for field in before} == before
    assert after["why"] == "2.0 s of reaction, as loud as the talk, 60% sure."


@pytest.fixture
def run_of_laughs(logged_in):
    """One hot spot, from 0 to 44."""
    talk = [Event(Span(at, at + 8), "speech", 0.95, "S1") for at in (0, 11, 22, 33, 47)]
    laughs = [Event(Span(at, at + 3), "laughter", 0.9) for at in (8, 19, 30, 41)]
    editor = Editor(logged_in, make_conversation([*talk, *laughs], words=()))
    assert edges(editor) == [(0, 44)]
    return editor


def edges(editor):
    return sorted((spot["start"], spot["end"]) for spot in editor.spots if not spot["dismissed"])


def test_nothing_is_suggested_inside_a_clip_whose_run_falls_apart(run_of_laughs):
    run_of_laughs.mark(0, starred=True)
    run_of_laughs.change("delete-event", old_start=19, old_label="laughter")
    assert edges(run_of_laughs) == [(0, 44)]
    export = run_of_laughs.client.get(run_of_laughs.url("export", "reaper"))
    assert export.getvalue().count(b"Hot spot") == 1
    run_of_laughs.mark(0, starred=False)
    assert len(edges(run_of_laughs)) == 2


def test_a_laugh_just_after_a_clip_gets_a_hot_spot(run_of_laughs):
    run_of_laughs.mark(0, starred=True)
    run_of_laughs.change("add-event", start=55, end=57, label="laughter")
    assert edges(run_of_laughs) == [(0, 44), (47, 57)]


def test_what_a_trim_cuts_off_is_suggested_and_no_longer_counted(run_of_laughs):
    key = run_of_laughs.spots[0]["key"]
    run_of_laughs.change("trim-hot-spot", key=key, start=0, end=21)
    seconds = {(spot["key"] == key, spot["why"][:6]) for spot in run_of_laughs.spots}
    assert edges(run_of_laughs) == [(0, 21), (22, 44)]
    assert seconds == {(True, "5.0 s "), (False, "6.0 s ")}
    run_of_laughs.change("reset-edges", key=key)
    assert [(spot["key"], spot["end"]) for spot in run_of_laughs.spots] == [(key, 44)]


def test_dismissing_a_clip_that_was_added_by_hand_brings_back_what_it_covered(editor):
    suggested = edges(editor)
    editor.change("add-hot-spot", start=0, end=24)
    assert edges(editor) == [(0, 24), suggested[1]]
    assert editor.spots[0]["added"]
    editor.mark(0, dismissed=True)
    assert edges(editor) == suggested


@pytest.mark.parametrize(
    ("start", "end", "cause"),
    [
        (9, 9, "must come after"),
        (70, 80, "ends at 1:00.0"),
        ("nan", 5, "Start: Enter a number"),
        (-1, 5, "Start: Ensure"),
    ],
)
def test_impossible_edges_are_refused_with_the_cause(editor, start, end, cause):
    response = editor.attempt("add-hot-spot", start=start, end=end)
    assert response.status_code == 400
    assert cause in response.json()["error"]
    assert not Clip.objects.exists()
