"""What the cases of `python -m benchmarks.site` have in common: each yields figures."""

import os
from pathlib import Path
from typing import NamedTuple

import django
from platformdirs import user_cache_path

MODEL_SETTINGS = ("AEDWEB_MODEL_DIR", "AEDWEB_ENCODER", "AEDWEB_TRANSCRIBER")


class Figure(NamedTuple):
    """One row of the table. One that `missed` its limit makes the run end with status 1."""

    name: str
    value: float
    unit: str
    note: str = ""
    missed: bool = False


def use_site(folder: Path, **settings: str) -> None:
    """Points Django at a data folder. Of the caller's settings, only the models' are kept."""
    for name in [x for x in os.environ if x.startswith("AEDWEB_") and x not in MODEL_SETTINGS]:
        del os.environ[name]
    os.environ.setdefault("AEDWEB_MODEL_DIR", str(user_cache_path("aedweb-tests") / "models"))
    os.environ.update(settings, AEDWEB_DATA_DIR=str(folder))
    os.environ["DJANGO_SETTINGS_MODULE"] = "aedweb.settings"
    django.setup()
