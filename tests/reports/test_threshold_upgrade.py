"""Tunings and searches as the last release stored them."""

from importlib import import_module

import pytest
from django.db import connection
from django.db.migrations.executor import MigrationExecutor

from aedweb.analyses.models import Threshold
from aedweb.detectors.models import Detector
from aedweb.jobs.models import Job
from aedweb.recordings.models import Recording
from aedweb.reports import threshold_search
from aedweb.reports.models import Proposal

MIGRATION = "0004_tunings_become_origins"


@pytest.fixture
def released(transactional_db):
    """The models with the tables that the migration reads."""
    yield MigrationExecutor(connection).migrate([("reports", MIGRATION)]).apps
    executor = MigrationExecutor(connection)
    executor.migrate(executor.loader.graph.leaf_nodes())


def test_no_warning_and_no_way_back_is_lost(released):
    rules = Detector.objects.builtin().rules_json
    old, new = (
        Detector.objects.create(engine="neural", sha256=x, rules_json=rules, retired=True)
        for x in "ab"
    )
    recording, default = Recording.objects.create(title="A", size=1), old.rules.thresholds
    # Laughter: two searches over a hand's 0.3. Music: two that were undone oldest first.
    # Speech: moved by hand after a search. Wind: tuned by 0.1. Water: tuned to the default.
    values = {"laughter": 0.72, "music": 0.41, "speech": 0.11, "wind": 0.33}
    marks = values | {"speech": 0.61, "water": default["water"]}
    searches = [
        ("applied", [["laughter", 0.3, 0.71, None], ["speech", None, 0.61, None]]),
        ("applied", [["laughter", 0.71, 0.72, 0.71]]),
        ("undone", [["music", None, 0.41, None]]),
        ("undone", [["music", 0.41, 0.42, 0.41]]),
        ("proposed", [["wind", 0.33, 0.34, 0.33]]),
    ]
    for detector in (old, new):
        for label, value in values.items():
            recording.thresholds.create(detector=detector, label=label, value=value)
    released.get_model("reports", "Tuning").objects.create(
        recording_id=recording.pk, detector_id=old.pk, thresholds=marks
    )
    for state, changes in searches:
        released.get_model("reports", "Proposal").objects.create(
            job_id=Job.objects.create(title="Search").pk,
            state=state,
            changes=[[recording.pk, old.pk, *change] for change in changes],
        )

    import_module(f"aedweb.reports.migrations.{MIGRATION}").give_origins(released, None)

    def in_force(detector):
        rows = Threshold.objects.filter(detector=detector).in_force()
        return {row.label: (row.value, row.tuned) for row in rows}

    expected = {label: (value, label != "speech") for label, value in values.items()}
    assert in_force(new) == expected
    assert in_force(old) == expected | {"water": (default["water"], True)}
    proposals = list(Proposal.objects.order_by("pk"))
    assert [x.is_applied for x in proposals] == [True, True, True, False, False]
    assert proposals[4].changes == [[recording.pk, old.pk, "wind", 0.34]]
    for proposal in proposals[:3]:
        threshold_search.undo(proposal)
    assert in_force(new) == {
        "laughter": (0.3, False),
        "speech": (0.11, False),
        "wind": (0.33, True),
    }
