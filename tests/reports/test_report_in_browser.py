import json
from xml.etree import ElementTree

import pytest
from django.urls import reverse
from playwright.sync_api import expect

from aedweb.analyses.actions import delete_recording
from aedweb.analyses.models import Analysis
from aedweb.reports.models import Report
from tests.support.reports import fetch, run_jobs_without_transcribing, scored
from tests.support.site import wait_for
from tests.support.timeline import wait_until_loaded

AUDIO = "document.querySelector('audio')"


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

    expect(page.get_by_text("It finds most speech")).to_be_visible()
    speech = page.locator("#segment tr", has=page.get_by_text("Speech", exact=True))
    segment_f1, low, _, high = speech.locator("td").first.inner_text().split()
    assert 0.8 < float(low) < float(segment_f1) <= float(high)
    with page.expect_download() as download:
        page.get_by_role("button", name="Download this chart as SVG").click()
    assert "Laughter" in "".join(ElementTree.parse(download.value.path()).getroot().itertext())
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
    report = scored([other, recording := annotated()])
    page.goto(reverse("reports:report", args=[report.pk]))
    expect(page.get_by_text("No errors.")).to_be_visible()

    page.get_by_label("Recording", exact=True).and_(page.locator("select")).select_option(index=1)
    expect(page.locator(".report-error")).to_have_count(2)
    page.get_by_label("Kind of error").select_option("Misses")
    expect(page.locator(".report-error")).to_have_count(1)
    wait_until_loaded(page, reverse("recordings:original", args=[recording.pk]))
    page.get_by_role("button", name="Miss: Laughter").click()
    wait_for(lambda: page.evaluate(f"{AUDIO}.paused && {AUDIO}.played.length"))
    assert page.evaluate(f"{AUDIO}.played.start(0)") == pytest.approx(43.5, abs=0.1)
    assert page.evaluate(f"{AUDIO}.currentTime") == pytest.approx(47.5, abs=0.1)


@pytest.mark.no_worker
def test_an_uploaded_system_is_scored_and_heard_beside_the_built_in_one(page, annotated):
    annotated(title="One"), annotated(title="Two")
    page.goto(reverse("reports:systems"))
    page.get_by_label("Name").fill("<i>Mine</i>")
    for name, content in (("lost.tsv", b"1\t2\tmusic\n"), ("one.tsv", b"44\t47\tlaughter\n")):
        file = {"name": name, "mimeType": "text/plain", "buffer": content}
        page.get_by_label("Output").set_input_files(file)
        page.get_by_role("button", name="Upload").click()
        if name == "lost.tsv":
            expect(page.get_by_role("alert").filter(has_text="“lost”")).to_be_visible()
            page.errors.clear()
    page.get_by_role("link", name="Map labels").click()
    page.get_by_role("button", name="Save").dblclick()
    page.get_by_role("link", name="Make a report").click()
    page.get_by_label("Two").check()
    page.get_by_label("has no output").select_option("Leave out")
    expect(page.get_by_text("has no output for 1 of the recordings")).to_be_visible()
    page.get_by_role("button", name="Make the report").dblclick()
    expect(page.get_by_text("Queued")).to_be_visible()
    run_jobs_without_transcribing()

    expect(page.get_by_text("has no output for “Two”")).to_be_visible()
    page.get_by_label("Detector", exact=True).select_option(index=1)
    expect(page.locator(".report-error")).to_contain_text(["0:20.0"])
    page.locator("select#part").select_option("Two")
    expect(page.get_by_text("no output for this recording")).to_be_visible()
    expect(page.locator("#errors")).to_have_text("Not scored.")
    assert Report.objects.count() == 1


@pytest.mark.no_worker
def test_the_html_file_draws_its_charts_offline(page, annotated, logged_in, tmp_path):
    report = scored([annotated(title="</script><b>Bold</b>")])
    (file := tmp_path / "report.html").write_text(fetch(logged_in, report, "html"), "utf-8")
    requests = []
    page.on("request", lambda request: requests.append(request.url))
    page.goto(file.as_uri())
    expect(page.locator("[data-chart] .scatterlayer .point").first).to_be_visible()
    expect(page.get_by_role("heading", name="</script><b>Bold</b>").first).to_be_visible()
    assert requests == [file.as_uri()]


@pytest.mark.no_worker
def test_a_recording_deleted_under_the_open_form_is_named(page, annotated):
    kept, lost = annotated(title="Kept"), annotated(title="100% <b>lost</b>")
    page.goto(reverse("reports:new", query={"recording": [kept.pk, lost.pk]}))
    delete_recording(lost)
    page.get_by_role("button", name="Make the report").click()
    expect(page.get_by_text("unticked: “100% <b>lost</b>”")).to_be_visible()
    page.errors.clear()
    page.get_by_role("button", name="Make the report").click()
    expect(page.get_by_role("heading", name="Neural on Kept")).to_be_visible()
