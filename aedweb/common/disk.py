"""Recognises a full disk, whichever layer reports it."""

import errno

from django.db import OperationalError

DISK_FULL = "The server's disk is full. Free some space, then try again."


def is_disk_full(error: BaseException) -> bool:
    if isinstance(error, OperationalError):
        return "disk is full" in str(error) or "No space left" in str(error)
    return getattr(error, "errno", None) in {errno.ENOSPC, errno.EDQUOT, errno.EFBIG}
