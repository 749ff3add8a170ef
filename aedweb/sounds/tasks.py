from aedweb.jobs.queue import register
from aedweb.sounds.repeats import find_sound, label_repeats

register("find_sound", find_sound)
register("label_repeats", label_repeats)
