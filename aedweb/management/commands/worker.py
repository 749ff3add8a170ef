import threading
from typing import Any

from aedweb.jobs.supervisor import Supervisor, until_stopped
from aedweb.management.base import AedwebCommand


class Command(AedwebCommand):
    help = "Run jobs until Ctrl-C. Any number of workers share the work."

    def handle(self, **options: Any) -> None:
        with until_stopped():
            supervisor = Supervisor()
            self.stdout.write(f"Worker {supervisor.name} is running. Ctrl-C stops it.")
            supervisor.run(threading.Event())
