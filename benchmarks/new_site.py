"""A throw-away site for a benchmark, so that no real one is ever filled."""

import os
import statistics
import tempfile
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

import django
from platformdirs import user_cache_path

MODEL_SETTINGS = ("AEDWEB_MODEL_DIR", "AEDWEB_ENCODER", "AEDWEB_TRANSCRIBER")
REPEATS = 7


@contextmanager
def new_site(database_url: str = "") -> Iterator[Path]:
    """Migrated and empty; yields its folder. Of the caller's settings, the models' are kept."""
    with tempfile.TemporaryDirectory() as data:
        for name in [x for x in os.environ if x.startswith("AEDWEB_") and x not in MODEL_SETTINGS]:
            del os.environ[name]
        os.environ.setdefault("AEDWEB_MODEL_DIR", str(user_cache_path("aedweb-tests") / "models"))
        os.environ.update(AEDWEB_DATA_DIR=data, AEDWEB_DATABASE_URL=database_url)
        os.environ["DJANGO_SETTINGS_MODULE"] = "aedweb.settings"
        django.setup()
        from aedweb.database import migrate
        from aedweb.operations.backup import site_is_empty

        if not site_is_empty():
            raise SystemExit("This database holds a site. Give an empty one.")
        migrate()
        yield Path(data)


def logged_in_client() -> Any:
    from django.contrib.auth.models import User
    from django.test import Client

    client = Client(headers={"Host": "localhost"})
    client.force_login(User.objects.create(username="benchmark"))
    return client


def print_times(name: str, milliseconds: list[float]) -> None:
    print(f"{name:<48}{statistics.median(milliseconds):>8.0f}{max(milliseconds):>8.0f}")


def time_request(name: str, request: Callable[[], Any]) -> None:
    """Prints the median and the worst of this process's CPU time."""
    milliseconds = []
    for _ in range(REPEATS):
        started = time.process_time()
        response = request()
        milliseconds.append(1000 * (time.process_time() - started))
        assert response.status_code == 200, response.content
    print_times(name, milliseconds)
