import csv
import json

import pytest
from django.urls import reverse
from playwright.sync_api import expect

from aedweb.analyses.models import Analysis
from aedweb.reports.making import create_report
from tests.support.factories import run_jobs
from tests.support.site import wait_for

AUDIO = "document.querySelector('audio')"


def headline_cells(page, name):
    row = page.locator(".report-headline tr", has=page.get_by_text(name, exact=True))
    return row.locator("td")


def test_a_programme_and_its_annotations_become_a_report(page, corpus):
    audio, truth = (corpus / "programmes" / f"talk-00.{suffix}" for suffix in ("opus", "tsv"))
    page.goto(reverse("library:library"))
    page.set_input_files("[type=file]", audio)
    recording = wait_for(Analysis.objects.finished().first).recording
    page.goto(reverse("truth:upload", args=[recording.pk]))
    page.set_input_files("[type=file]", truth)
    page.get_by_role("button", name="Preview").click()
    page.get_by_role("button", name="Save and make a report").click()
    page.get_by_role("button", name="Make the report").click()

    expect(page.get_by_role("heading", name="Results")).to_be_visible()
    with truth.open() as file:
        labels = [row["event_label"] for row in csv.DictReader(file, delimiter="\t")]
    cells = headline_cells(page, "Speech").all_inner_texts()
    segment_f1, collar_events = cells[7], cells[9]
    assert float(segment_f1) > 0.9
    assert collar_events.startswith(f"{labels.count('speech')} /")
    expect(page.get_by_role("img", name="Precision against recall for Speech")).to_be_visible()
    expect(page.locator("#timeline .js-plotly-plot")).to_be_visible()

    page.get_by_text("Download", exact=True).click()
    with page.expect_download() as download:
        page.get_by_role("link", name="Figures and rules (JSON)").click()
    figures = json.loads(download.value.path().read_text())["detectors"][0]["figures"]
    assert f"{figures['segment']['labels']['speech']['f1']:.3f}" == segment_f1


@pytest.mark.no_worker
def test_an_error_plays_on_a_click_in_the_chosen_recording(page, annotated):
    other = annotated(b"20\t23\tlaughter\n", ["laughter"], title="<b>Clean</b>")
    report = create_report([other, recording := annotated()])
    run_jobs()
    page.goto(reverse("reports:report", args=[report.pk]))
    expect(page.get_by_text("No errors.")).to_be_visible()

    page.get_by_label("Recording", exact=True).and_(page.locator("select")).select_option(index=1)
    expect(page.locator(".report-error")).to_have_count(2)
    page.get_by_label("Kind of error").select_option("Misses")
    expect(page.locator(".report-error")).to_have_count(1)
    page.get_by_role("button", name="Miss: Laughter").click()
    wait_for(lambda: page.evaluate(f"{AUDIO}.paused && {AUDIO}.played.length"))
    assert page.evaluate(f"{AUDIO}.played.start(0)") == pytest.approx(43.5, abs=0.1)
    assert page.evaluate(f"{AUDIO}.currentTime") == pytest.approx(47.5, abs=0.1)
    assert page.evaluate(f"{AUDIO}.src").endswith(
        reverse("recordings:playback", args=[recording.pk])
    )
