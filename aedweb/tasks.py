"""Every kind of job. Waiting jobs hold its name and arguments, so a change needs a migration."""

from datetime import timedelta

from aedweb.analyses.actions import repair_library
from aedweb.analyses.analysis_job import analyse, index_recordings
from aedweb.analyses.rebuild import rebuild_stale
from aedweb.analyses.transcription import embed_library, embed_words, transcribe
from aedweb.analyses.writing import write
from aedweb.clips.videos import choose_top_clips, render_video
from aedweb.episodes.playback import make_playback
from aedweb.feeds.actions import check_due_feeds, check_feed, download_episode, fetch_transcript
from aedweb.jobs.models import Lane
from aedweb.jobs.queue import register, schedule
from aedweb.library.views import act_on_many
from aedweb.operations.housekeeping import date_recordings, prune, remove_leftovers
from aedweb.people.actions import drop_unused_people
from aedweb.recordings.files import check_references, remove_deleted, remove_orphan
from aedweb.reports.actions import score_report
from aedweb.reports.systems import read_system
from aedweb.reports.threshold_search import find_thresholds
from aedweb.search.index import catch_up, forget_words
from aedweb.sounds.repeats import find_sound, label_repeats
from aedweb.training.fitting import train

HOUR = timedelta(hours=1)

register(analyse, rebuild_stale, transcribe, embed_words, write, make_playback)
register(render_video, choose_top_clips)
register(check_feed, download_episode, fetch_transcript)
register(act_on_many, date_recordings, remove_orphan, remove_deleted, remove_leftovers)
register(score_report, read_system, find_thresholds, train)
register(find_sound, label_repeats)

schedule(check_due_feeds, HOUR, "Check feeds", Lane.FETCH)
schedule(catch_up, timedelta(minutes=1), "Index the library")
schedule(forget_words, 24 * HOUR, "Forget deleted words")
schedule(index_recordings, HOUR, "Index older recordings")
schedule(embed_library, HOUR, "Read older transcripts")
schedule(check_references, HOUR / 12, "Check files in place")
schedule(prune, HOUR, "Remove old jobs and logins")
schedule(repair_library, HOUR, "Check the library")
schedule(drop_unused_people, HOUR, "Tidy the people")
