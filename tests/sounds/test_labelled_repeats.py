"""What is done to a saved repeat in its episode and on the search's page, in any order."""

from importlib import import_module

import pytest
from django.apps import apps

from aedweb.analyses.models import Correction
from aedweb.sounds.models import SoundSearch
from tests.support.episodes import Editor, make_conversation
from tests.support.factories import run_jobs

pytestmark = pytest.mark.django_db(transaction=True)
FIRST = {"old_start": 1, "old_label": "ident"}


class Sound:
    """Saved as "ident", at 1 to 4 s and at 44 to 47 s of one episode."""

    def __init__(self, client):
        recording = make_conversation()
        self.search = SoundSearch.objects.create(recording=recording, start=1, end=4, searched=1)
        self.first, _ = (
            self.search.repeats.create(recording=recording, start=at, end=at + 3, likeness=1)
            for at in (1, 44)
        )
        self.editor, self.url = Editor(client, recording), f"/sounds/{self.search.pk}/"
        self.do("label", label="ident")

    def do(self, action, **fields):
        assert self.editor.client.post(self.url + action, fields).status_code == 302
        run_jobs()
        self.editor.reload()

    def judge(self, **fields):
        self.do(f"repeats/{self.first.pk}", **fields)

    def trim(self, label="ident"):
        self.editor.change("alter-event", **FIRST, start=2, end=3, label=label)

    @property
    def page(self):
        return self.editor.client.get(self.url).text

    @property
    def events(self):
        rows = self.editor.result["events"]
        return [tuple(row[:3]) for row in rows if row[2] in ("ident", "jingle", "bell")]


@pytest.fixture
def sound(logged_in):
    return Sound(logged_in)


def test_one_that_was_deleted_stays_deleted_until_it_is_restored(sound):
    sound.editor.change("delete-event", **FIRST)
    assert ("1 found" in sound.page, "Restore" in sound.page) == (True, True)
    sound.do("label", label="jingle")
    assert sound.events == [(44, 47, "jingle")]
    sound.editor.change("undo")
    assert sound.events == [(1, 4, "jingle"), (44, 47, "jingle")]
    assert "2 found" in sound.page

    sound.editor.change("delete-event", old_start=1, old_label="jingle")
    sound.do("label")
    sound.do("label", label="ident")
    assert sound.events == [(44, 47, "ident")]
    sound.judge()
    assert sound.events == [(1, 4, "ident"), (44, 47, "ident")]


def test_a_trim_follows_the_label(sound):
    sound.trim()
    sound.do("label", label="jingle")
    assert sound.events == [(2, 3, "jingle"), (44, 47, "jingle")]
    sound.do("label")
    assert (sound.events, Correction.objects.count()) == ([], 0)
    sound.do("label", label="ident")
    assert sound.events == [(2, 3, "ident"), (44, 47, "ident")]


def test_a_trim_outlasts_setting_it_aside_in_either_place(sound):
    sound.trim()
    sound.editor.change("delete-event", old_start=2, old_label="ident")
    sound.judge()
    assert sound.events == [(2, 3, "ident"), (44, 47, "ident")]
    sound.judge(rejected=1)
    assert sound.events == [(44, 47, "ident")]
    sound.judge()
    assert sound.events == [(2, 3, "ident"), (44, 47, "ident")]


def test_one_that_was_given_another_label_keeps_it(sound):
    sound.trim("bell")
    sound.do("label", label="jingle")
    assert sound.events == [(2, 3, "bell"), (44, 47, "jingle")]
    sound.do("label")
    assert sound.events == [(2, 3, "bell")]


def test_removing_the_label_of_a_detected_lane_leaves_what_was_detected(sound):
    sound.do("label", label="Music")
    sound.editor.change("delete-event", old_start=1, old_label="music")
    sound.do("label")
    assert sound.editor.spans("music") == [(0, 8)]


def test_undo_in_the_episode_takes_back_only_what_was_done_there(sound):
    assert sound.editor.attempt("undo").status_code == 400
    assert len(sound.events) == 2


def test_the_events_and_their_trims_outlast_the_search(sound):
    sound.trim()
    sound.do("delete")
    assert sound.events == [(2, 3, "ident"), (44, 47, "ident")]


def test_the_upgrade_links_earlier_edits_to_their_repeats(sound, user):
    sound.trim()
    sound.editor.change(
        "alter-event", old_start=2, old_label="ident", start=2, end=5, label="ident"
    )
    sound.editor.change("delete-event", old_start=44, old_label="ident")
    sound.editor.change("delete-event", old_start=20, old_label="laughter")
    linked = list(Correction.objects.values_list("amends", "author"))
    Correction.objects.update(amends=None, author=user)
    migration = import_module("aedweb.sounds.migrations.0002_corrections_own_repeats")
    migration.link_amendments(apps, None)
    assert list(Correction.objects.values_list("amends", "author")) == linked
    sound.do("label", label="jingle")
    assert sound.events == [(2, 5, "jingle")]
