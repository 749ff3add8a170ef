"""The functions that jobs run, by names that outlast any move of the code.

An app registers its own in its `tasks` module.
"""

from collections.abc import Callable
from dataclasses import dataclass
from datetime import timedelta
from functools import cache

from django.utils.module_loading import autodiscover_modules

from aedweb.jobs.models import Lane
from detection.core.errors import DetectionError

JobFunction = Callable[..., None]


@dataclass(frozen=True)
class Schedule:
    every: timedelta
    title: str
    lane: Lane


_functions: dict[str, JobFunction] = {}
_schedules: dict[str, Schedule] = {}


def register(name: str, function: JobFunction, schedule: Schedule | None = None) -> None:
    """Waiting jobs hold the name and the arguments, so changing either needs a migration."""
    if _functions.setdefault(name, function) is not function:
        raise ValueError(f"Two kinds of job are named {name}.")
    if schedule:
        _schedules[name] = schedule


def function_named(name: str) -> JobFunction:
    _discover()
    if name not in _functions:
        raise DetectionError(f"This worker knows no job “{name}”. Upgrade it, then retry.")
    return _functions[name]


def name_of(function: JobFunction) -> str:
    _discover()
    for name, registered in _functions.items():
        if registered is function:
            return name
    raise LookupError(f"{function.__name__} is not registered in any app's tasks module.")


def schedules() -> dict[str, Schedule]:
    _discover()
    return _schedules


@cache
def _discover() -> None:
    autodiscover_modules("tasks")
