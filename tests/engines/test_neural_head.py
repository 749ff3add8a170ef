"""The head is fitted in PyTorch and runs in ONNX Runtime, and the two must agree."""

from dataclasses import asdict

import numpy as np
import pytest

from detection.core.detector import Weights
from detection.engines.neural.head import Head, array_shapes
from tests.engines.seeded_head import RULES, seeded, seeded_arrays

torch = pytest.importorskip("torch", reason="needs the train extra")

from recipes.neural.head import NEWEST, SHIPPED, Network, fit_network, layer_arrays  # noqa: E402
from recipes.neural.shards import BYTE_STEPS, OUTPUTS, Shard  # noqa: E402
from recipes.neural.voices import VoiceNetwork, fit_voices  # noqa: E402

FRAMES = 200


def test_the_head_gives_what_pytorch_gives():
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
    found = head.hidden(standard) @ arrays["output"] + arrays["output_bias"]
    assert found == pytest.approx(logits[:, SHIPPED], abs=1e-4)
    assert head.voices(standard).mean(axis=0) == pytest.approx(voice, abs=1e-4)


def made_up_shard(rng, programmes=16):
    """Two of four voices and a noise (-1) take turns, and each raises features of its own."""
    turns = [rng.permutation([-1, *rng.choice(4, 2, replace=False)]) for _ in range(programmes)]
    voices = np.repeat(turns, 100, axis=1)
    standard = rng.normal(size=(*voices.shape, NEWEST.feature_set.size)).astype("f4")
    standard[..., :1000] += 3 * (np.arange(1000) // 200 - 1 == voices[..., None])
    targets = np.zeros((*voices.shape, len(OUTPUTS)), np.int8)
    targets[..., OUTPUTS.index("speech")] = voices >= 0
    stored = (standard * BYTE_STEPS).clip(-127, 127).astype(np.int8)
    return standard, Shard(stored, targets, voices, voices * 0.0, np.full(programmes, "talk"))


def test_a_short_fit_finds_speech_and_voices_in_programmes_that_it_never_saw():
    rng = np.random.default_rng(0)
    torch.manual_seed(0)
    network, voices = Network(), VoiceNetwork()
    (_, shard), ((standard,), unseen) = made_up_shard(rng), made_up_shard(rng, 1)
    arrays = seeded_arrays(array_shapes(NEWEST, len(RULES.labels)))

    def outcome():
        """The share of frames that are right, and the likeness of the halves of the two turns."""
        layers = layer_arrays(network.layers() | voices.layers())
        head = Head(Weights("neural", arrays | layers, RULES, asdict(NEWEST)))
        speech, truth = (
            head.logits(standard, head.hidden(standard))[:, 0] > 0,
            unseen.voices[0] >= 0,
        )
        halves = head.voices(standard[truth]).reshape(4, 50, -1).mean(axis=1)
        return (speech == truth).mean(), np.corrcoef(halves)

    right_before, likeness_before = outcome()
    fit_network(network, [shard], steps=15, rng=rng)
    fit_voices(voices, [shard], steps=8, rng=rng)
    right, likeness = outcome()
    assert right_before < 0.7 < 0.9 < right
    assert min(likeness[0, 1], likeness[2, 3]) > 0.9
    assert likeness[0, 2] < likeness_before[0, 2] - 0.1
