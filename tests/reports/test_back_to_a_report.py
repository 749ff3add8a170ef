import pytest
from django.urls import reverse
from playwright.sync_api import expect

from tests.support.reports import scored


@pytest.mark.no_worker
def test_the_chosen_recording_is_the_one_shown_after_back(page, annotated):
    report = scored([annotated(b"20\t23\tlaughter\n", ["laughter"]), annotated()])
    page.goto(reverse("reports:report", args=[report.pk]))
    page.locator("#part").select_option(index=1)
    expect(page.locator(".report-error")).to_have_count(2)
    page.get_by_role("link", name="Library").click()
    page.go_back()
    expect(page.get_by_text("No errors.")).to_be_visible()
    assert page.locator("#part").evaluate("select => select.selectedIndex") == 0
