"""Whatever is derived is made again, and one bad recording breaks no page."""

from pathlib import Path

import pytest

from aedweb.analyses import actions
from aedweb.analyses.actions import repair_library
from aedweb.analyses.status import status_of
from aedweb.jobs.models import Lane, State
from aedweb.jobs.queue import enqueue
from aedweb.recordings.files import is_whole
from tests.support.episodes import Editor
from tests.support.factories import make_analysis, run_jobs

pytestmark = pytest.mark.django_db(transaction=True)


def truncate(path):
    path.write_bytes(path.read_bytes()[: path.stat().st_size // 2])


def garble(path):
    content = path.read_bytes()
    middle = len(content) // 2
    path.write_bytes(content[:middle] + b"\xaa" * 200 + content[middle + 200 :])


def test_the_page_tells_of_evidence_that_is_garbled_within(logged_in):
    analysis = make_analysis(events=(), duration=600)
    editor = Editor(logged_in, analysis.recording)
    assert not editor.reload().result["damaged"]
    garble(Path(analysis.evidence.path))
    assert editor.reload().result["damaged"]


@pytest.mark.parametrize("damage", [truncate, Path.unlink])
def test_work_goes_on_without_the_evidence(editor, logged_in, damage):
    editor.mark(0, title="The boat")
    damage(Path(editor.recording.analyses.get().evidence.path))
    for url in ("/", "/hot-spots/", editor.url("episode"), editor.url("export", "srt")):
        assert logged_in.get(url).status_code == 200
    editor.change("delete-event", old_start=40, old_label="applause")
    assert [spot["title"] for spot in editor.spots] == ["The boat"]
    assert editor.result["damaged"]
    refusal = editor.attempt("set-threshold", label="music", threshold=0.3)
    assert "lost or damaged" in refusal.json()["error"]


@pytest.mark.parametrize("damage", [truncate, Path.unlink])
@pytest.mark.parametrize("by", ["page", "upkeep", "re-analysis"])
def test_derived_files_are_made_again(logged_in, damage, by):
    analysis = make_analysis(events=(), duration=4)
    recording = analysis.recording
    derived = (analysis.evidence, recording.peaks)
    for file in derived:
        damage(Path(file.path))
    assert logged_in.get(f"/recordings/{recording.pk}/peaks").status_code == 200
    editor = Editor(logged_in, recording)
    if by == "page":
        editor.post(editor.url("repair"))
    elif by == "upkeep":
        enqueue(repair_library, title="Check", lane=Lane.BACKGROUND)
    else:
        actions.reanalyse(recording)
    run_jobs()
    assert all(map(is_whole, derived))
    assert not editor.reload().result["damaged"]


@pytest.mark.parametrize("damage", [truncate, Path.unlink])
def test_a_lost_original_is_restored_by_uploading_it_again(tmp_path, damage):
    recording = make_analysis(events=(), duration=4).recording
    original, copy = Path(recording.original.path), tmp_path / "copy.wav"
    copy.write_bytes(original.read_bytes())
    damage(original)
    actions.reanalyse(recording)
    run_jobs()
    assert "Upload it again" in status_of(recording).job.error
    assert actions.submit(copy) == (recording, False)
    run_jobs()
    assert original.read_bytes() == copy.read_bytes()
    assert status_of(recording).state == State.DONE
