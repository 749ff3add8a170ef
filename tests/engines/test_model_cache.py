import shutil
from dataclasses import replace

import numpy as np
import pytest
from filelock import FileLock
from safetensors.numpy import load_file, save_file

from aedweb.detectors.models import runtime
from detection.core.errors import ModelError
from detection.whisper.encoder import FEATURE_SETS, NAME, FeatureEncoder
from detection.whisper.hub import built, fetch
from detection.whisper.transcriber import convert
from tests.support.audio import tones

FILES = ["config.json", "tokenizer.json", "model.safetensors"]


@pytest.fixture(scope="module")
def checkpoint():
    return fetch(NAME, FILES, runtime())


def truncate(path, share=0.5):
    path.write_bytes(path.read_bytes()[: int(path.stat().st_size * share)])


@pytest.mark.parametrize("share", [0, 0.5])
def test_a_truncated_graph_is_built_again(checkpoint, tmp_path, share):
    local = replace(runtime(), cache=tmp_path, encoder=str(checkpoint))
    before = FeatureEncoder(local, FEATURE_SETS[2]).encode(tones(2))
    truncate(*tmp_path.glob("*.onnx"), share)
    assert np.array_equal(FeatureEncoder(local, FEATURE_SETS[2]).encode(tones(2)), before)


@pytest.mark.parametrize("name", ["config.json", "model.safetensors"])
def test_a_truncated_download_is_fetched_again(checkpoint, tmp_path, name):
    copy = shutil.copytree(checkpoint, tmp_path / "hub" / checkpoint.name) / name
    truncate(copy, 0.01)
    fetch(NAME, [name], replace(runtime(), cache=tmp_path))
    assert copy.stat().st_size == (checkpoint / name).stat().st_size


def test_a_truncated_transcriber_is_converted_again(checkpoint, tmp_path):
    model = built(checkpoint, tmp_path, convert) / "model.bin"
    size = model.stat().st_size
    truncate(model)
    assert (built(checkpoint, tmp_path, convert) / "model.bin").stat().st_size == size


def test_what_a_killed_download_left_goes_and_a_live_one_stays(tmp_path):
    killed, live = (
        tmp_path / "hub" / model / ".cache/huggingface/download/x.incomplete" for model in "ab"
    )
    for partial in (killed, live):
        partial.parent.mkdir(parents=True)
        partial.write_bytes(b"half")
    (tmp_path / "hub/a/config.json").write_text("{}")
    with FileLock(tmp_path / "hub/b/download.lock"):
        fetch("a", ["config.json"], replace(runtime(), cache=tmp_path))
    assert (killed.exists(), live.exists()) == (False, True)


def test_a_copy_of_the_encoder_is_taken_but_a_changed_one_is_refused(checkpoint, tmp_path):
    tensors = load_file(checkpoint / "model.safetensors")
    half = {name: x.astype(np.float16) for name, x in tensors.items() if ".encoder." in name}
    local = replace(runtime(), cache=tmp_path / "copy", encoder=str(tmp_path))
    save_file(half, tmp_path / "model.safetensors")
    assert np.isfinite(FeatureEncoder(local, FEATURE_SETS[2]).encode(tones(1))).all()
    half["model.encoder.conv1.bias"] *= 2
    save_file(half, tmp_path / "model.safetensors")
    with pytest.raises(ModelError, match="is not openai/whisper-tiny"):
        FeatureEncoder(replace(local, cache=tmp_path / "changed"), FEATURE_SETS[2])
