import io
from dataclasses import replace
from pathlib import Path

import numpy as np
import pytest

from aedweb.detectors.models import runtime
from detection.core.archive import write_archive
from detection.core.detector import Weights
from detection.core.errors import ModelError
from detection.engines import builtin_weights, check_weights, load_engine
from tests.engines.seeded_head import RULES, seeded, seeded_arrays
from tests.support.audio import tones

LAYERS = {
    "input": (2441, 128),
    **{f"block{index}": (384, 128) for index in range(6)},
    **dict.fromkeys(("pool_gate", "pool_input", "pool_output"), (128, 128)),
    "output": (128, 9),
    "voice_input": (2441, 384),
    "voice_output": (384, 96),
}


def trained_in_format_1():
    biases = {f"{name}_bias": shape[1:] for name, shape in LAYERS.items()}
    arrays = seeded_arrays({"mean": (100, 2441), **LAYERS, **biases})
    arrays["adapter"] = seeded("adapter", (2441 + 128, 9))
    header = {"engine": "neural", "rules": RULES.to_json(), "settings": {}}
    file = io.BytesIO()
    write_archive(file, "detector", 1, header | {"name": "mine", "trained_on": []}, arrays)
    return Weights.load(file)


def test_a_detector_in_format_1_gives_what_version_0_1_gave():
    """The outputs were recorded with that version. Processors round differently."""
    weights = trained_in_format_1()
    check_weights(weights)
    (chunk,) = load_engine(weights, runtime()).score([tones(12)])
    recorded = np.load(Path(__file__).with_name("format_1_outputs.npz"))
    found = {"scores": chunk.scores.values, "female": chunk.female, "voices": chunk.voices}
    for name, values in found.items():
        error = np.abs(values.astype(float) - recorded[name]).mean()
        assert error < 0.05 * recorded[name].astype(float).std(), name


def test_saving_an_old_detector_keeps_its_hash():
    weights, file = trained_in_format_1(), io.BytesIO()
    weights.save(file)
    assert Weights.load(file).sha256 == weights.sha256


@pytest.mark.parametrize(
    "needs", [{"encoder": "openai/whisper-base@0"}, {"features": 99}, {"head": 99}, {"head": [1]}]
)
def test_a_detector_that_needs_something_unknown_is_refused(needs):
    weights = builtin_weights("neural")
    with pytest.raises(ModelError, match=f"needs {next(iter(needs))} .* Upgrade"):
        check_weights(replace(weights, settings={**weights.settings, **needs}))
