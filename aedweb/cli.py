"""The `aedweb` command, which is also `manage.py`."""

import os
import sys

import django
from django.core.exceptions import ImproperlyConfigured
from django.core.management import execute_from_command_line
from django.db import OperationalError

# These bring the database up to date first, so they work on a fresh data directory.
DATABASE_COMMANDS = {
    "axes_reset",
    "backup",
    "changepassword",
    "createsuperuser",
    "import",
    "serve",
    "shell",
    "token",
    "train",
    "worker",
}


def main() -> None:
    os.environ["DJANGO_SETTINGS_MODULE"] = "aedweb.settings"
    arguments = sys.argv[1:]
    try:
        if arguments and arguments[0] in DATABASE_COMMANDS and not {"-h", "--help"} & {*arguments}:
            _prepare_database()
        execute_from_command_line(["aedweb", *arguments])
    except ImproperlyConfigured as error:
        sys.exit(str(error))
    except KeyboardInterrupt:
        sys.exit(130)


def _prepare_database() -> None:
    django.setup()
    from aedweb.database import migrate

    try:
        migrate()
    except OperationalError as error:
        sys.exit(f"The database cannot be opened: {error}")
