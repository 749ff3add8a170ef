from dataclasses import replace

import pytest

from aedweb.analyses.models import Person, Summary
from aedweb.api.models import issue_token
from aedweb.people import actions
from aedweb.recordings.models import show_named
from tests.support.episodes import CONVERSATION, Editor, analyse_again, make_conversation
from tests.support.factories import run_jobs

# The detector hears a woman for 21 s, and two men for 8 s and 10 s.
DETECTED = (21, 18)


def correct(editor, speaker, gender):
    editor.change("correct-speaker-gender", speaker=speaker, gender=gender)


def counted(editor):
    """Women's and men's seconds, on which the speakers, their events and the totals agree."""
    result, summary = editor.reload().result, Summary.objects.get(pk=editor.recording.pk)
    for gender in ("female", "male"):
        seconds = getattr(summary, gender)
        assert sum(x["seconds"] for x in result["speakers"] if x["gender"] == gender) == seconds
        assert sum(x[1] - x[0] for x in result["events"] if x[5] == gender) == seconds
    return summary.female, summary.male


@pytest.fixture
def programmes(logged_in):
    """Two of one show, and in both the second speaker is Sam."""
    editors = [Editor(logged_in, make_conversation(show=show_named("Tides"))) for _ in range(2)]
    for editor in editors:
        editor.change("name-speaker", speaker="Speaker 2", name="Sam")
    return editors


def test_a_correction_reaches_exports_and_the_api_and_can_be_taken_back(editor, user):
    correct(editor, "Speaker 2", "female")
    assert counted(editor) == (29, 10)
    assert b"Speaker 2,female" in editor.client.get(editor.url("export", "csv")).getvalue()
    refused = editor.attempt("correct-speaker-gender", speaker="Speaker 2", gender="x")
    assert refused.status_code == 400

    url = f"/api/recordings/{editor.recording.pk}/speakers"
    token = {"Authorization": f"Bearer {issue_token(user)}"}
    second = editor.client.get(url, headers=token).json()["items"][1]
    assert (second["gender"], second["gender_correction"]) == ("female", "female")
    for gender, seconds in (("unknown", (21, 10)), ("detected", DETECTED)):
        editor.client.post(f"{url}/{second['id']}?gender={gender}", headers=token)
        assert counted(editor) == seconds
    assert not editor.recording.speakers.filter(pinned=True).exists()


def test_it_follows_the_voice_through_other_analyses(editor):
    correct(editor, "Speaker 2", "female")
    for voices in ({}, {"S1": "S1", "S2": "S1", "S3": "S1"}, {"S1": "S3", "S2": "S1", "S3": "S2"}):
        events = [replace(x, speaker=voices.get(x.speaker, "")) for x in CONVERSATION]
        analyse_again(editor.recording, events)
    assert counted(editor) == (29, 10)


def test_merged_speakers_have_one_gender_and_get_their_own_back(editor):
    editor.change("merge-speakers", speaker="Speaker 3", into="Speaker 1")
    assert counted(editor) == (31, 8)
    editor.change("undo-speakers")
    correct(editor, "Speaker 2", "female")
    editor.change("merge-speakers", speaker="Speaker 2", into="Speaker 3")
    assert counted(editor) == (39, 0)
    editor.change("separate-speakers", speaker="Speaker 3")
    assert counted(editor) == (29, 10)


def test_a_person_is_corrected_in_all_programmes_and_in_new_ones(programmes, logged_in):
    first, second = programmes
    correct(first, "Sam", "female")
    run_jobs()
    third = Editor(logged_in, make_conversation(show=first.recording.show))
    third.change("name-speaker", speaker="Speaker 3", name="Sam")
    assert [counted(x) for x in (first, second, third)] == [(29, 10), (29, 10), (31, 8)]
    assert "Woman (corrected)" in logged_in.get(f"/people/{Person.objects.get().pk}/").text
    correct(second, "Sam", "")
    run_jobs()
    assert [counted(x) for x in (first, second, third)] == [DETECTED] * 3


def test_a_new_person_takes_the_correction_and_passes_it_on_in_a_merge(programmes, logged_in):
    first, _ = programmes
    other = Editor(logged_in, make_conversation())
    correct(other, "Speaker 2", "female")
    other.change("name-speaker", speaker="Speaker 2", name="Smantha")
    other.change("name-speaker", speaker="Smantha", name="Samantha")
    actions.merge(Person.objects.get(name="Samantha"), Person.objects.get(name="Sam"))
    actions.separate(Person.objects.get(name="Sam"), other.recording)
    run_jobs()
    assert [counted(first), counted(other)] == [(29, 10)] * 2
