"""How quickly the episode page and the library-wide pages answer, on made-up talk shows.

Run as `python -m benchmarks.browsing`. It needs Chromium on PATH, and touches no real library.
"""

import argparse
import shutil
import threading
from functools import partial
from itertools import cycle
from typing import Any

from benchmarks.new_site import logged_in_client, new_site, print_times, time_request

# Sixty steps of the wheel, in and out again; the time of a frame includes Plotly's drawing.
ZOOM = """async (area) => {
  const frame = () => new Promise((done) => requestAnimationFrame(done));
  const { x, y, width } = area.getBoundingClientRect();
  const times = [];
  for (let step = 0; step < 60; step++) {
    const started = await frame();
    const wheel = { deltaY: step < 30 ? -100 : 100, clientX: x + width / 2, clientY: y };
    area.dispatchEvent(new WheelEvent("wheel", wheel));
    times.push((await frame()) - started);
  }
  return times;
}"""


def measure_edits(client: Any, pk: int) -> None:
    url = f"/episodes/{pk}/"
    result = client.get(f"{url}state").json()["result"]

    def change(name: str, **fields: Any) -> Any:
        response = client.post(f"{url}changes/{name}", {"revision": result["revision"], **fields})
        result.update(response.json()["result"])
        return response

    levels, key = cycle([0.4, 0.6]), result["hotSpots"][0]["key"]
    time_request("One hour: open the page", lambda: client.get(url))
    time_request(
        "One hour: star a hot spot", lambda: change("mark-hot-spot", key=key, starred=True)
    )
    time_request(
        "One hour: change a sensitivity",
        lambda: change("set-threshold", label="laughter", threshold=next(levels)),
    )


def measure_library(client: Any, episodes: int, show: int) -> None:
    pages = {
        "hot spots": "/hot-spots/",
        "the last page of them": "/hot-spots/?page=99999",
        "the show's page": f"/shows/{show}/",
    }
    for name, url in pages.items():
        time_request(f"{episodes} episodes: {name}", partial(client.get, url))


def measure_zooming(client: Any, pk: int, hours: float) -> None:
    from django.core.wsgi import get_wsgi_application
    from playwright.sync_api import sync_playwright
    from waitress import create_server

    server = create_server(get_wsgi_application(), host="127.0.0.1", port=0)
    threading.Thread(target=server.run, daemon=True).start()
    url = f"http://127.0.0.1:{server.effective_port}"
    with sync_playwright() as playwright:
        browser = playwright.chromium.launch(executable_path=shutil.which("chromium"))
        page = browser.new_page(viewport={"width": 1440, "height": 900})
        session = client.cookies["sessionid"]
        page.context.add_cookies([{"name": session.key, "value": session.value, "url": url}])
        page.goto(f"{url}/episodes/{pk}/")
        page.wait_for_selector("#timeline .js-plotly-plot")
        frames = page.locator("#timeline .timeline-area").evaluate(ZOOM)
    print_times(f"{hours:g} hours: a frame of zooming (wall clock)", frames)


def run(episodes: int, hours: float) -> None:

    from benchmarks.talk_shows import add_copies, add_episode

    client = logged_in_client()
    hour = add_episode(3600)
    print(f"{'CPU milliseconds':<48}{'median':>8}{'worst':>8}")
    measure_edits(client, hour.recording_id)
    measure_library(client, episodes, add_copies(hour, episodes).pk)
    measure_zooming(client, add_episode(hours * 3600).recording_id, hours)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--episodes", type=int, default=1000)
    parser.add_argument("--hours", type=float, default=3)
    arguments = parser.parse_args()
    with new_site():
        run(arguments.episodes, arguments.hours)


if __name__ == "__main__":
    main()
