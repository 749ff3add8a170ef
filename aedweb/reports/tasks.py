from aedweb.jobs.registry import register
from aedweb.reports.scoring import score_report

register("score_report", score_report)
