import subprocess
import sys

import pytest
from playwright.sync_api import expect

from aedweb.reports.actions import create_report
from aedweb.truth.store import attach_file
from tests.support.factories import make_analysis, run_jobs

pytestmark = pytest.mark.no_worker


def test_the_docs_page_needs_no_other_host_and_can_try_a_request(page, site):
    make_analysis(title="Pilot")
    requested = []
    page.on("request", lambda request: requested.append(request.url))
    page.goto("/api/docs")
    page.get_by_text("List recordings").click()
    page.get_by_role("button", name="Try it out").click()
    page.get_by_role("button", name="Execute").click()
    expect(page.locator(".live-responses-table")).to_contain_text("Pilot")
    assert all(url.startswith((site.url, "data:")) for url in requested)


def test_generated_requests_get_no_500_and_do_not_hang(site, token, tmp_path):
    recording = make_analysis().recording
    attach_file(recording, "t.tsv", b"0\t5\tmusic\n")
    report = create_report([recording])
    run_jobs()
    # Real ids take requests past the 404; deleting is tried on ids of its own.
    (tmp_path / "schemathesis.toml").write_text(
        f"""
        [[operations]]
        include-path-regex = "^/api/recordings/"
        exclude-method = "DELETE"
        parameters = {{ "path.id" = {recording.pk} }}
        [[operations]]
        include-path-regex = "^/api/reports/"
        exclude-method = "DELETE"
        parameters = {{ "path.id" = {report.pk} }}
        [[operations]]
        include-method = "DELETE"
        parameters = {{ "path.id" = {10**20} }}
        """
    )
    options = {
        "header": f"Authorization: Bearer {token}",
        "checks": "not_a_server_error,response_schema_conformance,status_code_conformance",
        "phases": "fuzzing",
        "max-examples": 12,
        "seed": 1,
        "request-timeout": 60,
        "generation-database": "none",
        "suppress-health-check": "all",
    }
    command = [sys.executable, "-m", "schemathesis.cli", "run", f"{site.url}/api/openapi.json"]
    command += [f"--{name}={value}" for name, value in options.items()]
    result = subprocess.run(command, cwd=tmp_path, capture_output=True, text=True)
    assert result.returncode == 0, result.stdout + result.stderr
    assert " passed" in result.stdout
