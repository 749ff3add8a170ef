"""The library under readers, an analysis and a big upload at once, on loopback.

It needs about three times the upload's size on disk. The limits are meant for 1,000 recordings.
"""

import random
import threading
import time
from argparse import Namespace
from collections import defaultdict
from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor
from math import ceil

import numpy as np
import psutil
import requests
from django.conf import settings
from django.contrib.auth.models import User
from django.test import Client

from aedweb.analyses.actions import submit
from aedweb.api.models import issue_token
from aedweb.jobs.models import Job, State
from aedweb.recordings.models import Recording
from benchmarks.harness import address_of, started, write_wav
from benchmarks.site import Figure
from benchmarks.site.talk import word
from detection.core.events import SAMPLE_RATE

READERS, UPLOAD_MB, SECONDS = 20, 2048, 60
# The mean, in seconds, between a reader's requests.
PAUSE = 1
SLOWEST_MS = 500
LARGEST_MB = 300
PATIENCE = 300
PAGES = (
    "/",
    "/?page=20",
    "/?q=episode",
    "/episodes/{recording}/",
    "/recordings/{recording}/peaks?start=0&end=3600&points=1500",
    "/hot-spots/",
    f"/hot-spots/?q={word(3)}&reaction=laughter",
    "/shows/",
    "/shows/{show}/",
    "/status/",
    "/api/recordings",
    "/api/recordings/{recording}/events",
    "/api/recordings/{recording}/hot-spots",
)


def upload(url: str, token: str, megabytes: int, seconds: float) -> int:
    """A silent WAV file, sent evenly over `seconds`."""

    def body() -> Iterator[bytes]:
        yield b'--cut\r\nContent-Disposition: form-data; name="file"; filename="big.wav"\r\n\r\n'
        layout = bytes.fromhex("10000000 0100 0200 80bb0000 00ee0200 0400 1000")  # 48 kHz stereo
        yield b"RIFF\xff\xff\xff\xffWAVEfmt " + layout + b"data\xff\xff\xff\xff"
        began = time.monotonic()
        for sent in range(megabytes):
            time.sleep(max(0, began + seconds * sent / megabytes - time.monotonic()))
            yield bytes(2**20)
        yield b"\r\n--cut--\r\n"

    headers = {
        "Authorization": f"Bearer {token}",
        "Content-Type": "multipart/form-data; boundary=cut",
    }
    answer = requests.post(f"{url}/api/recordings", body(), headers=headers, timeout=PATIENCE)
    return answer.status_code


class Readers:
    def __init__(self, url: str, session: str, ids: dict[str, list[int]]) -> None:
        self.url, self.session, self.ids = url, session, ids
        self.milliseconds: dict[str, list[float]] = defaultdict(list)
        self.failures: list[str] = []
        self.stop = threading.Event()

    def read(self, seed: int) -> None:
        chance = random.Random(seed)
        with requests.Session() as client:
            client.cookies["sessionid"] = self.session
            while not self.stop.wait(chance.uniform(0, 2 * PAUSE)):
                page = chance.choice(PAGES)
                path = page.format(**{kind: chance.choice(ids) for kind, ids in self.ids.items()})
                began = time.perf_counter()
                try:
                    answer = client.get(self.url + path, timeout=PATIENCE, allow_redirects=False)
                    if answer.status_code != 200:
                        self.failures.append(f"{path}: {answer.status_code}")
                except requests.RequestException as error:
                    self.failures.append(f"{path}: {error}")
                self.milliseconds[page].append(1000 * (time.perf_counter() - began))

    def figures(self) -> Iterator[Figure]:
        every = [value for values in self.milliseconds.values() for value in values]
        for page, values in [*sorted(self.milliseconds.items()), ("All pages", every)]:
            median, slow = np.percentile(values, [50, 95])
            note, missed = f"median {median:.0f}, of {len(values)}", bool(slow > SLOWEST_MS)
            yield Figure(page, slow, "ms, 95th percentile", note, missed and values is every)
        failed = self.failures
        yield Figure("Failed requests", len(failed), "", "; ".join(failed[:3]), bool(failed))


def load(client: Client, options: Namespace) -> Iterator[Figure]:
    seconds, megabytes = max(3, SECONDS * options.scale), ceil(UPLOAD_MB * options.scale)
    ids = {
        "recording": list(Recording.objects.values_list("pk", flat=True)),
        "show": list(Recording.objects.values_list("show", flat=True)),
    }
    # Long enough to outlast the readers even at 400 times real time.
    minute = np.random.default_rng(0).normal(0, 0.06, 60 * SAMPLE_RATE)
    write_wav(noise := settings.SCRATCH_DIR / "noise.wav", [minute] * round(seconds * 400 / 60))
    submit(noise)
    noise.unlink()
    analysing = Job.objects.filter(state=State.RUNNING, progress__gt=0)
    with started("serve", "--no-worker", "--port", "0") as server, started("worker"):
        url, deadline = address_of(server), time.monotonic() + PATIENCE
        while not analysing.exists() and time.monotonic() < deadline:
            time.sleep(0.5)
        readers = Readers(url, client.cookies["sessionid"].value, ids)
        sizes, busy = [], []
        with ThreadPoolExecutor(READERS + 1) as pool:
            sent = pool.submit(upload, url, issue_token(User.objects.get()), megabytes, seconds)
            for seed in range(READERS):
                pool.submit(readers.read, seed)
            try:
                while not sent.done():
                    sizes.append(psutil.Process(server.pid).memory_info().rss / 2**20)
                    busy.append(analysing.exists())
                    time.sleep(0.2)
            finally:
                readers.stop.set()
    yield from readers.figures()
    status = sent.result()
    yield Figure(f"The upload of {megabytes} MB", status, "status", missed=status != 201)
    yield Figure("An analysis ran", 100 * sum(busy) / len(busy), "% of the time", "", not any(busy))
    yield Figure("The web process's peak", max(sizes), "MB", missed=max(sizes) >= LARGEST_MB)
