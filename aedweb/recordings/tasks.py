from aedweb.jobs.registry import register
from aedweb.recordings.orphans import remove_orphan

register("remove_orphan", remove_orphan)
