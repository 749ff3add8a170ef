from datetime import timedelta

from aedweb.jobs.models import Lane
from aedweb.jobs.registry import Schedule, register
from aedweb.library.sounds.finding import find_sound
from aedweb.library.sounds.indexing import fingerprint_recordings
from aedweb.library.sounds.labelling import label_repeats

register("find_sound", find_sound)
register("label_repeats", label_repeats)
register(
    "fingerprint_recordings",
    fingerprint_recordings,
    Schedule(timedelta(hours=1), "Fingerprint older recordings", Lane.BACKGROUND),
)
