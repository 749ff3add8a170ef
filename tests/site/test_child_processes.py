import os
import signal
from functools import partial

import pytest

from aedweb.common.errors import Refusal, RefusalMiddleware
from aedweb.common.throttle import run_in_child, throttle

pytestmark = pytest.mark.crash


def test_a_killed_child_gives_a_clear_answer(rf):
    work = partial(signal.raise_signal, signal.SIGKILL)
    request = rf.get("/api/clip")
    with pytest.raises(Refusal, match="The work was stopped") as stopped:
        throttle(request, 0, lambda check: run_in_child(work, check))
    answer = RefusalMiddleware(print).process_exception(request, stopped.value)
    assert answer.status_code == 503
    assert b"was stopped" in answer.content


def test_a_child_that_dies_before_reading_a_large_argument_is_noticed(monkeypatch, tmp_path):
    (tmp_path / "sitecustomize.py").write_text("import os; os._exit(1)")
    monkeypatch.setenv("PYTHONPATH", str(tmp_path), prepend=os.pathsep)
    with pytest.raises(Refusal, match="The work was stopped"):
        run_in_child(partial(len, bytes(2**24)))
