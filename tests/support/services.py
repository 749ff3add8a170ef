"""Runs a command with a throw-away PostgreSQL and Redis on loopback, for the tests to use.

python -m tests.support.services pytest -m database
"""

import os
import secrets
import shutil
import signal
import socket
import subprocess
import sys
import tempfile
import time
from contextlib import ExitStack, contextmanager
from pathlib import Path

PATIENCE = 120


def free_port():
    with socket.create_server(("127.0.0.1", 0)) as probe:
        return probe.getsockname()[1]


def postgres_folder():
    """Debian keeps the server's programs off the PATH, in a folder for each version."""
    if initdb := shutil.which("initdb"):
        return Path(initdb).parent
    folders = (path.parent for path in Path("/usr/lib/postgresql").glob("*/bin/initdb"))
    return max(folders, key=lambda folder: float(folder.parent.name), default=None)


@contextmanager
def postgres(folder):
    # It refuses to run as root. Without a password, any local user could run programs through it.
    owner = "nobody" if os.geteuid() == 0 else None
    (folder / "password").write_text(password := secrets.token_hex())
    if owner:
        for path in (folder, folder / "password"):
            shutil.chown(path, owner)

    def run(program, *arguments):
        command = [postgres_folder() / program, "--pgdata=data", *arguments]
        subprocess.run(command, cwd=folder, user=owner, check=True, stdout=subprocess.DEVNULL)

    access = ["--username=postgres", "--auth=scram-sha-256", "--pwfile=password"]
    locale = "en_US.UTF-8" if sys.platform == "darwin" else "C.UTF-8"
    run("initdb", *access, "--encoding=UTF8", f"--locale={locale}", "--no-sync")
    port = free_port()
    options = f"-h 127.0.0.1 -p {port} -k '' -c fsync=off -c max_connections=300"
    try:
        run("pg_ctl", "start", "--log=log", f"--timeout={PATIENCE}", f"--options={options}")
        yield f"postgres://postgres:{password}@127.0.0.1:{port}/aedweb"
    finally:
        if (folder / "data" / "postmaster.pid").exists():
            run("pg_ctl", "stop", "--mode=immediate")


@contextmanager
def redis(folder):
    port, password = free_port(), secrets.token_hex()
    # One database for each process of the tests.
    options = f'bind 127.0.0.1\nport {port}\nrequirepass {password}\nsave ""\ndatabases 256\n'
    (folder / "redis.conf").write_text(options)
    log = folder / "log"
    with log.open("w") as output:
        server = subprocess.Popen(["redis-server", "redis.conf"], cwd=folder, stdout=output)
    try:
        deadline = time.monotonic() + PATIENCE
        while "Ready to accept connections" not in log.read_text():
            if server.poll() is not None or time.monotonic() > deadline:
                sys.exit(f"Redis did not start:\n{log.read_text()}")
            time.sleep(0.05)
        yield f"redis://:{password}@127.0.0.1:{port}/0"
    finally:
        server.kill()
        server.wait()


def main(command):
    """A server that the environment already names is used instead."""
    services = [
        ("AEDWEB_TEST_DATABASE_URL", postgres, postgres_folder(), "postgresql"),
        ("AEDWEB_TEST_BROKER_URL", redis, shutil.which("redis-server"), "redis-server"),
    ]
    services = [service for service in services if not os.environ.get(service[0])]
    if missing := " ".join(package for _, _, found, package in services if not found):
        return f"These tests need more programs. On Debian or Ubuntu: sudo apt install {missing}"
    # By an exception, so that the servers are stopped.
    signal.signal(signal.SIGTERM, signal.default_int_handler)
    with ExitStack() as stack:
        for variable, start, _, _ in services:
            folder = stack.enter_context(tempfile.TemporaryDirectory(prefix="aedweb-service-"))
            os.environ[variable] = stack.enter_context(start(Path(folder)))
        return subprocess.run(command).returncode


if __name__ == "__main__":
    sys.exit(main(sys.argv[1:]))
