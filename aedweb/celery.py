"""The Celery app. Its one message says "there is work"; losing or repeating it does no harm."""

import logging
from typing import Any

from celery import Celery, Task
from django.conf import settings

logger = logging.getLogger(__name__)

EMBEDDED = settings.BROKER_URL.startswith("sqla+")
_transport_options: dict[str, Any] = (
    {"connect_args": {"timeout": 10}}
    if EMBEDDED
    else {"socket_connect_timeout": 2, "socket_timeout": 5}
)

app = Celery("aedweb")
app.conf.update(
    broker_url=settings.BROKER_URL,
    broker_transport_options=_transport_options,
    broker_connection_max_retries=None,
    broker_connection_retry_on_startup=True,
    task_default_queue="aedweb",
    task_ignore_result=True,
    worker_enable_remote_control=False,
    worker_hijack_root_logger=False,
    worker_prefetch_multiplier=1,
    worker_redirect_stdouts=False,
    # Kilobytes. A process that a big job has grown is replaced afterwards.
    worker_max_memory_per_child=600_000,
)


@app.task(bind=True, name="aedweb.work")
def work(task: Task) -> None:
    from aedweb.jobs.execution import run_next

    if run_next(task.request.hostname):
        wake_a_worker()


def wake_a_worker() -> None:
    """Never raises or waits long: the job is safe in its row, and workers ask again."""
    try:
        with app.connection_for_write() as connection:
            connection.ensure_connection(max_retries=0)
            work.apply_async(connection=connection, retry=False)
    except Exception as error:  # Each transport has errors of its own.
        logger.warning("The broker cannot be reached; jobs wait until it is back: %s", error)
