"""What an edit costs on a very long episode, and for how long it holds the write lock.

Run as `python -m benchmarks.rebuild`. It touches no real library.
"""

import argparse
import gc
import time
from collections.abc import Callable
from typing import Any

from benchmarks.new_site import logged_in_client, new_site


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


def run(hours: float) -> None:
    from django.db import connection

    from benchmarks.talk_shows import add_episode

    client = logged_in_client()
    url = f"/episodes/{add_episode(hours * 3600).recording_id}/"
    result = client.get(f"{url}state").json()["result"]
    edits: list[tuple[str, str, dict[str, Any]]] = [
        ("Sensitivity to laughter", "set-threshold", {"label": "laughter", "threshold": 0.9}),
        ("Sensitivity to speech", "set-threshold", {"label": "speech", "threshold": 0.9}),
        ("Star a hot spot", "mark-hot-spot", {"key": result["hotSpots"][0]["key"], "starred": 1}),
        ("Add an event", "add-event", {"start": 100, "end": 103, "label": "applause"}),
        ("Name a speaker", "name-speaker", {"speaker": "Speaker 1", "name": "Host"}),
        ("Merge two speakers", "name-speaker", {"speaker": "Speaker 2", "name": "Host"}),
        ("Replace a word", "replace-word", {"old": "word7", "new": "Sumi"}),
        ("Count the speakers", "hint-speakers", {"count": 5}),
    ]
    # As the server does.
    gc.set_threshold(50_000)
    print(f"{f'{hours:g} hours, CPU milliseconds':<32}{'request':>8}{'locked':>8}")
    for title, name, fields in edits:
        with connection.execute_wrapper(lock := LockTimer()):
            started = time.process_time()
            answer = client.post(f"{url}changes/{name}", {"revision": result["revision"], **fields})
            seconds = time.process_time() - started
        result = answer.json()["result"]
        print(f"{title:<32}{1000 * seconds:>8.0f}{1000 * lock.longest:>8.0f}")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--hours", type=float, default=10)
    hours = parser.parse_args().hours
    with new_site():
        run(hours)


if __name__ == "__main__":
    main()
