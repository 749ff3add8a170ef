import pytest

import detection
from detection.core.events import SAMPLE_RATE
from tests.support.audio import tones, write_wav


def test_a_detector_that_got_worse_warns_and_can_still_be_saved(tmp_path):
    # The same sound is music only in the quarter that is held out.
    sound, truth = tones(40), [(0, 1, "music"), (30, 40, "music")]
    with pytest.warns(UserWarning, match="worse than the detector that it started from: “music”"):
        trained = detection.train(sound, truth, rate=SAMPLE_RATE, detector="svm")
    (row,) = trained.held_out
    assert (row["label"], row["before"]) == ("music", 1) and row["after"] < 0.5
    assert trained.mean_f1 < trained.baseline_f1
    trained.save(file := str(tmp_path / "ours"))
    assert detection.load_detector(file).sha256 == trained.sha256


def test_truth_is_paired_by_name_and_repeated_audio_counts_once(tmp_path):
    a, b, again = (write_wav(tmp_path / f"{x}.wav", tones(9, int(x == "b"))) for x in "abc")
    truth = {"b": [], "c": [(0, 9, "music")], "a": [(0, 9, "music")]}
    with pytest.raises(detection.DetectionError, match="covers 9 s"):
        detection.train([a, b, again], truth, detector="svm")
    with pytest.raises(detection.DetectionError, match="covers 18 s"):
        detection.train([a, b, again], truth, detector="svm", extra_labels=["music"])
    with pytest.raises(detection.DetectionError, match="no recording “b"):
        detection.train([a, b], {"a": truth["a"]})
    for one in (truth["a"], [truth["a"]]):
        with pytest.raises(ValueError, match="2 recordings, but truth for 1"):
            detection.train([a, b], one)


def test_time_that_was_never_annotated_teaches_nothing():
    with pytest.raises(detection.DetectionError, match="covers 20 s"):
        detection.train(tones(1).repeat(100), [(1, 20, "speech")], rate=4000, detector="svm")
