import csv
from dataclasses import replace

import numpy as np
import pytest

from recipes.corpus import Corpus
from recipes.mixing.programmes import mix_programme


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


def test_the_held_out_part_shares_no_group_and_has_its_share_of_each_label(small):
    parts = [{(clip.label, clip.group) for clip in part.clips} for part in small.hold_out(2)]
    assert len(parts[0] | parts[1]) == len({(clip.label, clip.group) for clip in small.clips})
    assert not {group for _, group in parts[0]} & {group for _, group in parts[1]}
    tokens = [sum(label == "reactive_token" for label, _ in part) for part in parts]
    assert abs(tokens[0] - tokens[1]) <= 3 < min(tokens)


def test_added_clips_are_sound_and_the_same_from_the_cache(small, tmp_path):
    pytest.importorskip("parselmouth")
    from recipes.mixing.augmentation import augmented

    few = replace(small, clips=small.clips[::4])
    first, again = (
        augmented(few, tmp_path / "added.npz", np.random.default_rng(i)) for i in (0, 1)
    )
    added = first.clips[len(few.clips) :]
    assert {clip.label for clip in added} >= {"water", "singing", "oratory", "reactive_token"}
    assert all(np.isfinite(clip.samples).all() and clip.samples.any() for clip in added)
    assert np.array_equal(first.clips[-1].samples, again.clips[-1].samples)


def test_a_song_is_music_and_never_speech(small):
    events = mix_programme(small, np.random.default_rng(0), 5, kind="concert").events
    assert [event.label for event in events] == ["music"]


def test_a_seed_gives_the_same_programmes_with_truth_inside_them(small):
    first, again, other = (
        [mix_programme(small, np.random.default_rng([seed, i]), 20) for i in range(4)]
        for seed in (1, 1, 2)
    )
    for a, b, c in zip(first, again, other, strict=True):
        assert np.array_equal(a.samples, b.samples) and a.events == b.events
        assert not np.array_equal(a.samples, c.samples)
        assert all(0 <= event.span.start < event.span.end <= 20 for event in a.events)
