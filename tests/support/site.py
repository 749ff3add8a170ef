"""Real `aedweb` processes on the test's own database and media folder."""

import os
import re
import signal
import subprocess
import sys
import time
from contextlib import suppress
from pathlib import Path
from urllib.parse import urlsplit

import psutil
from django.conf import settings
from django.db import connection

from aedweb.jobs.models import ACTIVE, Job

# Generous, for slow machines; a test that passes never waits this long.
PATIENCE = 240


def wait_for(condition, timeout=PATIENCE):
    """The first true value of `condition()`."""
    deadline, pause = time.monotonic() + timeout, 0.01
    while not (value := condition()):
        assert time.monotonic() < deadline, f"waited {timeout} s in vain"
        time.sleep(pause := min(pause * 1.5, 0.1))
    return value


def wait_for_jobs():
    wait_for(lambda: not Job.objects.filter(state__in=ACTIVE).exists())


class Process:
    """A command and all that it starts, in a process group of their own."""

    def __init__(self, command, log: Path, environment=None):
        self.log = log
        with log.open("wb") as output:
            self.popen = subprocess.Popen(
                command,
                env=environment,
                cwd=log.parent,
                stdin=subprocess.DEVNULL,
                stdout=output,
                stderr=output,
                start_new_session=True,
            )

    @property
    def output(self):
        return self.log.read_text(errors="replace")

    def wait_for_output(self, pattern):
        def printed():
            ended = self.popen.poll() is not None
            match = re.search(pattern, self.output)
            assert match or not ended, self.output
            return match

        return wait_for(printed)

    def wait_until_idle(self):
        """Until no thread runs or waits for a core or the disk. Only Linux tells."""

        def is_busy(thread):
            with suppress(OSError):
                return thread.read_text().rpartition(") ")[2].startswith(("R", "D"))

        threads = Path(f"/proc/{self.popen.pid}/task")
        wait_for(lambda: not any(map(is_busy, threads.glob("*/stat"))))

    def family(self):
        parent = psutil.Process(self.popen.pid)
        return [parent, *parent.children(recursive=True)]

    def signal_all(self, number):
        os.killpg(self.popen.pid, number)

    def kill(self):
        if self.popen.returncode is None:
            with suppress(ProcessLookupError):
                self.signal_all(signal.SIGKILL)
            self.popen.wait()


class Site:
    """Starts servers and workers, and ends them all. `url` is that of the latest server."""

    def __init__(self, folder: Path):
        self.folder = folder
        self.processes = []
        self.url = ""
        self.environment = os.environ | {
            "AEDWEB_DATABASE_URL": _test_database_url(),
            "AEDWEB_BROKER_URL": settings.BROKER_URL,
            "PYTHONPATH": str(Path(__file__).parents[2]),
        }

    def start(self, *arguments, **variables):
        command = [sys.executable, "-m", "aedweb", *arguments]
        log = self.folder / f"{arguments[0]}-{len(self.processes)}.log"
        self.processes.append(Process(command, log, self.environment | variables))
        return self.processes[-1]

    def serve(self, *arguments, **variables):
        server = self.start("serve", "--port", "0", *arguments, **variables)
        self.url = server.url = server.wait_for_output(r"running at (\S+)/ ")[1]
        return server

    def worker(self, **variables):
        worker = self.start("worker", **variables)
        worker.name = worker.wait_for_output(r"Worker (\S+) is running")[1]
        return worker

    def close(self):
        for process in self.processes:
            process.kill()
            print(f"--- {process.log.name}\n{process.output}")


def _test_database_url():
    name = connection.settings_dict["NAME"]
    if connection.vendor == "sqlite":
        return f"sqlite:///{name}"
    return urlsplit(os.environ["AEDWEB_TEST_DATABASE_URL"])._replace(path=f"/{name}").geturl()
