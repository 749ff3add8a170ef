import csv

import numpy as np
import pytest

from detection.training.corpus import Corpus
from detection.training.mixing.programmes import mix_programme
from detection.training.mixing.augmentation import widened


@pytest.fixture(scope="module")
def rows(corpus):
    with (corpus / "clips.csv").open(encoding="utf-8") as file:
        return list(csv.DictReader(file))


@pytest.fixture(scope="module")
def small(corpus, rows, tmp_path_factory):
    """A corpus of a few clips of each label and all the tokens."""
    root = tmp_path_factory.mktemp("corpus")
    for name in ("clips", "recordings", "recordings.csv"):
        (root / name).symlink_to(corpus / name)
    by_label = sorted(rows, key=lambda row: row["label"])
    with (root / "clips.csv").open("w", encoding="utf-8") as file:
        writer = csv.DictWriter(file, rows[0])
        writer.writeheader()
        writer.writerows(by_label[::17] + [x for x in rows if x["label"] == "reactive_token"])
    return Corpus.load(root, root / "cache")


def test_no_dev_group_is_loaded_and_folds_share_no_group(small, rows):
    rest, held_out = ({clip.group for clip in part.clips} for part in small.split(1))
    assert rest and held_out and not rest & held_out
    assert not (rest | held_out) & {row["group"] for row in rows if row["split"] == "dev"}


def test_halves_share_no_group_and_split_each_label_evenly(small):
    halves = [{(clip.label, clip.group) for clip in half.clips} for half in small.halves()]
    assert len(halves[0] | halves[1]) == len({(clip.label, clip.group) for clip in small.clips})
    assert not {group for _, group in halves[0]} & {group for _, group in halves[1]}
    tokens = [sum(label == "reactive_token" for label, _ in half) for half in halves]
    assert abs(tokens[0] - tokens[1]) <= 1 < min(tokens)


def test_widening_keeps_labels_and_voices_and_adds_imitations(small):
    clips = widened(small, np.random.default_rng(0)).clips
    pairs = list(zip(small.clips, clips, strict=False))
    assert all((old.label, old.group) == (new.label, new.group) for old, new in pairs)
    altered = {old.label for old, new in pairs if old is not new}
    assert "laughter" in altered and not altered & {"speech", "music"}
    assert {(clip.dataset, clip.label) for clip in clips[len(pairs) :]} >= {("synthetic", "water")}
    assert all(np.isfinite(clip.samples).all() and clip.samples.any() for clip in clips)


def test_a_seed_gives_the_same_programmes_with_truth_inside_them(small):
    first, again, other = (
        [mix_programme(small, np.random.default_rng([seed, i]), 20) for i in range(4)]
        for seed in (1, 1, 2)
    )
    for a, b, c in zip(first, again, other, strict=True):
        assert np.array_equal(a.samples, b.samples) and a.events == b.events
        assert not np.array_equal(a.samples, c.samples)
        assert all(0 <= event.span.start < event.span.end <= 20 for event in a.events)
