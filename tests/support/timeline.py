"""Points at things on the episode page's timeline, and reads its player."""

from tests.support.site import wait_for


def point(page, lane, seconds, duration=60):
    """Where a time lies on a lane while the whole recording is in view."""
    area = page.locator("#timeline .timeline-area").bounding_box()
    row = page.locator("#timeline").get_by_title(lane, exact=True).bounding_box()
    return area["x"] + area["width"] * seconds / duration, row["y"] + row["height"] / 2


def drag(page, start, end):
    page.mouse.move(*start)
    page.mouse.down()
    page.mouse.move(*end, steps=4)
    page.mouse.up()


def position(page):
    return page.locator("audio").evaluate("audio => audio.currentTime")


def wait_until_stopped_at(page, seconds):
    stopped = f"audio => audio.paused && Math.abs(audio.currentTime - {seconds}) < 0.01"
    wait_for(lambda: page.locator("audio").evaluate(stopped))


def hold_polls(page):
    """The page hears of others' edits only when it sends one of its own."""
    page.route("**/state?*", lambda route: None)


def wait_until_loaded(page, source=""):
    """If it is told to play before that, Chromium counts `played` from 0 wherever it starts."""
    loaded = "(audio, source) => audio.readyState > 0 && audio.src.endsWith(source)"
    wait_for(lambda: page.locator("audio").evaluate(loaded, source))
