"""The head is fitted in PyTorch and runs in NumPy, and the two must agree."""

from dataclasses import asdict

import numpy as np
import pytest

from detection.core.weights import Weights
from detection.engines.neural.head import Head, array_shapes
from tests.engines.seeded_head import RULES, seeded, seeded_arrays

FRAMES = 200


def test_the_head_gives_what_pytorch_gives():
    torch = pytest.importorskip("torch", reason="needs the train extra")
    from recipes.neural.head import NEWEST, SHIPPED, Network, layer_arrays
    from recipes.neural.voices import VoiceNetwork

    arrays = seeded_arrays(array_shapes(NEWEST, len(RULES.labels)))
    standard = seeded("features", (FRAMES, NEWEST.feature_set.size)).astype("f4") * FRAMES**0.5
    networks = Network().eval(), VoiceNetwork().eval()
    with torch.no_grad():
        for network in networks:
            for name, layer in network.layers().items():
                layer, rows = (network.output, SHIPPED) if name == "output" else (layer, ...)
                layer.weight[rows] = torch.from_numpy(arrays[name].T).float()
                layer.bias[rows] = torch.from_numpy(arrays[f"{name}_bias"]).float()
            exported = layer_arrays(network.layers())
            assert all(np.array_equal(array, arrays[name]) for name, array in exported.items())
        logits, voice = (x(torch.from_numpy(standard)[None])[0].numpy() for x in networks)
    head = Head(Weights("neural", arrays, RULES, asdict(NEWEST)))
    assert min(logits.std(), voice.std()) > 0.1
    found = head.affine(head.hidden(standard), "output")
    assert found == pytest.approx(logits[:, SHIPPED], abs=1e-4)
    assert head.voices(standard).mean(axis=0) == pytest.approx(voice, abs=1e-4)
