"""A small Parakeet with seeded weights, against the same network written out in NumPy."""

import json

import numpy as np
import pytest
from librosa.filters import mel
from safetensors.numpy import save_file
from scipy.signal import correlate
from scipy.special import expit, softmax
from tokenizers import Tokenizer, models

from detection.core.runtime import Runtime
from detection.parakeet import Parakeet, _power
from detection.speech.transcribers import Transcribers
from tests.support.audio import tones

WIDTH, HEADS, BANDS, CHANNELS, TOKENS = 64, 2, 16, 4, ["<unk>", "▁a", "b", "<blank>"]
LAYER = "encoder.layers.0"


def shapes():
    square = ("q_proj", "k_proj", "v_proj", "o_proj", "relative_k_proj")
    norms = ("norm_feed_forward1", "norm_feed_forward2", "norm_self_att", "norm_conv", "norm_out")
    biased = {f"{LAYER}.{name}": (WIDTH,) for name in (*norms, "conv.norm")}
    biased |= {f"encoder.subsampling.layers.{n}": (CHANNELS, 1, 3, 3) for n in (0, 2, 5)}
    biased |= {f"encoder.subsampling.layers.{n}": (CHANNELS, CHANNELS, 1, 1) for n in (3, 6)}
    biased |= dict.fromkeys(("encoder_projector", "decoder.decoder_projector"), (WIDTH, WIDTH))
    biased |= {"encoder.subsampling.linear": (WIDTH, 8), "joint.head": (len(TOKENS) + 5, WIDTH)}
    for name, shape in biased.items():
        yield from [(f"{name}.weight", shape), (f"{name}.bias", shape[:1])]
    yield from ((f"{LAYER}.self_attn.{name}.weight", (WIDTH, WIDTH)) for name in square)
    yield from ((f"{LAYER}.self_attn.bias_{x}", (HEADS, WIDTH // HEADS)) for x in "uv")
    yield from ((f"{LAYER}.conv.norm.running_{x}", (WIDTH,)) for x in ("mean", "var"))
    yield f"{LAYER}.conv.pointwise_conv1.weight", (2 * WIDTH, WIDTH, 1)
    yield f"{LAYER}.conv.pointwise_conv2.weight", (WIDTH, WIDTH, 1)
    yield f"{LAYER}.conv.depthwise_conv.weight", (WIDTH, 1, 9)
    yield "decoder.embedding.weight", (len(TOKENS), WIDTH)
    for number in 1, 2:
        yield f"{LAYER}.feed_forward{number}.linear1.weight", (32 * WIDTH, WIDTH)
        yield f"{LAYER}.feed_forward{number}.linear2.weight", (WIDTH, 32 * WIDTH)
    for side in "ih", "hh":
        yield f"decoder.lstm.weight_{side}_l0", (4 * WIDTH, WIDTH)
        yield f"decoder.lstm.bias_{side}_l0", (4 * WIDTH,)


@pytest.fixture(scope="module")
def checkpoint(tmp_path_factory):
    folder, random = tmp_path_factory.mktemp("parakeet"), np.random.default_rng(0)
    weights = {x: random.normal(0, np.prod(shape[1:]) ** -0.5, shape) for x, shape in shapes()}
    for name, array in weights.items():
        # Large shifts would drown what changes over time.
        array *= (
            0.1
            if array.ndim == 1
            else 3
            if "relative" in name or "subsampling.layers" in name
            else 1
        )
        array += "norm" in name and name.endswith("weight")
    weights[f"{LAYER}.conv.norm.running_var"] = random.uniform(0.5, 2, WIDTH)
    # It always says "a", and moves on by two steps.
    weights["joint.head.bias"][[1, len(TOKENS) + 2]] = 100
    save_file({x: array.astype("f4") for x, array in weights.items()}, folder / "model.safetensors")
    sizes = {"num_hidden_layers": 1, "num_mel_bins": BANDS, "subsampling_conv_channels": CHANNELS}
    config = {"model_type": "parakeet_tdt", "decoder_hidden_size": WIDTH, "num_decoder_layers": 1}
    (folder / "config.json").write_text(json.dumps(config | {"encoder_config": sizes}))
    vocabulary = {token: index for index, token in enumerate(TOKENS)}
    Tokenizer(models.WordLevel(vocabulary, "<unk>")).save(str(folder / "tokenizer.json"))
    return folder, weights


def subsample(power, w):
    x = np.log(power @ mel(sr=16_000, n_fft=512, n_mels=BANDS).T + 2**-24)
    x = np.repeat([(x - x.mean(axis=0)) / (x.std(axis=0) + 1e-5)], CHANNELS, axis=0)
    for n in 0, 2, 3, 5, 6:
        kernel, bias = (w[f"encoder.subsampling.layers.{n}.{part}"] for part in ("weight", "bias"))
        if n in (3, 6):
            x = np.einsum("oc,ctf->otf", kernel[:, :, 0, 0], x)
        else:
            x = np.array([correlate(x[c], kernel[c, 0], "same")[::2, ::2] for c in range(CHANNELS)])
        x = (x + bias[:, None, None]).clip(None if n in (2, 5) else 0, np.inf)
    x = x.transpose(1, 0, 2).reshape(x.shape[1], -1)
    return x @ w["encoder.subsampling.linear.weight"].T + w["encoder.subsampling.linear.bias"]


def conformer(x, weights):
    w = {name.removeprefix(f"{LAYER}."): array for name, array in weights.items()}

    def norm(x, name):
        x = (x - x.mean(axis=1, keepdims=True)) / x.std(axis=1, keepdims=True)
        return x * w[f"norm_{name}.weight"] + w[f"norm_{name}.bias"]

    def feed(x, name):
        y = norm(x, name) @ w[f"{name}.linear1.weight"].T
        return x + (y * expit(y)) @ w[f"{name}.linear2.weight"].T / 2

    def heads(x, name):
        return (x @ w[f"self_attn.{name}_proj.weight"].T).reshape(*x.shape[:-1], HEADS, -1)

    x = feed(x, "feed_forward1")
    q, k, v = (heads(norm(x, "self_att"), name) for name in "qkv")
    distances = np.subtract.outer(*[np.arange(len(x))] * 2)
    angles = distances[..., None] / 10_000 ** (np.arange(WIDTH) // 2 * 2 / WIDTH)
    places = heads(np.where(np.arange(WIDTH) % 2, np.cos(angles), np.sin(angles)), "relative_k")
    scores = np.einsum("ihd,jhd->hij", q + w["self_attn.bias_u"], k)
    scores += np.einsum("ihd,ijhd->hij", q + w["self_attn.bias_v"], places)
    mixed = np.einsum("hij,jhd->ihd", softmax(scores / (WIDTH / HEADS) ** 0.5, axis=2), v)
    x = x + mixed.reshape(len(x), -1) @ w["self_attn.o_proj.weight"].T
    y, gate = np.split(norm(x, "conv") @ w["conv.pointwise_conv1.weight"][..., 0].T, 2, axis=1)
    pairs = zip((y * expit(gate)).T, w["conv.depthwise_conv.weight"][:, 0], strict=True)
    y = np.array([correlate(*pair, "same") for pair in pairs]).T - w["conv.norm.running_mean"]
    y = y / w["conv.norm.running_var"] ** 0.5 * w["conv.norm.weight"] + w["conv.norm.bias"]
    x = x + (y * expit(y)) @ w["conv.pointwise_conv2.weight"][..., 0].T
    x = norm(feed(x, "feed_forward2"), "out")
    return x @ w["encoder_projector.weight"].T + w["encoder_projector.bias"]


def test_the_graphs_agree_with_the_network_to_within_their_rounding(checkpoint, tmp_path):
    folder, w = checkpoint
    model, power = Parakeet(folder, Runtime(cache=tmp_path, threads=1)), _power(tones(3))
    ((encoded,),) = model._encoder.run(None, {"power": power})
    expected = conformer(subsample(power, w), w)
    error = np.linalg.norm(encoded - expected) / np.linalg.norm(expected - expected.mean(axis=0))
    # Distances that are one step off give 0.011.
    assert error < 0.006

    state = np.random.default_rng(1).normal(size=(2, WIDTH)).astype("f4")
    sides = {"ih": w["decoder.embedding.weight"][1], "hh": state[0]}
    gates = sum(
        w[f"decoder.lstm.weight_{x}_l0"] @ y + w[f"decoder.lstm.bias_{x}_l0"]
        for x, y in sides.items()
    )
    enter, forget, new, leave = np.split(gates, 4)
    cell = expit(forget) * state[1] + expit(enter) * np.tanh(new)
    expected = np.array([expit(leave) * np.tanh(cell), cell])
    assert model._predict(1, state)[1] == pytest.approx(expected, abs=0.05)


def test_a_folder_with_its_checkpoint_gives_tokens_at_their_times(checkpoint, tmp_path):
    runtime = Runtime(cache=tmp_path, transcriber=str(checkpoint[0]), threads=1)
    words = Transcribers(runtime, "usual").transcribe(tones(1), "en", second=False)
    assert {word.text for word in words} == {" a"}
    assert [word.span.start for word in words] == pytest.approx(np.arange(7) * 0.16)
