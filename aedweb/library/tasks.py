from aedweb.jobs.registry import register
from aedweb.library.outdated import renew_analyses
from aedweb.library.selection import act_on_many
from aedweb.library.untranscribed import transcribe_library

register("renew_analyses", renew_analyses)
register("act_on_many", act_on_many)
register("transcribe_library", transcribe_library)
