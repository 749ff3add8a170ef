"""A large library under readers, an analysis and a big upload at once, on loopback.

Run as `python -m benchmarks.load`. It starts its own site in a temporary folder, which needs
about three times the upload's size, and exits with 1 if a limit is missed.
"""

import argparse
import random
import re
import subprocess
import sys
import threading
import time
import wave
from collections import defaultdict
from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager
from pathlib import Path

import numpy as np
import psutil
import requests

from benchmarks.new_site import logged_in_client, new_site

SLOWEST_MS = 500
LARGEST_MB = 300
PATIENCE = 300
PAGES = (
    "/",
    "/?page=20",
    "/?q=talk",
    "/episodes/{recording}/",
    "/recordings/{recording}/peaks?start=0&end=4800&points=1500",
    "/hot-spots/",
    "/hot-spots/?q=boat&reaction=laughter",
    "/shows/",
    "/shows/{show}/",
    "/status/",
    "/api/recordings",
    "/api/recordings/{recording}/events",
    "/api/recordings/{recording}/hot-spots",
)


@contextmanager
def running(*arguments: str) -> Iterator["subprocess.Popen[str]"]:
    command = [sys.executable, "-m", "aedweb", *arguments]
    with subprocess.Popen(command, stdout=subprocess.PIPE, text=True) as process:
        try:
            yield process
        finally:
            process.terminate()


def write_noise(path: Path, minutes: int) -> Path:
    minute = np.random.default_rng(0).normal(0, 2000, 60 * 16_000).astype("<i2").tobytes()
    with wave.open(str(path), "wb") as file:
        file.setparams((1, 2, 16_000, 0, "NONE", ""))
        for _ in range(minutes):
            file.writeframes(minute)
    return path


def upload(url: str, token: str, megabytes: int, seconds: float) -> int:
    """A silent WAV file, sent evenly over `seconds`."""

    def body() -> Iterator[bytes]:
        yield b'--cut\r\nContent-Disposition: form-data; name="file"; filename="big.wav"\r\n\r\n'
        layout = bytes.fromhex("10000000 0100 0200 80bb0000 00ee0200 0400 1000")  # 48 kHz stereo
        yield b"RIFF\xff\xff\xff\xffWAVEfmt " + layout + b"data\xff\xff\xff\xff"
        started = time.monotonic()
        for sent in range(megabytes):
            time.sleep(max(0, started + seconds * sent / megabytes - time.monotonic()))
            yield bytes(2**20)
        yield b"\r\n--cut--\r\n"

    headers = {
        "Authorization": f"Bearer {token}",
        "Content-Type": "multipart/form-data; boundary=cut",
    }
    answer = requests.post(f"{url}/api/recordings", body(), headers=headers, timeout=PATIENCE)
    return answer.status_code


class Readers:
    def __init__(self, url: str, session: str, ids: dict[str, list[int]], pause: float) -> None:
        self.url, self.session, self.ids, self.pause = url, session, ids, pause
        self.milliseconds: dict[str, list[float]] = defaultdict(list)
        self.failures: list[str] = []
        self.stop = threading.Event()

    def read(self, seed: int) -> None:
        chance = random.Random(seed)
        with requests.Session() as client:
            client.cookies["sessionid"] = self.session
            while not self.stop.wait(chance.uniform(0, 2 * self.pause)):
                page = chance.choice(PAGES)
                path = page.format(**{kind: chance.choice(ids) for kind, ids in self.ids.items()})
                started = time.perf_counter()
                try:
                    answer = client.get(self.url + path, timeout=PATIENCE, allow_redirects=False)
                    if answer.status_code != 200:
                        self.failures.append(f"{path}: {answer.status_code}")
                except requests.RequestException as error:
                    self.failures.append(f"{path}: {error}")
                self.milliseconds[page].append(1000 * (time.perf_counter() - started))

    def report(self) -> float:
        """Prints each page's times, and returns the 95th percentile of all."""
        every = [value for values in self.milliseconds.values() for value in values]
        print(f"{'Milliseconds':<62}{'requests':>9}{'median':>8}{'95th':>8}")
        for page, values in [*sorted(self.milliseconds.items()), ("All", every)]:
            median, slow = np.percentile(values, [50, 95])
            print(f"{page:<62}{len(values):>9}{median:>8.0f}{slow:>8.0f}")
        print(f"Failed requests: {len(self.failures)}", *self.failures[:5], sep="\n")
        return float(np.percentile(every, 95))


def run(folder: Path, options: argparse.Namespace) -> bool:
    from django.contrib.auth.models import User

    from aedweb.analyses.actions import submit
    from aedweb.api.models import issue_token
    from aedweb.jobs.models import Job, State
    from benchmarks.large_library import fill_library

    ids = fill_library(options.recordings)
    browser, user = logged_in_client(), User.objects.get()
    # Long enough to outlast the readers even at 400 times real time.
    submit(write_noise(folder / "noise.wav", minutes=round(options.seconds * 400 / 60)))
    analysing = Job.objects.filter(state=State.RUNNING, progress__gt=0)
    with running("serve", "--no-worker", "--port", "0") as server, running("worker"):
        url = re.findall(r"http://[\d.:]+", server.stdout.readline() if server.stdout else "")[0]
        deadline = time.monotonic() + PATIENCE
        while not analysing.exists() and time.monotonic() < deadline:
            time.sleep(0.5)
        readers = Readers(url, browser.cookies["sessionid"].value, ids, options.pause)
        sizes, busy = [], []
        with ThreadPoolExecutor(options.readers + 1) as pool:
            sent = pool.submit(upload, url, issue_token(user), options.upload_mb, options.seconds)
            for seed in range(options.readers):
                pool.submit(readers.read, seed)
            try:
                while not sent.done():
                    sizes.append(psutil.Process(server.pid).memory_info().rss / 2**20)
                    busy.append(analysing.exists())
                    time.sleep(0.2)
            finally:
                readers.stop.set()
    slow = readers.report()
    print(f"The upload of {options.upload_mb} MB was answered with {sent.result()}.")
    print(f"An analysis ran for {np.mean(busy):.0%} of the time.")
    print(f"The web process peaked at {max(sizes):.0f} MB.")
    answered = sent.result() == 201 and not readers.failures
    return answered and any(busy) and slow <= SLOWEST_MS and max(sizes) < LARGEST_MB


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--recordings", type=int, default=1000, help="of 2,000 events each")
    parser.add_argument("--readers", type=int, default=20)
    parser.add_argument(
        "--pause", type=float, default=1, help="mean seconds between a reader's requests"
    )
    parser.add_argument("--upload-mb", type=int, default=2048)
    parser.add_argument("--seconds", type=float, default=60)
    options = parser.parse_args()
    with new_site() as folder:
        passed = run(folder, options)
    sys.exit(0 if passed else 1)


if __name__ == "__main__":
    main()
