import io

import numpy as np
import pytest

from detection.core.archive import write_archive
from detection.core.errors import ModelError
from detection.core.evidence import Evidence
from detection.pipeline import interpret
from tests.support.evidence import RULES, event, evidence_of


def test_stored_evidence_gives_the_same_findings(tmp_path):
    evidence = evidence_of(
        [event(0, 20, "speech"), event(20, 22, "laughter")],
        female=np.full(1200, 0.8, np.float16),
        voices=np.ones((240, 4), np.float16),
    )
    evidence.save(tmp_path / "evidence")
    findings = interpret(Evidence.load(tmp_path / "evidence"), RULES)
    assert findings == interpret(evidence, RULES)
    assert findings.hot_spots


@pytest.mark.parametrize(
    ("kind", "version", "arrays", "message"),
    [
        ("evidence", 99, {}, "newer aedweb"),
        ("detector", 1, {}, "not an aedweb evidence file"),
        ("evidence", 1, {"scores": np.array([{}], object)}, "damaged"),
    ],
)
def test_other_files_and_pickles_are_refused(kind, version, arrays, message):
    file = io.BytesIO()
    write_archive(file, kind, version, {}, arrays)
    with pytest.raises(ModelError, match=message):
        Evidence.load(file)
