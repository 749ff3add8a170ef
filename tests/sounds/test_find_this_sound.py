import pytest
from django.conf import settings
from playwright.sync_api import expect

from aedweb.analyses.actions import submit
from aedweb.analyses.analysis_job import index_recordings
from aedweb.analyses.models import Event
from aedweb.detectors.models import Detector
from aedweb.jobs.models import Lane
from aedweb.jobs.queue import enqueue
from aedweb.recordings.files import FINGERPRINTS
from aedweb.sounds.models import SoundSearch
from aedweb.sounds.repeats import start_search
from detection.core.events import Span
from tests.sounds.jingles import programme
from tests.support.audio import write_wav
from tests.support.factories import run_jobs
from tests.support.site import wait_for, wait_for_jobs


def add(folder, seed, jingles_at):
    path = write_wav(folder / f"Show {seed}.wav", programme(seed, jingles_at))
    return submit(path, detector=Detector.objects.builtin("svm")).recording


def labelled(label):
    events = Event.objects.shown().filter(label=label)
    return sorted(round(start) for start in events.values_list("start", flat=True))


@pytest.mark.django_db(transaction=True)
def test_repeats_become_a_label_that_can_be_changed_and_taken_back(logged_in, tmp_path):
    first, second = add(tmp_path, 1, [5]), add(tmp_path, 2, [10, 20])
    run_jobs()
    (settings.MEDIA_ROOT / second.folder / FINGERPRINTS).write_bytes(b"\x93NUM")

    def act(path, **fields):
        assert logged_in.post(path, fields).status_code == 302
        run_jobs()

    act(f"/episodes/{first.pk}/find-sound", start=5, end=8)
    search = SoundSearch.objects.get()
    assert (search.repeats.count(), search.unindexed) == (1, 1)
    enqueue(index_recordings, title="Index", lane=Lane.BACKGROUND)
    run_jobs()
    assert start_search(first, Span(5, 8)) == search
    act(f"/sounds/{search.pk}/label", label="ident")
    assert labelled("ident") == [5, 10, 20]

    act(f"/sounds/{search.pk}/repeats/{search.repeats.latest('start').pk}", rejected=1)
    act(f"/episodes/{first.pk}/find-sound", start=5, end=8)
    act(f"/sounds/{search.pk}/label", label="jingle")
    assert (labelled("ident"), labelled("jingle")) == ([], [5, 10])
    act(f"/sounds/{search.pk}/label")
    assert labelled("jingle") == []
    assert (
        logged_in.post(f"/episodes/{first.pk}/find-sound", {"start": 5, "end": 5.2}).status_code
        == 400
    )

    act(f"/sounds/{search.pk}/label", label="jingle")
    act(f"/library/{first.pk}/delete")
    third = add(tmp_path, 3, [15])
    run_jobs()
    act(f"/sounds/{search.pk}/again")
    assert "2 found, in 2 of 2 recordings" in logged_in.get(f"/sounds/{search.pk}/").text
    act(f"/sounds/{search.pk}/label", label="ident")
    assert (labelled("ident"), labelled("jingle")) == ([10, 15], [])
    for recording in (second, third):
        act(f"/library/{recording.pk}/delete")
    act(f"/sounds/{search.pk}/again")
    assert "held this sound has been deleted" in logged_in.get(f"/sounds/{search.pk}/").text
    assert "of a deleted recording" in logged_in.get("/sounds/").text


def test_a_stretch_dragged_on_the_timeline_is_found_elsewhere(page, tmp_path):
    first = add(tmp_path, 1, [5])
    add(tmp_path, 2, [20])
    wait_for_jobs()
    page.goto(f"/episodes/{first.pk}/")
    page.get_by_role("tab", name="Find a sound").click()
    # The first selection, of 0 to 4 s, tells where the times lie.
    box = page.locator("#timeline .timeline-selection").bounding_box()
    page.mouse.move(box["x"] + box["width"] * 5 / 4, box["y"] + 20)
    page.mouse.down()
    page.mouse.move(box["x"] + box["width"] * 8 / 4, box["y"] + 20, steps=4)
    page.mouse.up()
    page.get_by_role("button", name="Find this sound").dblclick()
    expect(page.get_by_text("2 found, in 2 of 2 recordings")).to_be_visible()
    page.get_by_label("Label").fill("jingle")
    page.get_by_role("button", name="Save as a label").click()
    wait_for(lambda: labelled("jingle") == [5, 20])
    assert first.corrections.count() == 1
