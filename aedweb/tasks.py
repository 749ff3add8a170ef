"""Every kind of job. Waiting jobs hold its name and arguments, so a change needs a migration."""

from datetime import timedelta

from aedweb.analyses.actions import repair_library
from aedweb.analyses.analysis_job import analyse, index_recordings
from aedweb.analyses.embedding import embed_library, embed_words
from aedweb.analyses.rebuild import rebuild_stale
from aedweb.analyses.transcription import transcribe
from aedweb.analyses.writing import write
from aedweb.clips.rendering import choose_top_clips, render_video
from aedweb.episodes.playback import make_playback
from aedweb.feeds.actions import check_due_feeds, check_feed, download_episode, fetch_transcript
from aedweb.jobs.models import Lane
from aedweb.jobs.queue import Schedule, register
from aedweb.library.selection import act_on_many
from aedweb.operations.housekeeping import date_recordings, prune, remove_leftovers
from aedweb.people.actions import drop_unused_people
from aedweb.recordings.files import remove_deleted, remove_orphan
from aedweb.recordings.references import check_references
from aedweb.reports.actions import score_report
from aedweb.reports.systems import read_system
from aedweb.reports.threshold_search import find_thresholds
from aedweb.search.index import catch_up
from aedweb.sounds.repeats import find_sound, label_repeats
from aedweb.training.fitting import train

HOUR = timedelta(hours=1)

register("analyse", analyse)
register("rebuild_stale", rebuild_stale)
register("transcribe", transcribe)
register("embed_words", embed_words)
register("write", write)
register("make_playback", make_playback)
register("render_video", render_video)
register("choose_top_clips", choose_top_clips)
register("check_feed", check_feed)
register("download_episode", download_episode)
register("fetch_transcript", fetch_transcript)
register("act_on_many", act_on_many)
register("date_recordings", date_recordings)
register("remove_orphan", remove_orphan)
register("remove_deleted", remove_deleted)
register("remove_leftovers", remove_leftovers)
register("score_report", score_report)
register("read_system", read_system)
register("find_thresholds", find_thresholds)
register("find_sound", find_sound)
register("label_repeats", label_repeats)
register("train", train)

register("check_feeds", check_due_feeds, Schedule(HOUR, "Check feeds", Lane.FETCH))
register("index", catch_up, Schedule(timedelta(minutes=1), "Index the library"))
register("index_recordings", index_recordings, Schedule(HOUR, "Index older recordings"))
register("embed_library", embed_library, Schedule(HOUR, "Read older transcripts"))
register("check_references", check_references, Schedule(HOUR / 12, "Check files in place"))
register("prune", prune, Schedule(HOUR, "Remove old jobs and logins"))
register("keep_up", repair_library, Schedule(HOUR, "Check the library"))
register("drop_unused_people", drop_unused_people, Schedule(HOUR, "Tidy the people"))
