"""The hourly job that finishes interrupted rebuilds and replaces lost files."""

from aedweb.analyses.actions import repair
from aedweb.analyses.models import Analysis
from aedweb.analyses.rebuild import rebuild_stale
from aedweb.jobs.models import State
from aedweb.jobs.run import Run
from aedweb.recordings import files


def repair_library(run: Run) -> None:
    rebuild_stale(run)
    # What has failed once waits for a person to retry it.
    current = Analysis.objects.current().exclude(recording__playback_job__state=State.FAILED)
    analyses = list(current.select_related("recording"))
    for done, analysis in enumerate(analyses):
        run.progress("Checking files")(done / len(analyses))
        recording = analysis.recording
        if not all(map(files.is_whole, (analysis.evidence, recording.playback, recording.peaks))):
            repair(recording, bulk=True)
