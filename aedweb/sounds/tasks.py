from aedweb.jobs.registry import register
from aedweb.sounds.finding import find_sound
from aedweb.sounds.labelling import label_repeats

register("find_sound", find_sound)
register("label_repeats", label_repeats)
