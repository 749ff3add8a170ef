from aedweb.jobs.queue import register
from aedweb.recordings.files import remove_orphan

register("remove_orphan", remove_orphan)
