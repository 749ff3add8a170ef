from dataclasses import replace
from itertools import permutations

import numpy as np
import pytest

from aedweb.episodes.episode import Episode
from tests.support.episodes import CONVERSATION, Editor, analyse_again


def renumbered(numbers):
    return [replace(event, speaker=numbers.get(event.speaker, "")) for event in CONVERSATION]


def test_a_name_reaches_events_cards_and_talk_time(editor):
    editor.change("name-speaker", speaker="Speaker 2", name="Guest")
    assert editor.speakers == {"Speaker 1": 21, "Guest": 8, "Speaker 3": 10}
    assert editor.spots[0]["speaker"] == "Guest"
    assert {x.speaker for x in Episode.of(editor.recording).events} == {"", *editor.speakers}
    assert "Speaker 1" in editor.client.get(editor.url("export", "csv")).getvalue().decode()


def test_merged_speakers_are_renamed_together_and_can_be_separated(editor):
    editor.change("name-speaker", speaker="Speaker 3", name="Speaker 2")
    editor.change("name-speaker", speaker="Speaker 2", name="Guest")
    assert editor.speakers == {"Speaker 1": 21, "Guest": 18}
    editor.change("separate-speakers", speaker="Guest")
    assert editor.speakers == {"Speaker 1": 21, "Guest": 8, "Speaker 3": 10}


def test_separating_gives_each_speaker_the_typed_name_back(editor):
    editor.change("name-speaker", speaker="Speaker 1", name="Ann")
    editor.change("name-speaker", speaker="Speaker 2", name="Ben")
    editor.change("name-speaker", speaker="Ann", name="Speaker 3")
    assert editor.speakers == {"Ben": 8, "Ann": 31}
    editor.change("name-speaker", speaker="Ann", name="Ben")
    editor.change("separate-speakers", speaker="Ben")
    assert editor.speakers == {"Ann": 21, "Ben": 8, "Speaker 3": 10}


def test_names_and_merges_follow_the_voices_when_their_numbers_change(editor):
    editor.change("name-speaker", speaker="Speaker 1", name="Host")
    editor.change("name-speaker", speaker="Speaker 2", name="Guest")
    editor.change("name-speaker", speaker="Speaker 3", name="Guest")
    analyse_again(editor.recording, renumbered({"S1": "S3", "S2": "S1", "S3": "S2"}))
    assert editor.reload().speakers == {"Host": 21, "Guest": 18}


def test_a_named_voice_that_is_split_keeps_its_name_for_the_larger_part(editor):
    editor.change("name-speaker", speaker="Speaker 1", name="Host")
    split = [replace(x, speaker="S4") if x.span.start == 5 else x for x in CONVERSATION]
    analyse_again(editor.recording, split)
    speakers = editor.reload().speakers
    assert (speakers["Host"], speakers["Speaker 2"]) == (14, 7)


def who_speaks(editor):
    """At a moment in each of the three voices."""
    turns = [row for row in editor.result["events"] if row[2] == "speech"]
    return [next(row[4] for row in turns if row[0] < time < row[1]) for time in (30, 16, 53)]


EDITS = {
    "name": lambda x: x.change("name-speaker", speaker=who_speaks(x)[0], name="Host"),
    "merge": lambda x: x.change("name-speaker", speaker=who_speaks(x)[1], name=who_speaks(x)[2]),
    "count": lambda x: x.change("hint-speakers", count=3),
}


@pytest.mark.parametrize("order", list(permutations(EDITS)))
def test_names_merges_and_counts_compose_in_any_order_and_are_undone(editor, order):
    seen = []
    for name in order:
        seen.append((who_speaks(editor), editor.result["speakerCount"]))
        EDITS[name](editor)
    assert who_speaks(editor) == ["Host", "Speaker 3", "Speaker 3"]
    for before in reversed(seen):
        editor.change("undo-speakers")
        assert (who_speaks(editor), editor.result["speakerCount"]) == before
    assert editor.attempt("undo-speakers").status_code == 400


def test_merged_speakers_count_as_one(editor):
    editor.change("name-speaker", speaker="Speaker 1", name="Speaker 2")
    editor.change("hint-speakers", count=2)
    assert who_speaks(editor) == ["Speaker 2", "Speaker 2", "Speaker 3"]
    assert editor.recording.speakers.exclude(voice="").count() == 3


def test_a_merge_never_names_a_voice_that_takes_over_the_number(editor):
    editor.change("name-speaker", speaker="Speaker 1", name="Speaker 2")
    analyse_again(editor.recording, renumbered({"S1": "S1", "S2": "S1", "S3": "S2"}))
    assert who_speaks(editor.reload()) == ["Speaker 2", "Speaker 2", "Speaker 3"]


def test_a_name_waits_while_its_voice_is_pooled_with_others(editor):
    editor.change("name-speaker", speaker="Speaker 1", name="Host")
    editor.change("hint-speakers", count=1)
    assert list(editor.speakers) == ["Speaker 1"]
    editor.change("hint-speakers", count="")
    assert who_speaks(editor) == ["Host", "Speaker 2", "Speaker 3"]


def test_a_speaker_outlasts_a_detector_that_tells_no_voices_apart(editor):
    editor.change("name-speaker", speaker="Speaker 2", name="Guest")
    guest = editor.recording.speakers.get(person__name="Guest")
    assert np.frombuffer(guest.embedding, np.float32)[2] == pytest.approx(1)
    analyse_again(editor.recording, renumbered({}))
    assert editor.reload().speakers == {}
    analyse_again(editor.recording, CONVERSATION)
    assert editor.recording.speakers.shown().get(title="Guest") == guest


def test_a_colleagues_change_to_the_speakers_is_not_undone(editor, colleague):
    editor.change("name-speaker", speaker="Speaker 1", name="Host")
    Editor(colleague, editor.recording).change("name-speaker", speaker="Speaker 2", name="Guest")
    assert editor.reload().attempt("undo-speakers").status_code == 400


def test_a_number_that_nobody_has_is_no_name(editor):
    response = editor.attempt("name-speaker", speaker="Speaker 1", name="Speaker 4")
    assert "no Speaker 4" in response.json()["error"]


def test_a_name_that_is_undone_leaves_the_numbers_as_they_were(editor):
    analyse_again(editor.recording, renumbered({"S1": "S1", "S2": "S2", "S3": "S2"}))
    editor.reload().change("name-speaker", speaker="Speaker 2", name="Guests")
    editor.change("undo-speakers")
    analyse_again(editor.recording, CONVERSATION)
    assert who_speaks(editor.reload()) == ["Speaker 1", "Speaker 2", "Speaker 3"]


def test_a_new_name_for_part_of_a_pooled_voice_stays_with_that_part(editor):
    analyse_again(editor.recording, renumbered({"S1": "S1", "S2": "S1", "S3": "S1"}))
    editor.reload().change("name-speaker", speaker="Speaker 1", name="Panel")
    split = [replace(x, speaker="S4") if x.span.start == 5 else x for x in CONVERSATION]
    analyse_again(editor.recording, split)
    editor.reload().change("name-speaker", speaker="Panel", name="Host")
    assert who_speaks(editor)[0] == "Host"

    pooled = [replace(x, speaker="S2") if x.speaker in ("S3", "S4") else x for x in split]
    analyse_again(editor.recording, pooled)
    assert [name == "Host" for name in who_speaks(editor.reload())] == [True, False, False]
    editor.change("undo-speakers")
    assert who_speaks(editor)[1:] == ["Panel", "Panel"]
