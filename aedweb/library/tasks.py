from datetime import timedelta

from aedweb.jobs.models import Lane
from aedweb.jobs.queue import Schedule, register
from aedweb.library.selection import act_on_many
from aedweb.people.actions import drop_unused_people

register("act_on_many", act_on_many)
register(
    "drop_unused_people",
    drop_unused_people,
    Schedule(timedelta(hours=1), "Tidy the people", Lane.BACKGROUND),
)
