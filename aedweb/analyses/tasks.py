from datetime import timedelta

from aedweb.analyses.indexing import index_recordings
from aedweb.analyses.measuring import analyse
from aedweb.analyses.playback import make_playback
from aedweb.analyses.rebuild import rebuild_stale
from aedweb.analyses.transcribing import transcribe
from aedweb.analyses.upkeep import repair_library
from aedweb.jobs.models import Lane
from aedweb.jobs.queue import Schedule, register

register("analyse", analyse)
register("rebuild_stale", rebuild_stale)
register("transcribe", transcribe)
register("make_playback", make_playback)
register(
    "index_recordings",
    index_recordings,
    Schedule(timedelta(hours=1), "Index older recordings", Lane.BACKGROUND),
)
register(
    "keep_up", repair_library, Schedule(timedelta(hours=1), "Check the library", Lane.BACKGROUND)
)
