"""The cases that time requests: the library-wide pages, and an episode's page and its edits."""

import gc
import shutil
import statistics
import sys
import time
from argparse import Namespace
from collections.abc import Callable, Iterator
from functools import partial
from itertools import cycle
from typing import Any

import psutil
from django.db import connection
from django.test import Client

from aedweb.analyses.models import Person, Speaker
from aedweb.recordings.models import Show
from benchmarks.harness import HOUR, address_of, clocked, started
from benchmarks.site import Figure
from benchmarks.site.library import REGULAR
from benchmarks.site.talk import add_episode, word

SHORTEST_EPISODE = 120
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


def answered(response: Any) -> Any:
    if response.status_code != 200:
        path = response.request["PATH_INFO"]
        sys.exit(f"{path} gave {response.status_code}: {response.content[:300]!r}")
    return response


def time_request(name: str, request: Callable[[], Any], repeats: int) -> Figure:
    """The median of this process's CPU time, which is without PostgreSQL's."""
    times = [1000 * clocked(lambda: answered(request()))[1] for _ in range(repeats)]
    return Figure(name, statistics.median(times), "CPU ms", f"worst {max(times):.0f}")


def search(client: Client, options: Namespace) -> Iterator[Figure]:
    """The database's CPU time is included."""
    common, usual, rare = word(0), word(300), word(20_000)
    five = "+".join(word(rank) for rank in range(10, 15))
    prefixes = "+".join(f"{word(rank)[0]}*" for rank in range(0, 80, 5))
    addresses = {
        "The commonest word": f"/search/?q={common}",
        "A word said three times an hour": f"/search/?q={usual}",
        "A rare word": f"/search/?q={rare}",
        "A word never said": "/search/?q=zeppelin",
        "The start of a common word": f"/search/?q={common}*",
        "Two words in one sentence": f"/search/?q={usual}+{word(1000)}",
        "A phrase of three common words": f'/search/?q="{word(9)}+{word(5)}+{word(20)}"',
        "A phrase that is never said": f'/search/?q="{word(250)}+{word(241)}+{usual}"',
        "Five common words": f"/search/?q={five}",
        "Five common words, as CSV": f"/search/?q={five}&format=csv",
        "16 one-letter prefixes": f"/search/?q={prefixes}",
        "16 one-letter prefixes, through the API": f"/api/search?q={prefixes}",
        "The commonest word, by one person": f"/search/?q={common}&speaker={REGULAR}",
        "The commonest word, starred (none)": f"/search/?q={common}&starred=on",
        "The commonest word, through the API": f"/api/search?q={common}",
        "All hot spots": "/hot-spots/",
        "The last page of them": "/hot-spots/?page=99999",
        "Hot spots with the commonest word": f"/hot-spots/?q={common}",
        "Hot spots with a three-an-hour word": f"/hot-spots/?q={usual}",
        "Hot spots with a rarer word": f"/hot-spots/?q={word(500)}",
        "Hot spots with five common words": f"/hot-spots/?q={five}",
        "Hot spots with 16 prefixes": f"/hot-spots/?q={prefixes}",
        "All laughter": "/search/sounds/?label=laughter",
        "The Library": "/",
        "The Library's box": "/library/rows?q=episode+12",
        "A show with 90% of the recordings": f"/shows/{Show.objects.earliest('pk').pk}/",
    }
    if connection.vendor == "postgresql":
        # Other processes' CPU time would not be counted.
        connection.cursor().execute("SET max_parallel_workers_per_gather = 0")
    for name, address in addresses.items():
        yield _time_search(name, partial(client.get, address), options.repeats)
    yield Figure("The index", _index_bytes() / options.recordings / 1e3, "kB an hour")
    # The next case gets a connection with the usual settings.
    connection.close()


def _time_search(name: str, request: Callable[[], Any], repeats: int) -> Figure:
    times, stopped = [], 0
    for _ in range(repeats):
        response, seconds = clocked(request, _with_database)
        times.append(1000 * seconds)
        stopped += response.status_code == 503 or any(
            sign in answered(response).getvalue() for sign in (b'"partial": true', b"out of time")
        )
    note = f"worst {max(times):.0f}" + (f"; {stopped} ran out of time" if stopped else "")
    return Figure(name, statistics.median(times), "CPU ms", note)


def _with_database() -> float:
    """This process's CPU time, and that of PostgreSQL's, which must run on this machine."""
    if connection.vendor == "sqlite":
        return time.process_time()
    server = psutil.Process(connection.connection.info.backend_pid).cpu_times()
    return time.process_time() + server.user + server.system


def _index_bytes() -> int:
    with connection.cursor() as cursor:
        if connection.vendor == "sqlite":
            cursor.execute("SELECT sum(pgsize) FROM dbstat('main', 1) WHERE name LIKE '%search_%'")
        else:
            cursor.execute(
                "SELECT pg_total_relation_size('search_block')"
                " + pg_total_relation_size('search_indexed')"
                " + pg_total_relation_size('search_spelling')"
            )
        return int(cursor.fetchone()[0])


def totals(client: Client, options: Namespace) -> Iterator[Figure]:
    for address in (
        "/totals/?by=month",
        "/totals/?by=show",
        "/totals/?by=recording&page=200",
        "/api/totals?by=month",
        "/api/totals?by=recording",
        "/totals.csv?by=recording",
        "/totals.xlsx?by=recording",
        "/detectors/",
    ):
        yield time_request(address, partial(client.get, address), options.repeats)


def people(client: Client, options: Namespace) -> Iterator[Figure]:
    host = Person.objects.earliest("pk").pk
    episode = Speaker.objects.filter(person=None).earliest("pk").recording_id
    yield Figure("People", Person.objects.count(), "", f"{Speaker.objects.count():,} speakers")
    for address in (
        f"/people/{host}/",
        f"/api/people/{host}/suggestions",
        f"/people/in-episode/{episode}",
        "/people/",
        "/totals/?by=person",
    ):
        yield time_request(address, partial(client.get, address), options.repeats)


class EpisodePage:
    """A new episode, changed by the requests that its page makes."""

    def __init__(self, client: Client, seconds: float) -> None:
        self.seconds = max(SHORTEST_EPISODE, seconds)
        self.client, self.url = client, f"/episodes/{add_episode(self.seconds).pk}/"
        self.state = answered(client.get(f"{self.url}state")).json()["result"]

    def __str__(self) -> str:
        return f"{self.seconds / HOUR:.2g} h"

    def change(self, change: str, /, **fields: Any) -> Any:
        fields["revision"] = self.state["revision"]
        response = answered(self.client.post(f"{self.url}changes/{change}", fields))
        self.state |= response.json()["result"]
        return response

    def star(self) -> Any:
        return self.change("mark-hot-spot", key=self.state["hotSpots"][0]["key"], starred=True)

    def set_threshold(self, label: str, threshold: float) -> Any:
        return self.change("set-threshold", label=label, threshold=threshold)

    def name_speaker(self, title: str, name: str) -> Any:
        speaker = next(x for x in self.state["speakers"] if x["name"] == title)
        return self.change("name-speaker", speaker=speaker["id"], name=name)


def episode(client: Client, options: Namespace) -> Iterator[Figure]:
    page, levels = EpisodePage(client, HOUR * options.scale), cycle([0.4, 0.6])
    actions: dict[str, Callable[[], Any]] = {
        "open the page": partial(client.get, page.url),
        "star a hot spot": page.star,
        "change a sensitivity": lambda: page.set_threshold("laughter", next(levels)),
    }
    for name, action in actions.items():
        yield time_request(f"{page}: {name}", action, options.repeats)


def zoom(client: Client, options: Namespace) -> Iterator[Figure]:
    """Needs Chromium on PATH."""
    from playwright.sync_api import sync_playwright

    page, session = EpisodePage(client, 3 * HOUR * options.scale), client.cookies["sessionid"]
    with started("serve", "--no-worker", "--port", "0") as server, sync_playwright() as playwright:
        browser = playwright.chromium.launch(executable_path=shutil.which("chromium"))
        tab, url = browser.new_page(viewport={"width": 1440, "height": 900}), address_of(server)
        tab.context.add_cookies([{"name": session.key, "value": session.value, "url": url}])
        tab.goto(url + page.url)
        tab.wait_for_selector("#timeline .js-plotly-plot")
        frames = tab.locator("#timeline .timeline-area").evaluate(ZOOM)
    yield Figure(f"{page}: a frame", statistics.median(frames), "ms", f"worst {max(frames):.0f}")


class LockTimer:
    """The processor time from each transaction's first statement to its last."""

    def __init__(self) -> None:
        self.longest = 0.0
        self._began: float | None = None

    def __call__(self, execute: Callable[..., Any], *arguments: Any) -> Any:
        if not arguments[-1]["connection"].in_atomic_block:
            self._began = None
            return execute(*arguments)
        self._began = self._began or time.process_time()
        try:
            return execute(*arguments)
        finally:
            self.longest = max(self.longest, time.process_time() - self._began)


def edits(client: Client, options: Namespace) -> Iterator[Figure]:
    """What each edit costs on a very long episode, and for how long it holds the write lock."""
    page = EpisodePage(client, 10 * HOUR * options.scale)
    actions: dict[str, Callable[[], Any]] = {
        "sensitivity to laughter": partial(page.set_threshold, "laughter", 0.9),
        "sensitivity to speech": partial(page.set_threshold, "speech", 0.9),
        "star a hot spot": page.star,
        "add an event": partial(page.change, "add-event", start=100, end=103, label="applause"),
        "name a speaker": partial(page.name_speaker, "Speaker 1", "Host"),
        "merge two speakers": partial(page.name_speaker, "Speaker 2", "Host"),
        "replace a word": partial(page.change, "replace-word", old="word7", new="Sumi"),
        "count the speakers": partial(page.change, "hint-speakers", count=5),
    }
    usual = gc.get_threshold()
    # As the server does.
    gc.set_threshold(50_000)
    for name, action in actions.items():
        with connection.execute_wrapper(lock := LockTimer()):
            _, cost = clocked(action)
        yield Figure(f"{page}: {name}", 1000 * cost, "CPU ms", f"{1000 * lock.longest:.0f} locked")
    gc.set_threshold(*usual)
