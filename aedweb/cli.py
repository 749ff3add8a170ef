"""The `aedweb` command, which is also `manage.py`."""

import gc
import io
import os
import signal
import sys
from typing import Any, TextIO

import django
from django.core.exceptions import ImproperlyConfigured
from django.core.management import execute_from_command_line, load_command_class
from django.db import OperationalError

# These bring the database up to date first, so they work on a fresh data directory.
DATABASE_COMMANDS = {
    *("serve", "worker", "import", "subscribe", "refresh", "backup", "reindex", "totals", "token"),
    *("axes_reset", "changepassword", "createsuperuser", "shell"),
}


def main() -> None:
    os.environ["DJANGO_SETTINGS_MODULE"] = "aedweb.settings"
    # By default, each of OpenBLAS's threads spins for a tenth of a second before it sleeps.
    os.environ.setdefault("OPENBLAS_THREAD_TIMEOUT", "20")
    arguments = sys.argv[1:]
    sys.stdout, sys.stderr = _outlasting_reader(sys.stdout), _outlasting_reader(sys.stderr)
    # By an exception, so that unfinished files are removed.
    signal.signal(signal.SIGTERM, lambda number, frame: sys.exit(128 + number))
    try:
        if arguments and arguments[0] in DATABASE_COMMANDS and not {"-h", "--help"} & {*arguments}:
            prepare_database()
        if arguments[:1] == ["analyze"]:
            # Loading the site's apps and collecting garbage at exit outlast a short analysis.
            load_command_class("aedweb", "analyze").run_from_argv(["aedweb", *arguments])
            gc.freeze()
        else:
            execute_from_command_line(["aedweb", *arguments])
    except ImproperlyConfigured as error:
        sys.exit(str(error))
    except KeyboardInterrupt:
        sys.exit(130)


class _Pipe(io.FileIO):
    def write(self, data: Any) -> int:
        try:
            return super().write(data)
        except BrokenPipeError:
            return len(data)


def _outlasting_reader(stream: TextIO) -> TextIO:
    """When a reader such as `head` has seen enough, the command finishes its work in silence."""
    if stream is None or stream.isatty():
        return stream
    pipe = io.BufferedWriter(_Pipe(stream.fileno(), "w", closefd=False))
    return io.TextIOWrapper(pipe, stream.encoding, stream.errors, line_buffering=True)


def prepare_database() -> None:
    django.setup()
    from aedweb.database import migrate

    try:
        migrate()
    except OperationalError as error:
        sys.exit(f"The database cannot be opened: {error}")
