from dataclasses import replace
from io import BytesIO

import pytest

from aedweb.analyses.actions import submit
from aedweb.detectors import models
from aedweb.detectors.models import Detector, set_show_default
from aedweb.jobs.models import Job
from aedweb.recordings.models import Show
from detection.core.detector import Weights
from detection.core.errors import ModelError
from detection.engines import builtin_weights
from tests.support.audio import tones, write_wav
from tests.support.factories import make_analysis, run_jobs


def test_the_hash_follows_content_but_not_name_or_packing():
    weights = builtin_weights("bic")
    arrays = dict(reversed(weights.arrays.items()))
    replace(weights, name="Ours", arrays=arrays).save(file := BytesIO())
    assert Weights.load(file).sha256 == weights.sha256
    changed = [
        replace(weights, rules=weights.rules.with_thresholds({"music": 0.123})),
        replace(weights, settings={**weights.settings, "more": 1}),
        replace(weights, arrays=arrays | {"laughter.means": arrays["laughter.means"] + 1}),
    ]
    assert len({x.sha256 for x in (weights, *changed)}) == 4


def test_new_built_in_weights_are_a_new_version(transactional_db, tmp_path, monkeypatch):
    installed, show = builtin_weights("svm"), Show.objects.create(name="News")
    earlier = replace(installed, rules=installed.rules.with_thresholds({"music": 0.123}))
    with monkeypatch.context() as before_the_upgrade:
        before_the_upgrade.setattr(models, "builtin_weights", lambda engine: earlier)
        Detector.objects.create_builtins()
    old = Detector.objects.builtin("svm")
    set_show_default(show, old)
    done = make_analysis(detector=old)
    waiting = submit(write_wav(tmp_path / "a.wav", tones(3)), show=show).recording

    Detector.objects.create_builtins()
    new = Detector.objects.builtin("svm")
    old.refresh_from_db()
    assert (new.sha256, old.latest, Detector.objects.default_for(show)) == (
        installed.sha256,
        new,
        new,
    )
    assert (str(new), str(old)) == ("SVM (Petridis)", f"SVM (Petridis) · {earlier.sha256[:7]}")
    assert old.rules.thresholds["music"] == 0.123
    with pytest.raises(ModelError, match="not the version"):
        old.weights()
    run_jobs()
    assert waiting.analyses.current().get().detector == new
    assert done.recording.analyses.current().get().detector == old


def test_the_library_offers_to_renew_older_results(logged_in, transactional_db):
    new = Detector.objects.builtin("svm")
    old = Detector.objects.create(
        name="SVM", engine="svm", sha256="ab" * 32, rules_json=new.rules_json, retired=True
    )
    make_analysis(duration=5, events=())
    assert "Re-analyse" not in logged_in.get("/library/outdated").text
    recording = make_analysis(duration=5, events=(), detector=old).recording
    assert "1 recording (5 s) was analysed by an older" in logged_in.get("/library/outdated").text
    for _ in range(2):
        logged_in.post("/library/outdated")
    assert "Re-analyse" not in logged_in.get("/library/outdated").text
    assert Job.objects.filter(state="queued").count() == 1
    run_jobs()
    renewed = recording.analyses.current().get()
    assert (renewed.detector, renewed.job.bulk) == (new, True)
    assert "Re-analyse" not in logged_in.get("/library/outdated").text
