from datetime import timedelta

from aedweb.feeds.actions import check_due_feeds, check_feed, download_episode
from aedweb.jobs.models import Lane
from aedweb.jobs.queue import Schedule, register

register("check_feeds", check_due_feeds, Schedule(timedelta(hours=1), "Check feeds", Lane.FETCH))
register("check_feed", check_feed)
register("download_episode", download_episode)
