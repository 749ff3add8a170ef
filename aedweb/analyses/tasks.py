from datetime import timedelta

from aedweb.analyses.actions import repair_library
from aedweb.analyses.analysis_job import analyse
from aedweb.analyses.media_files import index_recordings, make_playback
from aedweb.analyses.rebuild import rebuild_stale
from aedweb.analyses.transcription import transcribe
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
