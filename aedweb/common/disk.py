"""Recognises a full disk, whichever layer reports it."""

import errno
import shutil
from pathlib import Path
from typing import NamedTuple

from django.db import OperationalError

DISK_FULL = "The server's disk is full. Free some space, then try again."
# Less than this does not hold an ordinary episode and its playback copy.
FULL_BELOW = 200 * 2**20


class Disk(NamedTuple):
    total: int
    free: int

    @property
    def used(self) -> int:
        return self.total - self.free

    @property
    def full(self) -> bool:
        return self.free < FULL_BELOW


def disk_of(folder: Path) -> Disk:
    """A folder that cannot be reached, such as a lost network share, has no room."""
    try:
        usage = shutil.disk_usage(folder)
    except OSError:
        return Disk(0, 0)
    return Disk(usage.total, usage.free)


def is_disk_full(error: BaseException) -> bool:
    if isinstance(error, OperationalError):
        return "disk is full" in str(error) or "No space left" in str(error)
    return getattr(error, "errno", None) in {errno.ENOSPC, errno.EDQUOT, errno.EFBIG}
