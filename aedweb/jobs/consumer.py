"""The Celery worker itself, which the supervisor starts as `python -m aedweb.jobs.consumer NAME`.

It has a process of its own because it forks, which the supervisor's threads would not survive.
"""

import gc
import os
import signal
import sys
import threading
import warnings
from importlib import import_module

# Imported once, for all the processes that are forked for jobs. None may start a thread.
PRELOADED = ("aedweb.tasks", "detection.audio.decode")


def main(name: str) -> None:
    # Ctrl-C is for the supervisor, which then closes our input.
    signal.signal(signal.SIGINT, signal.SIG_IGN)
    threading.Thread(target=_end_with_supervisor, daemon=True).start()
    # Where the site shares the machine, its pages come first.
    os.nice(12)
    # The checks would import every view.
    os.environ["CELERY_SKIP_CHECKS"] = "1"
    # Its advice names an option that aedweb does not have.
    warnings.filterwarnings("ignore", "You're running the worker with superuser")
    import django

    django.setup()
    from aedweb.celery import app

    for module in PRELOADED:
        import_module(module)
    # Or each child's garbage collector would copy the pages that they all share.
    gc.freeze()
    options = [f"--hostname={name}", "--pool=solo", "--concurrency=1"]
    alone = ["--without-gossip", "--without-mingle", "--without-heartbeat"]
    app.start(["--quiet", "worker", *options, *alone])


def _end_with_supervisor() -> None:
    """The pipe closes however the supervisor ends, `kill -9` included."""
    while os.read(0, 1):
        pass
    from billiard import active_children

    for child in active_children():
        os.kill(child.pid, signal.SIGKILL)
    os._exit(0)


if __name__ == "__main__":
    main(sys.argv[1])
