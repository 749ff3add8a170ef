import numpy as np
import pytest

from detection.core.events import SAMPLE_RATE, TOKEN
from detection.core.evidence import Scores, runs
from detection.engines import ScoreChunk
from detection.engines.evidence_builder import EvidenceBuilder
from detection.features.loudness import loudness


@pytest.mark.parametrize("blocks", [1, 37])
def test_loudness_and_vowels_do_not_depend_on_where_blocks_and_chunks_end(blocks):
    time = np.arange(round(33.03 * SAMPLE_RATE)) / SAMPLE_RATE
    vowel = sum(np.sin(2 * np.pi * 150 * k * time) / k for k in range(1, 20))
    noise = np.random.default_rng(0).standard_normal(len(time))
    samples = np.where((time > 21) & (time < 23) | (time > 32), vowel, noise * time).astype("f4")
    tokens = np.zeros((331, 1))
    tokens[205:235] = tokens[315:] = 1
    builder = EvidenceBuilder()
    for block in np.array_split(samples, blocks):
        builder.add_audio(block)
    for part in np.split(tokens, [120]):
        builder.add_scores(ScoreChunk(Scores((TOKEN,), 0.1, part)))
    evidence = builder.evidence()
    assert np.array_equal(evidence.loudness, loudness(samples))
    assert runs(evidence.held_vowels) == pytest.approx(np.array([[210, 230], [320, 331]]), abs=1)
