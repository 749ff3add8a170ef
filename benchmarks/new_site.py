"""A throw-away site for a benchmark, so that no real one is ever filled."""

import os
import tempfile
from collections.abc import Iterator
from contextlib import contextmanager

import django


@contextmanager
def new_site(database_url: str = "") -> Iterator[None]:
    """Migrated and empty. Of the caller's settings, only the models' folder is kept."""
    with tempfile.TemporaryDirectory() as data:
        for name in [x for x in os.environ if x.startswith("AEDWEB_") and x != "AEDWEB_MODEL_DIR"]:
            del os.environ[name]
        os.environ.update(AEDWEB_DATA_DIR=data, AEDWEB_DATABASE_URL=database_url)
        os.environ["DJANGO_SETTINGS_MODULE"] = "aedweb.settings"
        django.setup()
        from aedweb.database import migrate
        from aedweb.operations.backup import site_is_empty

        if not site_is_empty():
            raise SystemExit("This database holds a site. Give an empty one.")
        migrate()
        yield
