import socket
from contextlib import nullcontext
from ipaddress import ip_address
from typing import Any

from django.conf import settings
from django.core.management.base import CommandError, CommandParser
from django.db import connection

from aedweb.accounts import access
from aedweb.jobs.queue import in_background
from aedweb.jobs.supervisor import Supervisor, until_stopped
from aedweb.management.base import AedwebCommand
from aedweb.server import create_server


class Command(AedwebCommand):
    help = "Run the site and a worker until Ctrl-C."
    requires_system_checks = "__all__"

    def add_arguments(self, parser: CommandParser) -> None:
        add = parser.add_argument
        add("--host", default="127.0.0.1", help="default: %(default)s")
        add("--port", type=int, default=8000, help="default: %(default)s")
        add("--no-worker", action="store_true", help="leave the jobs to `aedweb worker`")

    def handle(self, *, host: str, port: int, no_worker: bool, **options: Any) -> None:
        listener = _listen(host, port)
        address = ip_address(listener.getsockname()[0])
        if not settings.PUBLIC_URL:
            # On a network, people reach the machine by names that it cannot know.
            settings.ALLOWED_HOSTS.append(host if address.is_loopback else "*")
        server = create_server(listener)
        url = settings.PUBLIC_URL or _local_url(listener)
        with until_stopped(), nullcontext() if no_worker else in_background(Supervisor().run):
            self.stdout.write(f"aedweb is running at {url}/ (Ctrl-C stops it)")
            if settings.PUBLIC_URL:
                self.stdout.write(f"It listens at {_local_url(listener)}")
            self.stdout.write(f"Its data is in {settings.DATA_DIR}")
            if access.is_first_run():
                self.stdout.write("\nOpen this one-time link to create the first account:")
                self.stdout.write(f"\n    {url}{access.setup_path()}\n\n")
            connection.close()
            server.run()


def _listen(host: str, port: int) -> socket.socket:
    family = socket.AF_INET6 if ":" in host else socket.AF_INET
    try:
        return socket.create_server((host, port), family=family)
    except (OSError, OverflowError) as error:
        raise CommandError(f"Cannot listen: {error}. Choose another --host or --port.") from error


def _local_url(listener: socket.socket) -> str:
    host, port = listener.getsockname()[:2]
    if ip_address(host).is_unspecified:
        host = "::1" if ":" in host else "127.0.0.1"
    return f"http://[{host}]:{port}" if ":" in host else f"http://{host}:{port}"
