import pytest
from django.db import connection
from django.test.utils import CaptureQueriesContext

from aedweb.analyses import rebuild as rebuilding
from aedweb.analyses.models import Summary
from aedweb.analyses.rebuild import changing, rebuild, rebuild_at_start
from aedweb.recordings.models import Recording
from tests.support.episodes import make_conversation

pytestmark = pytest.mark.django_db(transaction=True)

LAUGH = {"start": 20, "end": 23, "label": "laughter"}
followed = []


def follow(recording):
    followed.append((recording.hot_spots.count(), connection.in_atomic_block))


def test_the_summary_and_the_librarys_strip_include_corrections(editor, logged_in):
    assert "--label-laughter" in logged_in.get("/").text
    editor.change("delete-event", old_start=20, old_label="laughter")
    assert "--label-laughter" not in logged_in.get("/").text
    figures = Summary.objects.values_list(
        "speech", "female", "male", "music", "music_under_speech", "reactions", "hot_spot_count"
    )
    assert figures.get() == (39, 21, 18, 8, 3, 4, 1)


def test_rows_that_stay_the_same_are_not_written():
    recording = make_conversation()
    with CaptureQueriesContext(connection) as queries:
        rebuild(recording)
    writes = [x["sql"] for x in queries if not x["sql"].startswith(("SELECT", "0 times"))]
    tables = ("analyses_event", "analyses_sentence", "analyses_hotspot")
    assert [sql for sql in writes if any(table in sql for table in tables)] == []


def test_it_computes_unlocked_and_again_if_an_input_changes_meanwhile(monkeypatch):
    recording, derive, in_transaction = make_conversation(), rebuilding.Derived, []

    def interrupted(analysis):
        derived = derive(analysis)
        in_transaction.append(connection.in_atomic_block)
        if len(in_transaction) == 1:
            with changing(recording):
                recording.corrections.create(removed=LAUGH)
        return derived

    monkeypatch.setattr(rebuilding, "Derived", interrupted)
    with changing(recording):
        recording.corrections.create(removed={"start": 0, "end": 8, "label": "music"})
    assert in_transaction == [False, False]
    assert not {"music", "laughter"} & Summary.objects.get().totals.keys()


def test_a_rebuild_that_was_killed_is_finished_at_the_next_start():
    make_conversation().corrections.create(removed=LAUGH)
    Summary.objects.update(stale=True)
    rebuild_at_start()
    assert Summary.objects.values_list("stale", "hot_spot_count").get() == (False, 1)


def test_higher_apps_follow_a_rebuild_outside_the_lock(settings):
    make_conversation()
    settings.AFTER_REBUILD = [f"{__name__}.follow"]
    with changing(recording := Recording.objects.get()):
        recording.corrections.create(removed=LAUGH)
    assert followed == [(1, False)]
