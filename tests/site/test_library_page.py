import base64
import re
from dataclasses import replace

import pytest
from django.contrib.auth.models import User
from playwright.sync_api import expect

from aedweb.analyses import actions
from aedweb.detectors.models import Detector
from aedweb.recordings.models import Recording, Show
from tests.support.audio import tones, write_wav
from tests.support.factories import make_analysis

HOSTILE = """<img src=x onerror=alert(1)>"'&amp;%{x}"""
DROP = """files => {
  const dataTransfer = new DataTransfer();
  for (const [name, content] of files) {
    const bytes = Uint8Array.from(atob(content), (sign) => sign.charCodeAt(0));
    dataTransfer.items.add(new File([bytes], name));
  }
  document.body.dispatchEvent(new DragEvent("drop", { dataTransfer, bubbles: true }));
}"""


def choose(page, action):
    page.get_by_label("Actions for").click()
    page.get_by_role("button", name=action).click()


def test_dropped_files_are_analysed_refused_or_recognised(page, tmp_path):
    audio = write_wav(tmp_path / "a.wav", tones(10)).read_bytes()
    files = {"First.wav": audio, "Notes.mp3": b"", "Again.wav": audio}
    page.goto("/")
    page.get_by_label("Add to show").fill("Late Show")
    page.evaluate(DROP, [[name, base64.b64encode(data).decode()] for name, data in files.items()])

    expect(page.locator(".upload", has_text="Notes.mp3")).to_contain_text("empty")
    expect(page.locator(".upload", has_text="Again.wav")).to_contain_text("Already in the library")
    row = page.locator(".recording")
    expect(row).to_have_attribute("data-state", "done")
    expect(row).to_contain_text(re.compile(r"0:10 ·\s+Late Show"))
    expect(page.locator("#no-worker")).to_be_hidden()
    assert ["400" in error for error in page.errors] == [True]
    page.errors.clear()


def test_a_running_analysis_shows_its_progress_and_the_part_done(page, tmp_path):
    weights = Detector.objects.builtin().weights()
    weights = replace(weights, rules=weights.rules.with_thresholds({"music": 0}))
    all_music = Detector.objects.create_from(weights, "All music")
    actions.submit(write_wav(tmp_path / "Long.wav", tones(60), repeat=60), detector=all_music)
    page.goto("/")
    running = page.locator(".recording[data-state=running]")
    expect(running).to_contain_text(re.compile(r"Analysing\s*[1-9]\d?%"))
    expect(running.locator(".strip path").first).to_be_attached()
    choose(page, "Cancel analysis")
    expect(page.locator(".recording")).to_have_attribute("data-state", "cancelled")


@pytest.mark.no_worker
def test_rename_search_reanalyse_and_delete(page):
    make_analysis(title="Pilot", show=Show.objects.create(name=HOSTILE))
    page.goto("/")
    expect(page.get_by_text("No worker is running")).to_be_visible()
    expect(page.locator(".recording")).to_contain_text("2 hot spots")

    page.get_by_label("Actions for").focus()
    for key in ("Enter", "Tab", "Enter"):
        page.keyboard.press(key)
    expect(page.get_by_label("Title", exact=True)).to_be_focused()
    page.keyboard.type(HOSTILE)
    page.keyboard.press("Enter")
    expect(page.get_by_role("link", name=HOSTILE, exact=True)).to_be_visible()
    expect(page.get_by_label("Actions for")).to_be_focused()
    assert Recording.objects.get().show.name == HOSTILE

    page.get_by_role("searchbox").fill("pilots")
    expect(page.get_by_text("Nothing matches")).to_be_visible()
    page.get_by_role("searchbox").fill("onerror")

    choose(page, "Re-analyse")
    page.locator("dialog[open]").get_by_role("button", name="Re-analyse").click()
    expect(page.locator(".recording")).to_have_attribute("data-state", "queued")

    choose(page, "Delete")
    expect(page.locator("dialog[open] h2")).to_contain_text(HOSTILE)
    page.locator("dialog[open]").get_by_role("button", name="Delete").click()
    expect(page.get_by_text("No recordings yet")).to_be_visible()


@pytest.mark.no_worker
def test_a_phone_logs_in_and_fits_the_library(open_page, settings):
    # The real server knows no quick hashes.
    settings.PASSWORD_HASHERS = settings.PASSWORD_HASHERS[1:]
    User.objects.create_user("producer", password="correct horse")
    make_analysis(title="W" * 200)
    phone = open_page(viewport={"width": 360, "height": 700})
    phone.goto("/")
    phone.get_by_label("Username").fill("producer")
    phone.get_by_label("Password").fill("correct horse")
    phone.keyboard.press("Enter")
    expect(phone.locator(".recording")).to_be_visible()
    assert phone.evaluate("document.documentElement.scrollWidth") == 360
