from aedweb.jobs.queue import register
from aedweb.reports.scoring import score_report
from aedweb.reports.systems import read_system
from aedweb.reports.threshold_search import find_thresholds, redraw

register("score_report", score_report)
register("read_system", read_system)
register("find_thresholds", find_thresholds)
register("redraw", redraw)
