import subprocess
import sys

import pytest
from django.core.files.base import ContentFile
from playwright.sync_api import expect

from aedweb.analyses.models import Person, Speaker
from aedweb.feeds.models import Feed
from aedweb.jobs.models import Job, Lane, State
from aedweb.reports.actions import create_report
from aedweb.truth.store import attach_file
from tests.support.episodes import make_conversation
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


def make_one_of_each(api, site):
    """The id of something real under each address, which takes requests past the 404."""
    recording = make_conversation()
    attach_file(recording, "t.tsv", b"0\t5\tmusic\n")
    system = {"name": "Mine", "file": ContentFile(b"0\t5\tmusic\n", "Episode.tsv")}
    ids = {
        "recordings": recording.pk,
        "reports": create_report([recording]).pk,
        "systems": api.post("/api/systems", system).json()["id"],
        "people": Person.objects.create(name="Ann", key="ann").pk,
    }
    Speaker.objects.filter(pk=Speaker.objects.first().pk).update(person=ids["people"])
    run_jobs()
    # No job runs from here on, so nothing is fetched from this or from a generated address.
    return ids | {"feeds": Feed.objects.create(address=f"{site.url}/feed.xml").pk}


@pytest.mark.slow
def test_generated_requests_get_no_500_and_do_not_hang(site, api, token, tmp_path):
    # Deleting is tried on an id of its own, so that the others last.
    config = f"""
        [[operations]]
        include-method = "DELETE"
        parameters = {{ "path.id" = {10**20} }}
        """
    for kind, pk in make_one_of_each(api, site).items():
        assert api.get(f"/api/{kind}/{pk}").status_code == 200, kind
        config += f"""
        [[operations]]
        include-path-regex = "^/api/{kind}/"
        exclude-method = "DELETE"
        parameters = {{ "path.id" = {pk} }}
        """
    (tmp_path / "schemathesis.toml").write_text(config)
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
    paths = api.get("/api/openapi.json").json()["paths"]
    assert f"Tested: {sum(map(len, paths.values()))}\n" in result.stdout
    # A refusal is no server error either, so this shows that the requests got in.
    assert Job.objects.filter(state=State.QUEUED, lane=Lane.FETCH).exists()
