import json

import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

import detection

events = st.lists(
    st.builds(
        lambda start, length, label, score: (start, start + length, label, score),
        st.sampled_from([0, 0.5, 1, 7, 30, 61.25, 90, 130, 1e9]),
        st.sampled_from([0, 0.01, 1, 2.5, 40, 200]),
        st.sampled_from(["speech", "music", "dog", "silence"]),
        st.sampled_from([-2, 0, 0.3, 1, 17]),
    ),
    max_size=8,
)


def figures_with_intervals(node):
    if isinstance(node, dict):
        for key, value in node.items():
            if key.endswith("_interval") and value:
                yield node[key.removesuffix("_interval")], value
            yield from figures_with_intervals(value)
    elif isinstance(node, list):
        for item in node:
            yield from figures_with_intervals(item)


@settings(max_examples=60, deadline=None, derandomize=True)
@given(events, events, events, events, st.sampled_from("ab"))
def test_any_events_give_finite_figures_within_their_intervals(a, b, first, second, name):
    card = detection.evaluate({"a": a, "b": b}, {"a": first}, {name: second}, missing="skip")
    result = json.loads(json.dumps(card.to_dict(), allow_nan=False))
    assert all(low <= value <= high for value, (low, high) in figures_with_intervals(result))
    assert result["comparison"]["recordings"] == (name == "a")
    for scores in filter(None, (system["threshold_free"] for system in result["systems"])):
        assert all(
            0 <= (scores[x] or 0) <= 1 + 1e-9 for x in scores.keys() - {"labels", "protocol"}
        )
    assert "Paired differences" in repr(card)


def test_files_rows_and_frames_give_the_same_rows(tmp_path):
    (path := tmp_path / "truth.tsv").write_text(
        "filename\tonset\toffset\tevent_label\na.wav\t0\t4\tmusic\nb.wav\t1\t2\tdog\n"
    )
    found = {"a": [(0, 2, "music")], "b": [(1, 2, "dog")]}
    rows = detection.read_annotations(path)
    first, *others = (detection.evaluate(x, found).rows for x in (path, rows, pd.DataFrame(rows)))
    assert others == [first, first]
    table = pd.DataFrame(first).set_index(["metric", "label"])
    assert table.loc[("segment", "(pooled)"), "recall"] == pytest.approx(3 / 5)


def test_a_scorecard_gives_its_errors_confusions_and_curves():
    truth = {"a": [(0, 10, "speech"), (20, 24, "applause")]}
    found = {"a": [(0.5, 10, "speech", 0.9), (20, 24, "speech", 0.3)]}
    card = detection.evaluate(truth, found, names=["ours"])
    assert [tuple(row.values()) for row in card.errors] == [
        ("ours", "a", 20, 24, "speech", "false_alarm", False),
        ("ours", "a", 20, 24, "applause", "miss", False),
        ("ours", "a", 0, 0.5, "speech", "miss", True),
    ]
    assert {(x["truth"], x["found"]): x["seconds"] for x in card.confusions} == {
        ("speech", "speech"): 9.5,
        ("speech", "(nothing)"): 0.5,
        ("applause", "speech"): 4,
    }
    precisions = {x["threshold"]: x["precision"] for x in card.curves if x["label"] == "speech"}
    assert (precisions[0.25], precisions[0.5]) == (10 / 14, 1)
