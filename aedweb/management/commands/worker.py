import threading
from typing import Any

from django.core.management.base import BaseCommand

from aedweb.jobs.supervisor import Supervisor, until_stopped


class Command(BaseCommand):
    help = "Run jobs until Ctrl-C. Any number of workers share the work."
    requires_system_checks = []

    def handle(self, **options: Any) -> None:
        with until_stopped():
            supervisor = Supervisor()
            self.stdout.write(f"Worker {supervisor.name} is running. Ctrl-C stops it.")
            self.stdout.flush()
            supervisor.run(threading.Event())
