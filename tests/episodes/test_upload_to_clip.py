"""The main job, through the real server, worker and models."""

from pathlib import Path

import pytest
from playwright.sync_api import expect

from aedweb.recordings.models import Recording
from detection.core.events import SAMPLE_RATE
from recipes.files import read_audio
from tests.support.audio import tones, write_wav
from tests.support.episodes import audio_seconds
from tests.support.site import wait_for, wait_for_jobs
from tests.support.timeline import drag, position, wait_until_stopped_at


def upload_and_open(page, path):
    """The page is opened at once, and must turn into the result by itself."""
    page.goto("/")
    page.locator("input[type=file]").set_input_files(path)
    page.get_by_role("link", name=path.stem).first.click()
    expect(page.get_by_role("heading", name="Hot spots", exact=True)).to_be_visible()
    return Recording.objects.get()


def downloaded_seconds(page, format):
    with page.expect_download() as download:
        page.get_by_role("link", name=f"Download {format}").click()
    return audio_seconds(Path(download.value.path()).read_bytes())


@pytest.mark.real_worker
def test_from_upload_to_a_played_starred_trimmed_and_downloaded_hot_spot(page, corpus, tmp_path):
    talk = read_audio(corpus / "programmes" / "talk-00.opus")[75 * SAMPLE_RATE : 110 * SAMPLE_RATE]
    recording = upload_and_open(page, write_wav(tmp_path / "talk.wav", talk))
    card = page.locator(".spot[data-kind=reaction]").first
    expect(card.locator(".spot-words strong")).not_to_be_empty()
    wait_for_jobs()
    page.reload()
    span = recording.hot_spots.filter(kind="reaction")[0].span

    card.get_by_role("button", name="Play").click()
    assert span.start <= position(page) + 0.001 < span.start + 5
    wait_for(lambda: position(page) > span.start + 0.5)
    card.get_by_role("button", name="Pause").click()

    expect(page.get_by_text("Resolve timeline")).to_have_attribute("hidden", "")
    card.get_by_role("button", name="Star").click()
    expect(page.get_by_text("Resolve timeline")).not_to_have_attribute("hidden", "")
    # The text arrives later than the card, and moves the close-up.
    expect(card.locator(".script-text")).to_be_visible()
    card.locator(".spot-close-up").scroll_into_view_if_needed()
    grip = card.get_by_role("slider", name="Start").bounding_box()
    x, y = grip["x"] + grip["width"] / 2, grip["y"] + 20
    drag(page, (x, y), (x + 60, y))
    wait_for(lambda: recording.hot_spots.filter(kind="reaction")[0].span.start > span.start + 1)
    clip = recording.hot_spots.filter(kind="reaction")[0]
    assert clip.starred
    assert downloaded_seconds(page, "WAV") == pytest.approx(clip.span.duration, abs=0.002)
    assert downloaded_seconds(page, "MP3") == pytest.approx(clip.span.duration, abs=0.08)

    page.goto("/")
    page.go_back()
    assert card.get_by_role("button", name="Star").get_attribute("aria-pressed") == "true"


def test_an_added_hot_spot_survives_another_detector_whose_features_are_plotted(page, tmp_path):
    upload_and_open(page, write_wav(tmp_path / "tune.wav", tones(8)))
    page.get_by_role("button", name="Add").click()
    for name, value in [("Start", "0:05,5"), ("End", "6.5"), ("Title", "The tune")]:
        page.get_by_role("textbox", name=name).fill(value)
        page.keyboard.press("Enter")
    page.get_by_role("button", name="Play hot spot").click()
    wait_until_stopped_at(page, 6.5)

    page.get_by_label("More").click()
    page.get_by_role("button", name="Re-analyse…").click()
    page.get_by_role("combobox", name="Detector").select_option("SVM (Petridis)")
    page.get_by_role("dialog").get_by_role("button", name="Re-analyse").click()
    expect(page.locator("#facts")).to_contain_text("SVM")
    expect(page.locator(".spot")).to_contain_text("The tune0:05 – 0:06 · 1 s")
    page.get_by_label("Features").check()
    lines = "plot => plot.data.filter(trace => trace.line?.width == 1.25).length == 7"
    wait_for(lambda: page.locator("#timeline .timeline-plot").evaluate(lines))
