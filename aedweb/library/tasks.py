from aedweb.jobs.registry import register
from aedweb.library.outdated import renew_analyses

register("renew_analyses", renew_analyses)
