from datetime import timedelta

from aedweb.jobs.models import Lane
from aedweb.jobs.queue import Schedule, register
from aedweb.library.outdated import renew_analyses
from aedweb.library.selection import act_on_many
from aedweb.library.untranscribed import transcribe_library
from aedweb.people.actions import drop_unused_people, follow_people

register("renew_analyses", renew_analyses)
register("act_on_many", act_on_many)
register("transcribe_library", transcribe_library)
register("follow_people", follow_people)
register(
    "drop_unused_people",
    drop_unused_people,
    Schedule(timedelta(hours=1), "Tidy the people", Lane.BACKGROUND),
)
