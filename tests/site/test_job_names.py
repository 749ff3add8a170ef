"""Waiting jobs outlast an upgrade, and their rows hold their functions' names and arguments."""

import inspect
from importlib import import_module

import pytest
from django.apps import apps

from aedweb.jobs import queue
from aedweb.jobs.models import Job, Lane

# Write a migration of the waiting rows before you rename or remove anything here.
STORED = {
    "act_on_many": "ids action detector_id",
    "analyse": "analysis_id",
    "catch_up": "",
    "check_due_feeds": "which",
    "check_feed": "feed_id",
    "check_references": "",
    "choose_top_clips": "recording_id",
    "date_recordings": "dated",
    "download_episode": "entry_id turn",
    "drop_unused_people": "",
    "embed_library": "",
    "embed_words": "recording_id",
    "fetch_transcript": "entry_id words",
    "find_sound": "search_id",
    "find_thresholds": "",
    "forget_words": "",
    "index_recordings": "",
    "label_repeats": "search_id",
    "make_playback": "recording_id",
    "prune": "",
    "read_system": "system_id unit",
    "rebuild_stale": "recording_ids",
    "remove_deleted": "name",
    "remove_leftovers": "until",
    "remove_orphan": "folder",
    "render_video": "recording_id video_id",
    "repair_library": "",
    "score_report": "",
    "train": "",
    "transcribe": "recording_id whole automatic",
    "write": "recording_id",
}


def test_no_job_or_argument_is_renamed_without_a_migration():
    import_module("aedweb.tasks")
    registered = {
        name: " ".join(list(inspect.signature(function).parameters)[1:])
        for name, function in queue._functions.items()
        if function.__module__.startswith("aedweb.")
    }
    assert registered == STORED, "Migrate the waiting rows of what changed, then list it here."


@pytest.mark.django_db
def test_scheduled_jobs_keep_the_rows_that_had_names_of_their_own():
    for name in ("check_feeds", "index", "keep_up"):
        Job.objects.create(name=name, lane=Lane.BACKGROUND, scheduled=True)
    import_module("aedweb.jobs.migrations.0006_scheduled_names").rename_jobs(apps, None)
    queue.enqueue_scheduled()
    assert sorted(Job.objects.values_list("name", flat=True)) == sorted(queue._schedules)


@pytest.mark.django_db
def test_only_a_registered_function_is_queued():
    def train(run):
        pass

    with pytest.raises(LookupError, match="train is not registered"):
        queue.enqueue(train, "A namesake", Lane.LONG)
