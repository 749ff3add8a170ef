import io
import pickle
import re
from dataclasses import replace

import numpy as np
import pytest
from django.core.files.uploadedfile import SimpleUploadedFile
from django.db import connection
from django.urls import reverse
from playwright.sync_api import expect

from aedweb.analyses.actions import delete_recording, submit
from aedweb.detectors.models import Detector
from aedweb.jobs.models import Job, Lane
from aedweb.recordings.models import Show
from aedweb.training.models import Training
from aedweb.truth.store import attach_file
from detection.engines import builtin_weights
from tests.support.factories import run_jobs
from tests.support.site import wait_for_jobs
from tests.training.jingle_show import write_episode

PAGE = "/detectors/"


def annotated(folder, seed=1, jingles=5):
    audio, labels = write_episode(folder, seed, jingles)
    recording = submit(audio, detector=Detector.objects.builtin("svm")).recording
    attach_file(recording, labels.name, labels.read_bytes())
    return recording


def own_detectors():
    return list(Detector.objects.available().exclude(file=""))


def saved(weights):
    weights.save(buffer := io.BytesIO())
    return buffer.getvalue()


def upload(client, content):
    file = SimpleUploadedFile("theirs.npz", content)
    return client.post(reverse("training:import"), {"file": file}, follow=True).text


def test_train_in_the_browser_and_get_a_jingle_lane_on_the_next_episode(page, settings, tmp_path):
    # The SVM takes some of the tune for speech, and transcribing that would outlast all the rest.
    settings.TRANSCRIBER = str(tmp_path / "missing")
    show, recording = Show.objects.create(name="Morning"), annotated(tmp_path)
    page.goto(PAGE)
    page.get_by_label("episode-1").check()
    page.get_by_role("radio", name="SVM").check()
    page.get_by_role("textbox", name="Name").fill("<b>Ours</b>")
    page.get_by_label("Make it the default of").select_option("Morning")
    page.get_by_role("button", name="Train").click()
    expect(page.get_by_role("progressbar")).to_be_visible()
    card = page.get_by_role("article", name="<b>Ours</b>")
    expect(card.get_by_role("row", name="jingle")).to_contain_text("new")
    expect(card).to_contain_text("Default for Morning")
    assert own_detectors()[0].trained_on == [recording.sha256]
    card.get_by_label("Actions for").click()
    card.get_by_role("button", name="Make a show's default").click()
    expect(page.get_by_role("checkbox", name="Morning")).to_be_checked()
    page.get_by_role("button", name="Cancel").click()
    expect(page.get_by_role("dialog")).to_be_hidden()

    following = submit(write_episode(tmp_path, 2)[0], show=show).recording
    wait_for_jobs()
    assert following.analyses.current().get().events.filter(label="jingle").count() == 5


def test_a_training_that_finishes_while_the_list_is_read_is_still_listed(logged_in):
    job = Job.objects.create(title="Train", lane=Lane.LONG)
    Training.objects.create(name="Ours", engine="svm", job=job)
    waiting = [job]

    def finish_before_reading(execute, sql, *arguments):
        if sql.startswith('SELECT "training_training"') and waiting:
            waiting.pop().delete()
            Detector.objects.create_from(builtin_weights("svm"), "Ours")
        return execute(sql, *arguments)

    with connection.execute_wrapper(finish_before_reading):
        assert "Ours" in logged_in.get(reverse("training:progress")).text
    assert not waiting


def test_too_little_is_refused_at_once_and_the_form_is_kept(logged_in, tmp_path):
    recording = annotated(tmp_path, jingles=2)
    attach_file(recording, "few.txt", b"5\t8\tjingle\n20\t23\tjingle\n")
    answer = logged_in.post(PAGE, {"recordings": recording.pk, "engine": "svm", "name": "Mine"})
    assert "“jingle” is marked twice" in answer.text
    assert re.search(f'value="{recording.pk}"[^>]* checked', answer.text)
    assert 'value="Mine"' in answer.text
    assert not Training.objects.exists()


def test_a_training_whose_recording_is_gone_says_so_and_can_be_dismissed(
    logged_in, transactional_db, tmp_path
):
    recording = annotated(tmp_path)
    logged_in.post(PAGE, {"recordings": recording.pk, "engine": "svm"})
    delete_recording(recording)
    run_jobs()
    assert "Its recordings have been deleted." in logged_in.get(PAGE).text
    logged_in.post(reverse("training:dismiss", args=[Training.objects.get().pk]))
    assert not (Training.objects.exists() or Job.objects.exists() or own_detectors())


def test_export_and_import_keep_everything(logged_in):
    weights = replace(builtin_weights("svm"), trained_on=("ab" * 32,))
    original = Detector.objects.create_from(weights, "Früh/Show")
    answer = logged_in.get(reverse("training:export", args=[original.pk]))
    assert answer.filename == "Früh Show.npz"
    assert "Imported “Früh/Show 2”" in upload(logged_in, answer.getvalue())
    copy = own_detectors()[1]
    assert (copy.trained_on, copy.weights().rules) == (original.trained_on, weights.rules)
    assert np.array_equal(copy.weights().arrays["support"], weights.arrays["support"])


def with_pickled_array():
    weights = builtin_weights("svm")
    return saved(replace(weights, arrays={**weights.arrays, "mean": np.array([print], object)}))


@pytest.mark.parametrize(
    ("content", "cause"),
    [
        (lambda: b"notes", "not an aedweb detector"),
        (lambda: pickle.dumps({"engine": "svm"}), "not an aedweb detector"),
        (with_pickled_array, "not an aedweb detector"),
        (lambda: saved(builtin_weights("svm"))[:5000], "damaged"),
        (lambda: saved(replace(builtin_weights("svm"), engine="os")), "engine that aedweb lacks"),
        (lambda: saved(replace(builtin_weights("svm"), engine="neural")), "damaged"),
        (lambda: saved(replace(builtin_weights("svm"), arrays={})), "lacks the array"),
        (lambda: saved(replace(builtin_weights("svm"), trained_on=("\0",))), "unreadable"),
    ],
)
def test_a_bad_file_is_refused_with_the_cause(logged_in, content, cause):
    assert cause in upload(logged_in, content())
    assert not own_detectors()


def test_rename_default_and_delete(logged_in):
    detector = Detector.objects.create_from(builtin_weights("svm"), "Old")
    morning, evening = (Show.objects.create(name=name) for name in ("Morning", "Evening"))
    logged_in.post(reverse("training:rename", args=[detector.pk]), {"name": "neural"})
    assert own_detectors()[0].name == "neural 2"

    for name in (" ", "x" * 201, "a\0b"):
        refused = logged_in.post(reverse("training:rename", args=[detector.pk]), {"name": name})
        assert (refused.status_code, "1 to 200 characters" in refused.text) == (400, True)
    for shows in ([morning.pk, 10**6], ["x"]):
        refused = logged_in.post(reverse("training:defaults", args=[detector.pk]), {"shows": shows})
        assert (refused.status_code, "no longer exists" in refused.text) == (400, True)
    assert (own_detectors()[0].name, detector.show_defaults.count()) == ("neural 2", 0)

    for show in (evening, morning):
        logged_in.post(reverse("training:defaults", args=[detector.pk]), {"shows": show.pk})
    assert Detector.objects.default_for(morning) == detector
    assert Detector.objects.default_for(evening).is_builtin

    logged_in.post(reverse("training:delete", args=[detector.pk]))
    assert not own_detectors() and Detector.objects.default_for(morning).is_builtin


@pytest.mark.parametrize("action", ["training:rename", "training:delete"])
def test_built_in_detectors_stay(logged_in, action):
    url = reverse(action, args=[Detector.objects.builtin("svm").pk])
    assert logged_in.post(url, {"name": "Mine"}).status_code == 404


def test_a_read_only_account_is_offered_only_the_export(read_only):
    text = read_only.get(PAGE).text
    assert "Export" in text and "Import" not in text and "Train a detector" not in text
