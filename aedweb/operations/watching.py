"""Follows a folder tree by looking at it, which also works on network shares."""

import time
from collections.abc import Callable, Iterator
from contextlib import suppress
from pathlib import Path

from aedweb.operations.importing import fingerprint_of
from aedweb.operations.tree import Entry, scan

POLL_SECONDS = 1.0
# Looking at a large tree may take this share of the time.
LOOKING_SHARE = 0.1


class Watch:
    """Offers each recording once it and its annotations have not changed for `settle` seconds."""

    def __init__(self, folder: Path, settle: float, on_error: Callable[[OSError], None]) -> None:
        self._folder, self._settle, self._on_error = folder, settle, on_error
        self._first_seen: dict[tuple[str, ...], float] = {}
        self._offered: set[tuple[str, ...]] = set()
        self._unreadable: set[str] = set()

    def __iter__(self) -> Iterator[Entry]:
        while True:
            started = time.monotonic()
            settled = self._settled()
            looking = time.monotonic() - started
            for state, entry in settled.items():
                # Taking in the files before it may have taken long.
                if _state_of(entry) == state:
                    self._offered.add(state)
                    yield entry
            time.sleep(max(POLL_SECONDS, looking / LOOKING_SHARE))

    def offer_again(self, entry: Entry) -> None:
        self._offered.discard(state := _state_of(entry))
        self._first_seen.pop(state, None)

    def _settled(self) -> dict[tuple[str, ...], Entry]:
        entries = {_state_of(entry): entry for entry in scan(self._folder, self._report_once)}
        now = time.monotonic()
        self._first_seen = {state: self._first_seen.get(state, now) for state in entries if state}
        self._offered &= entries.keys()
        return {
            state: entries[state]
            for state, since in self._first_seen.items()
            if now - since >= self._settle and state not in self._offered
        }

    def _report_once(self, error: OSError) -> None:
        if error.filename not in self._unreadable:
            self._unreadable.add(error.filename)
            self._on_error(error)


def _state_of(entry: Entry) -> tuple[str, ...]:
    """Empty if a file has just gone."""
    with suppress(OSError):
        return tuple(map(fingerprint_of, (entry.media, *entry.truths)))
    return ()
