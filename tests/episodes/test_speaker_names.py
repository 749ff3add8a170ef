from dataclasses import replace

from aedweb.episodes.episode import Episode
from tests.support.episodes import CONVERSATION, analyse_again


def renumbered(numbers):
    return [replace(event, speaker=numbers.get(event.speaker, "")) for event in CONVERSATION]


def test_a_name_reaches_events_cards_and_talk_time(editor):
    editor.change("name-speaker", speaker="Speaker 2", name="Guest")
    assert editor.speakers == {"Speaker 1": 21, "Guest": 8, "Speaker 3": 10}
    assert editor.spots[0]["speaker"] == "Guest"
    assert {x.speaker for x in Episode.of(editor.recording).events} == {"", "S1", "Guest", "S3"}


def test_merged_speakers_are_renamed_together_and_can_be_separated(editor):
    editor.change("name-speaker", speaker="Speaker 3", name="Speaker 2")
    editor.change("name-speaker", speaker="Speaker 2", name="Guest")
    assert editor.speakers == {"Speaker 1": 21, "Guest": 18}
    editor.change("name-speaker", speaker="Guest", name="")
    assert editor.speakers == {"Speaker 1": 21, "Speaker 2": 8, "Speaker 3": 10}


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
    assert (speakers["Host"], speakers["Speaker 4"]) == (14, 7)


def test_the_count_hint_is_stored_in_the_rules_and_can_be_cleared(editor):
    editor.change("hint-speakers", count=2)
    assert editor.recording.analyses.get().rules.speaker_count == 2
    editor.change("hint-speakers", count="")
    assert editor.result["speakerCount"] is None
