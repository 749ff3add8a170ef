"""Our figures beside those of the corpus's own, independent scorer."""

import json
import runpy

import pytest
from django.core.management import call_command

from aedweb.analyses.actions import submit
from aedweb.jobs.execution import run_next
from aedweb.jobs.models import Job, Lane
from aedweb.reports.making import create_report
from aedweb.truth.store import attach_file
from detection.results import write_tsv


def run_jobs_without_transcribing():
    while run_next("tests"):
        Job.objects.filter(lane=Lane.WORDS).delete()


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


def test_the_pooled_report_and_the_command_agree_with_score_py(
    transactional_db, corpus, tmp_path, capsys
):
    scorer = runpy.run_path(str(corpus / "score.py"))
    truths = sorted((corpus / "programmes").glob("*.tsv"))
    recordings = [submit(path.with_suffix(".opus")).recording for path in truths]
    run_jobs_without_transcribing()
    for recording, path in zip(recordings, truths, strict=True):
        attach_file(recording, path.name, path.read_bytes(), labels=scorer["LABELS"])
        with (tmp_path / path.name).open("w") as file:
            write_tsv(recording.analyses.get().load_events(), file)
    report = create_report(recordings)
    run_jobs_without_transcribing()
    report.refresh_from_db()
    call_command("evaluate", str(corpus / "programmes"), str(tmp_path), "--json")

    covers = [*scorer["LABELS"], "gender", "speaker"]
    expected = scorer["score"]([(path, covers) for path in truths], tmp_path)
    for figures in (report.results["detectors"][0]["figures"], json.loads(capsys.readouterr().out)):
        ours = in_their_terms(figures)
        assert ours.keys() == expected.keys()
        for name, row in expected.items():
            # score.py rounds times to 10 ms, which can move an edge into the next segment.
            assert ours[name] == pytest.approx(row, abs=0.01), name
