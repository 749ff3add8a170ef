"""The head is fitted in PyTorch and runs in NumPy, and the two must agree.

PyTorch is too large for every test run, so both are compared with outputs that it gave. After
changing the head, record them again: `python -m tests.engines.test_neural_head`.
"""

from dataclasses import asdict
from pathlib import Path

import numpy as np
import pytest

from detection.core.weights import Weights
from detection.engines.neural.head import NEWEST, Head, array_shapes
from tests.engines.seeded_head import RULES, seeded, seeded_arrays

RECORDED = Path(__file__).with_name("pytorch_outputs.npz")
FRAMES = 200
ARRAYS = seeded_arrays(array_shapes(NEWEST, len(RULES.labels)))
STANDARD = seeded("features", (FRAMES, NEWEST.feature_set.size)).astype(np.float32) * FRAMES**0.5


def numpy_outputs():
    head = Head(Weights("neural", ARRAYS, RULES, asdict(NEWEST)))
    logits = head.fitted_logits(head.hidden(STANDARD))
    return {"logits": logits, "voice": head.voices(STANDARD).mean(axis=0)}


def pytorch_outputs():
    torch = pytest.importorskip("torch", reason="needs the train extra")
    from recipes.neural.head import SHIPPED, Network, layer_arrays
    from recipes.neural.voices import VoiceNetwork

    networks = {"logits": Network().eval(), "voice": VoiceNetwork().eval()}
    with torch.no_grad():
        for network in networks.values():
            for name, layer in network.layers().items():
                layer, rows = (network.output, SHIPPED) if name == "output" else (layer, ...)
                layer.weight[rows] = torch.from_numpy(ARRAYS[name].T).float()
                layer.bias[rows] = torch.from_numpy(ARRAYS[f"{name}_bias"]).float()
            exported = layer_arrays(network.layers())
            assert all(np.array_equal(array, ARRAYS[name]) for name, array in exported.items())
        batch = torch.from_numpy(STANDARD)[None]
        logits, voice = (network(batch)[0].numpy() for network in networks.values())
        return {"logits": logits[:, SHIPPED], "voice": voice}


@pytest.mark.parametrize("outputs", [numpy_outputs, pytorch_outputs])
def test_the_head_gives_what_pytorch_gave(outputs):
    recorded = np.load(RECORDED)
    for name, values in outputs().items():
        assert recorded[name].std() > 0.1
        assert values == pytest.approx(recorded[name], abs=1e-4), name


if __name__ == "__main__":
    np.savez_compressed(RECORDED, **pytorch_outputs())
