from aedweb.analyses.measuring import analyse
from aedweb.analyses.transcribing import transcribe
from aedweb.jobs.registry import register

register("analyse", analyse)
register("transcribe", transcribe)
