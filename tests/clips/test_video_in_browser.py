from io import BytesIO

import av
import numpy as np
from django.urls import reverse
from PIL import Image
from playwright.sync_api import expect

from tests.support.episodes import Editor, make_conversation


def test_a_card_previews_its_video_as_it_is_then_rendered(page, logged_in):
    editor = Editor(logged_in, make_conversation())
    key = editor.spots[0]["key"]
    editor.change("trim-hot-spot", key=key, start=16, end=18)
    page.goto(reverse("episodes:episode", args=[editor.recording.pk]) + f"?t=16&spot={key}")
    page.locator(".spot-open [name=title]").fill("The boat")
    page.get_by_role("button", name="Video", exact=True).click()
    page.get_by_label("Square").check()
    expect(page.locator("#video-dialog canvas")).to_have_attribute("height", "540")
    page.get_by_label("Position in the clip").fill("1")
    shown = page.locator("#video-dialog canvas").screenshot()
    page.get_by_role("button", name="Render MP4").dblclick()
    with page.expect_download() as download:
        page.get_by_role("link", name="Download MP4").click()
    assert download.value.suggested_filename == "The boat.mp4"
    with av.open(str(download.value.path())) as clip:
        rendered = list(clip.decode(video=0))[30].to_image()
    small = [x.convert("L").resize((108, 108)) for x in (Image.open(BytesIO(shown)), rendered)]
    assert np.abs(np.subtract(*small, dtype=int))[4:-4, 4:-4].mean() < 3
    page.keyboard.press("Escape")
    page.get_by_role("link", name="1 video of this episode").click()
    expect(page.locator(".video-tile video")).to_have_count(1)
    page.get_by_role("button", name="Delete").click()
    expect(page.locator(".video-tile")).to_have_count(0)
