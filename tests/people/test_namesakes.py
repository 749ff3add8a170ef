"""One name is one person only within a show, or if someone says so."""

from datetime import UTC, datetime
from importlib import import_module
from types import SimpleNamespace

import numpy as np
import pytest
from django.apps import apps
from django.core.management.color import no_style
from django.db import connection

from aedweb.analyses import speaker_edits
from aedweb.analyses.models import Person, Speaker
from aedweb.detectors.models import Detector
from aedweb.recordings.models import Recording, show_named
from aedweb.totals.tables import Totals
from tests.support.episodes import Editor, make_conversation


def totals():
    return {x["person"]: x["recordings"] for x in Totals({"by": "person"}).rows()}


@pytest.fixture
def hosted(logged_in):
    def make(show, name="Host", title="Episode"):
        editor = Editor(logged_in, make_conversation(title=title, show=show_named(show)))
        editor.change("name-speaker", speaker="Speaker 1", name=name)
        return editor

    return make


def host_of(editor):
    return editor.recording.speakers.get(number=1)


def test_each_show_has_its_own_host_and_search_finds_one_or_all(hosted, logged_in):
    for show in ("Tides", "Tides", "Roses", "", ""):
        last = hosted(show)
    alone = [f"Host (Episode) #{host_of(last).person_id - back}" for back in (1, 0)]
    expected = {"Host (Tides)": 2, "Host (Roses)": 1} | dict.fromkeys(alone, 1)
    assert totals() == expected
    listed = logged_in.get("/api/people").json()["items"]
    assert [(x["name"], x["label"]) for x in listed] == [("Host", x) for x in expected]
    assert all(label in logged_in.get("/people/").text for label in expected)
    for name, count in (expected | {"host": 5}).items():
        hits = logged_in.get("/api/search", {"q": "money", "speaker": name})
        assert hits.json()["count"] == count


def test_a_guest_is_joined_by_picking_confirming_or_merging_and_separated_again(hosted, logged_in):
    ann = host_of(hosted("Tides", "Ann")).person_id
    roses = hosted("Roses", "Ann")
    offers = logged_in.get(f"/people/in-episode/{roses.recording.pk}").context
    assert offers["names"] == ["Ann", "Ann (Tides)"]
    assert [x.person.pk for x in offers["comparisons"]] == [ann]
    roses.post(f"/people/{ann}/voices/confirm", only=host_of(roses).pk)
    assert totals() == {"Ann": 2}
    roses.reload().change("undo-speakers")
    assert totals() == {"Ann (Tides)": 1, "Ann (Roses)": 1}
    hosted("Moon", "Ann (Tides)")
    roses.post(f"/people/{ann}/namesakes", namesakes=host_of(roses).person_id)
    assert totals() == {"Ann": 3}
    for status in (200, 400):
        answer = roses.post(f"/people/{ann}/separate", recording=roses.recording.pk)
        assert answer.status_code == status
    assert totals() == {"Ann (Moon, Tides)": 2, "Ann (Roses)": 1}


def test_an_episode_never_has_two_people_of_one_name(hosted):
    hosted("Tides")
    roses = hosted("Roses")
    answer = roses.attempt("name-speaker", speaker="Speaker 2", name="Host (Tides)")
    assert "same name" in answer.json()["error"]
    assert totals() == {"Host (Tides)": 1, "Host (Roses)": 1}


def pooled(*rows):
    """Speakers as the upgrade to 0.2 left them, each from a show, a name and a voice's number."""
    # PostgreSQL does not roll ids back, and a gap in them would look like a merge.
    for statement in connection.ops.sequence_reset_sql(no_style(), [Person]):
        connection.cursor().execute(statement)
    detector, speakers = Detector.objects.create(sha256="0", rules_json={}, retired=True), []
    for show, name, voice in rows:
        recording = Recording.objects.create(size=1, sha256=len(speakers), show=show_named(show))
        speaker = recording.speakers.create(
            person=Person.objects.get_or_create(name=name)[0] if name else None,
            title=name or "Speaker 1",
            detector=detector,
            embedding=np.eye(8, dtype=np.float32)[voice].tobytes(),
        )
        speakers.append(speaker)
    Recording.objects.update(created_at=datetime(2000, 1, 1, tzinfo=UTC))
    return speakers


def upgraded():
    """Each speaker's person, numbered in order."""
    migration = import_module("aedweb.analyses.migrations.0016_separate_pooled_people")
    migration.separate(apps, SimpleNamespace(connection=connection))
    people = list(Speaker.objects.order_by("pk").values_list("person", flat=True))
    return [list(dict.fromkeys(people)).index(pk) for pk in people]


def test_the_upgrade_separates_shows_and_keeps_confirmations_rejections_and_undos(user):
    hosts = [("A", "Host", 0), ("A", "Host", 0), ("B", "Host", 1), ("B", "Host", 1)]
    first, _, third, renamed, _, confirmed, rejected = pooled(
        *hosts, ("", "Host", 2), ("C", "", 1), ("C", "", 3)
    )
    speaker_edits.name_speaker(confirmed, first.person, user)
    speaker_edits.name_speaker(renamed, Person.objects.create(name="Bea"), user)
    rejected.rejected.add(first.person)
    assert upgraded() == [0, 0, 1, 2, 3, 1, 4]
    assert Speaker.objects.get(pk=first.pk).person == first.person
    assert rejected.rejected.count() == 3
    speaker_edits.undo(renamed.recording.speaker_edits.get())
    assert Speaker.objects.filter(person__speakers=third).count() == 3


@pytest.mark.parametrize("gone, kept", [("Bob", "Robert"), ("Robert", "Bob")])
def test_the_upgrade_keeps_a_merge(db, gone, kept):
    pooled(("A", "Host", 0), ("A", "Robert", 1), ("B", "Host", 2), ("B", "Bob", 1))
    Speaker.objects.filter(person__name=gone).update(person=Person.objects.get(name=kept))
    Person.objects.get(name=gone).delete()
    assert upgraded() == [0, 1, 2, 1]
