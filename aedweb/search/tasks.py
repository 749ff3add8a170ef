from datetime import timedelta

from aedweb.jobs.models import Lane
from aedweb.jobs.queue import Schedule, register
from aedweb.search.index import catch_up

register("index", catch_up, Schedule(timedelta(minutes=1), "Index the library", Lane.BACKGROUND))
