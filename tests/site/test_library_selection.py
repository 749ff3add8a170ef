from datetime import date
from importlib import import_module

import pytest
from django.apps import apps
from django.urls import reverse
from playwright.sync_api import expect

from aedweb.analyses.models import Analysis
from aedweb.analyses.status import status_of
from aedweb.detectors.models import Detector
from aedweb.jobs.models import Job, Lane, State
from aedweb.jobs.queue import function_named
from aedweb.jobs.run import Run
from aedweb.library import views
from aedweb.library.listing import PAGE_SIZE
from aedweb.recordings.models import Recording, Show
from tests.support.episodes import make_conversation
from tests.support.factories import make_analysis, make_recording, run_jobs


def act(client, action, recordings):
    fields = {"recordings": " ".join(map(str, recordings))}
    url = reverse("library:selection", args=[action])
    return client.post(url, fields, headers={"Accept": "application/json"})


def titles(client, **query):
    return [recording.title for recording in client.get("/", query).context["page"]]


def test_only_what_lacks_words_is_transcribed_and_the_state_filters_see_it(logged_in):
    both = [make_conversation(title="Done").pk, make_analysis(title="Bare").recording_id]
    answer = act(logged_in, "transcribe", recordings=both).json()
    assert answer["message"].startswith("Queued a transcript of 1 recording. Left out 1")
    assert titles(logged_in, state="active") == ["Bare"]
    Job.objects.filter(state=State.QUEUED).update(state=State.FAILED, error="No model.")
    assert (titles(logged_in, state="active"), titles(logged_in, state="stopped")) == ([], ["Bare"])


def test_many_are_left_to_a_job(logged_in, monkeypatch):
    monkeypatch.setattr(views, "MOST_AT_ONCE", 1)
    ids = [make_recording(title, duration=0.1).pk for title in ("Old 1", "Old 2", "Kept")]
    assert act(logged_in, "delete", []).status_code == 400
    assert "background" in act(logged_in, "delete", ids[:2]).json()["message"]
    run_jobs()
    assert titles(logged_in) == ["Kept"]


def test_a_selection_is_analysed_again(logged_in):
    recording = make_analysis().recording
    act(logged_in, "reanalyse", recordings=[recording.pk])
    assert status_of(recording).state == State.QUEUED


@pytest.fixture
def behind(db):
    """One recording by an older SVM, and one without a transcript. Two more need nothing."""
    new = Detector.objects.builtin("svm")
    old = Detector.objects.create(engine="svm", sha256="0", rules_json=new.rules_json, retired=True)
    off = Show.objects.create(name="Off", transcribes=Show.HOT_SPOTS)
    make_conversation(title="Done")
    make_recording("Waiting", duration=1)
    older = make_analysis(title="Older", detector=old, show=off).recording
    return older, make_analysis(title="Bare").recording


def test_each_offer_is_a_filter_and_can_be_put_aside(logged_in, behind):
    assert titles(logged_in, state="outdated") == ["Older"]
    assert titles(logged_in, state="transcribable") == ["Bare"]
    assert "?state=outdated" in logged_in.get("/library/outdated").text
    logged_in.post("/library/outdated", {"later": "yes"})
    assert logged_in.get("/library/outdated").text == ""
    assert "?state=transcribable" in logged_in.get("/library/untranscribed").text
    act(logged_in, "transcribe", [behind[1].pk])
    act(logged_in, "reanalyse", [behind[0].pk])
    assert titles(logged_in, state="outdated") == titles(logged_in, state="transcribable") == []


def test_an_offer_takes_only_what_it_counted(logged_in, behind):
    offered = logged_in.get("/library/untranscribed").context["ids"]
    make_analysis(title="Later")
    logged_in.post("/library/untranscribed", {"recordings": offered})
    assert Job.objects.get(name="act_on_many").arguments["ids"] == [behind[1].pk]


def test_jobs_that_an_earlier_version_left_waiting_still_run(behind):
    older, bare = behind
    names = ("renew_analyses", "transcribe_library", "follow_people")
    jobs = [Job.objects.create(name=name, lane=Lane.LONG) for name in names]
    import_module("aedweb.library.migrations.0001_fewer_kinds_of_job").rename_jobs(apps, None)
    for job in jobs:
        job.refresh_from_db()
        function_named(job.name)(Run(job, 1), **job.arguments)
    assert Analysis.objects.unfinished().get().recording == older
    assert older.analyses.unfinished().get().detector == Detector.objects.builtin("svm")
    assert Recording.objects.exclude(transcript_job=None).get() == bare


def test_the_list_is_in_order_of_broadcast(logged_in):
    for title, year in {"Undated": None, "Later": 2001, "Earlier": 1999}.items():
        recording = make_recording(title, duration=0.1)
        Recording.objects.filter(pk=recording.pk).update(aired=year and date(year, 1, 1))
    assert titles(logged_in) == ["Undated", "Later", "Earlier"]
    assert titles(logged_in, order="added") == ["Earlier", "Later", "Undated"]


@pytest.mark.no_worker
@pytest.mark.slow
def test_ticks_outlast_a_refresh_and_all_means_every_page(page):
    for number in range(PAGE_SIZE + 2):
        make_recording(f"Part {number}", duration=0.1)
    page.goto("/")
    page.get_by_label("Select Part 20").check()
    page.get_by_label("Select Part 22").click(modifiers=["Shift"])
    Recording.objects.filter(title="Part 25").update(title="Renamed")
    expect(page.get_by_role("link", name="Renamed")).to_be_visible()
    page.get_by_role("button", name="Delete…").click()
    page.locator("dialog[open]").get_by_role("button", name="Delete").dblclick()
    expect(page.get_by_text("Deleted 3 recordings.")).to_be_visible()

    for number in range(3):
        make_recording(f"New {number}", duration=0.1)
    page.get_by_label("Select New 0").check()
    page.get_by_role("button", name=f"Select all {PAGE_SIZE + 2}").click()
    page.get_by_label("Select New 1").uncheck()
    expect(page.locator("#selection strong")).to_have_text(f"{PAGE_SIZE + 1} recordings")
    page.get_by_role("button", name="Move…").click()
    # One goes and another comes, so the count stays as it was.
    Recording.objects.filter(title="Part 0").delete()
    make_recording("Unseen", duration=0.1)
    page.get_by_label("To the show").fill("Tides")
    page.keyboard.press("Enter")
    expect(page.get_by_text(f"Moved {PAGE_SIZE} recordings")).to_be_visible()
    assert {x.title for x in Recording.objects.filter(show=None)} == {"New 1", "Unseen"}
    page.get_by_label("Filter by show").select_option(label="Tides")
    expect(page.locator("#show-names option")).to_have_attribute("value", "Tides")
