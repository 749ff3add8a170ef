"""The Celery app. Its one message says "there is work"; losing or repeating it does no harm."""

import logging
import signal
from contextlib import suppress
from functools import cache
from typing import Any
from urllib.parse import parse_qsl, urlencode, urlsplit

import django
from billiard import Process, active_children
from celery import Celery, Task
from celery.platforms import set_pdeathsig
from django.conf import settings
from django.db import connections
from kombu.transport.sqlalchemy.models import metadata
from sqlalchemy import Engine, NullPool, create_engine, text
from sqlalchemy.exc import DatabaseError

logger = logging.getLogger(__name__)

EMBEDDED = settings.BROKER_URL.startswith("sqla+sqlite")
# Without a pool, every message opens the file anew, and so finds one that was replaced.
_SQLITE_OPTIONS: dict[str, Any] = {"connect_args": {"timeout": 5}, "poolclass": NullPool}
_REDIS_OPTIONS = {"socket_connect_timeout": 2, "socket_timeout": 5}
_IMPATIENT = {"socket_connect_timeout": 1, "socket_timeout": 1}


def _verifying(url: str) -> str:
    """Left to itself, kombu accepts any certificate."""
    parts = urlsplit(url)
    if parts.scheme != "rediss":
        return url
    options = {"ssl_cert_reqs": "required", "ssl_check_hostname": "true"}
    return parts._replace(query=urlencode(options | dict(parse_qsl(parts.query)))).geturl()


app = Celery("aedweb")
app.conf.update(
    broker_url=_verifying(settings.BROKER_URL),
    broker_transport_options=_SQLITE_OPTIONS if EMBEDDED else _REDIS_OPTIONS,
    broker_connection_max_retries=None,
    broker_connection_retry_on_startup=True,
    task_default_queue="aedweb",
    task_ignore_result=True,
    worker_cancel_long_running_tasks_on_connection_loss=False,
    worker_enable_remote_control=False,
    worker_hijack_root_logger=False,
    worker_prefetch_multiplier=1,
    worker_redirect_stdouts=False,
)


@app.task(bind=True, name="aedweb.work")
def work(task: Task) -> None:
    """Jobs run in a process that ends when none is left, and so gives back all its memory."""
    from aedweb.jobs.queue import claimable, slots

    # Bulk analyses pause for an upload, which then needs a process beside theirs.
    worker, most = task.request.hostname, sum(slots().values()) + 1
    try:
        is_needed = len(active_children()) < most and claimable(worker).exists()
    finally:
        # The child must not share it.
        connections.close_all()
    if is_needed:
        Process(target=_run_jobs, args=[worker]).start()


def _run_jobs(worker: str) -> None:
    set_pdeathsig("SIGKILL")
    # Celery's handlers are for the parent. Ctrl-C is for the supervisor.
    signal.signal(signal.SIGINT, signal.SIG_IGN)
    signal.signal(signal.SIGTERM, signal.SIG_DFL)
    # For macOS, where the process is not a fork.
    django.setup()
    from aedweb.jobs.queue import run_next

    while run_next(worker):
        pass
    connections.close_all()


def wake_a_worker() -> bool:
    """Never raises or waits long: the job is safe in its row, and idle workers ask again."""
    try:
        with app.connection_for_write() as connection:
            connection.ensure_connection(max_retries=0)
            work.apply_async(connection=connection, retry=False)
    except Exception as error:  # Each transport has errors of its own.
        logger.warning("Jobs wait until the broker is back: %s", str(error).partition("\n")[0])
        return False
    return True


def broker_answers() -> bool:
    if EMBEDDED:
        return True
    try:
        with app.connection_for_write(transport_options=_IMPATIENT) as connection:
            connection.ensure_connection(max_retries=0)
    except Exception:  # Each transport has errors of its own.
        return False
    return True


def tend_embedded_broker() -> None:
    """Create its tables, also after a wipe, and drop the messages that it has delivered."""
    if not EMBEDDED:
        return
    engine = _embedded_engine()
    with suppress(DatabaseError), engine.begin() as transaction:
        metadata.create_all(transaction)
        transaction.execute(text("DELETE FROM kombu_message WHERE NOT visible"))


@cache
def _embedded_engine() -> Engine:
    with app.connection_for_write() as connection:
        # Opening a channel is what declares kombu's tables.
        connection.channel()
        return create_engine(connection.hostname, **_SQLITE_OPTIONS)
