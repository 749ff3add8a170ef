from datetime import timedelta

import pytest
from django.db import connection
from django.urls import reverse
from django.utils import timezone
from playwright.sync_api import expect

from aedweb.jobs.models import Job, Lane, State, Worker
from aedweb.recordings.models import Show
from detection.speech.transcribers import model_for


def worker(seconds_ago=0):
    beat = timezone.now() - timedelta(seconds=seconds_ago)
    return Worker.objects.create(name=f"w{seconds_ago}@desk", cores=2, heartbeat_at=beat)


def test_healthz_tells_a_missing_worker_from_a_site_that_is_down(client, db):
    worker(seconds_ago=900)
    response = client.get("/healthz")
    assert (response.status_code, response.json()["status"]) == (200, "degraded")
    assert client.get("/healthz?strict").status_code == 503
    worker()
    assert client.get("/healthz?strict").json() == {
        "status": "ok",
        "database": True,
        "disk": True,
        "worker": True,
        "broker": True,
    }
    with connection.cursor() as cursor:
        cursor.execute("DROP TABLE jobs_worker")
    response = client.get("/healthz")
    assert (response.status_code, response.json()["status"]) == (503, "down")


def test_a_lost_media_folder_and_a_missing_model_show(logged_in, settings, tmp_path):
    settings.MEDIA_ROOT, settings.ENCODER = tmp_path / "unmounted", str(tmp_path)
    assert logged_in.get("/healthz").json()["disk"] is False
    text = logged_in.get(reverse("operations:status")).text
    assert "media folder cannot be reached" in text
    assert ">missing<" in text


@pytest.mark.no_worker
def test_the_page_follows_workers_and_jobs(page):
    page.goto(reverse("operations:status"))
    expect(page.get_by_text("No worker is running")).to_be_visible()
    Worker.objects.create(name="7@desk", cores=2, heartbeat_at=timezone.now() + timedelta(hours=1))
    Job.objects.create(title="Train <b>", lane=Lane.LONG, state=State.RUNNING, progress=0.4)
    Job.objects.create(title="Analyse", lane=Lane.ANALYSIS, state=State.FAILED, error="No sound.")
    for text in ("7@desk", "Train <b>", "No sound."):
        expect(page.get_by_text(text)).to_be_visible()
    expect(page.get_by_role("row", name="Training and whole transcripts 1 0")).to_be_visible()
    expect(page.get_by_text("No worker is running")).to_be_hidden()


def test_it_lists_the_transcribers_of_the_qualities_in_use(logged_in, settings):
    settings.TRANSCRIBER = ""
    Show.objects.create(name="Archive", quality="best")
    listed = {
        row[0]: row[1] for row in logged_in.get(reverse("operations:status")).context["models"]
    }
    assert listed["English, usual"] == model_for("en", "usual")
    assert listed["Other languages, best"] == model_for("de", "best")
    assert "English, quick" not in listed
