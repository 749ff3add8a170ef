"""Our figures beside those of the corpus's own, independent scorer."""

import json
import runpy
from dataclasses import replace

import pytest
from django.core.management import call_command

from aedweb.analyses.actions import submit
from aedweb.reports.actions import create_report
from aedweb.truth.store import attach_file
from detection.core.events import Span
from detection.exports.rows import to_tsv
from tests.support.factories import own_events
from tests.support.reports import run_jobs_without_transcribing


def in_their_terms(figures):
    rows = {
        label: {
            **{f"segment_{name}": row[name] or 0 for name in ("f1", "precision", "recall")},
            "event_precision": events["precision"] or 0,
            "event_recall": events["recall"] or 0,
            "events": events["truth"],
        }
        for label, row in figures["segment"]["labels"].items()
        if (events := figures["overlap"]["labels"][label])
    }
    gender, der = figures["gender"]["accuracy"], figures["diarization"]["error_rate"]
    return rows | {"gender": {"accuracy": gender}, "speaker": {"der": der}}


def write_on_their_grid(events, path):
    path.parent.mkdir(exist_ok=True)
    spans = (Span(round(e.span.start * 100) / 100, round(e.span.end * 100) / 100) for e in events)
    with path.open("w") as file:
        file.write(to_tsv((replace(e, span=span) for e, span in zip(events, spans, strict=True))))


@pytest.mark.slow
def test_the_pooled_report_and_the_command_agree_with_score_py(
    transactional_db, corpus, tmp_path, capsys
):
    scorer = runpy.run_path(str(corpus / "score.py"))
    paths = sorted((corpus / "programmes").glob("*.tsv"))
    recordings = [submit(path.with_suffix(".opus")).recording for path in paths]
    run_jobs_without_transcribing()
    for recording, path in zip(recordings, paths, strict=True):
        truth = attach_file(recording, path.name, path.read_bytes(), labels=scorer["LABELS"])
        write_on_their_grid(truth.events, tmp_path / "truth" / path.name)
        write_on_their_grid(own_events(recording.analyses.get()), tmp_path / "found" / path.name)
    report = create_report(recordings)
    run_jobs_without_transcribing()
    report.refresh_from_db()
    call_command("evaluate", str(tmp_path / "truth"), str(tmp_path / "found"), "--json")

    covers = [*scorer["LABELS"], "gender", "speaker"]
    expected = scorer["score"]([(path, covers) for path in paths], tmp_path / "found")
    # score.py first rounds times to 10 ms, which moves the odd edge into another segment.
    # On times that are already rounded, the figures agree to the last digit that it prints.
    for figures, tolerance in (
        (json.loads(capsys.readouterr().out), 0.0006),
        (report.results["detectors"][0]["figures"], 0.025),
    ):
        ours = in_their_terms(figures)
        assert ours.keys() == expected.keys()
        for name, row in expected.items():
            assert ours[name] == pytest.approx(row, abs=tolerance), (name, tolerance)
