import os
import signal
import socket
import subprocess
import sys
import time

import pytest

from tests.conftest import ROOT
from tests.engine import tasks
from tldcrawl.engine import cluster, open_executor, pool
from tldcrawl.errors import UserError


def test_a_killed_worker_loses_nothing_and_an_error_spoils_nothing(tmp_path):
    with open_executor(2) as executor:
        items = [(number, tmp_path / "died") for number in range(8)]
        assert executor.map(tasks.square_but_die_once, items, "") == [number * number for number in range(8)]
        assert (tmp_path / "died").exists()
        with pytest.raises(UserError, match="no way"):
            executor.map(tasks.refuse, ["way"] * 3, "")
        assert sorted(executor.completed(abs, [-1, -2], "")) == [(0, 1), (1, 2)]


def test_a_task_that_always_kills_its_worker_ends_the_job(monkeypatch):
    monkeypatch.setattr(pool, "MAX_DEATHS_PER_ITEM", 2)
    with open_executor(2) as executor, pytest.raises(UserError, match="died 2 times"):
        executor.map(tasks.die, [1], "")


@pytest.mark.parametrize("stop", ["ctrl-c", "kill"])
def test_workers_end_with_their_parent(tmp_path, stop):
    program = (
        "import pathlib, signal, sys; from tests.engine import tasks; from tldcrawl.engine import open_executor\n"
        "signal.signal(signal.SIGINT, signal.default_int_handler)\n"
        "try:\n"
        "    with open_executor(2) as e: e.map(tasks.note_pid_and_wait, [pathlib.Path(sys.argv[1])], '')\n"
        "except KeyboardInterrupt: sys.exit(130)"
    )
    command = [sys.executable, "-c", program, tmp_path / "pid"]
    with subprocess.Popen(command, cwd=ROOT, stderr=subprocess.PIPE, start_new_session=True) as parent:
        while not (tmp_path / "pid").exists() and parent.poll() is None:
            time.sleep(0.02)
        if stop == "kill":
            parent.kill()
        else:
            os.killpg(parent.pid, signal.SIGINT)
        _, errors = parent.communicate(timeout=60)  # the worker holds the same pipe until it ends
    assert b"Traceback" not in errors
    assert parent.returncode == (-9 if stop == "kill" else 130)


def test_a_scheduler_that_is_not_there(monkeypatch):
    monkeypatch.setattr(cluster, "CONNECT_SECONDS", 0.3)
    with socket.socket() as unanswered, pytest.raises(UserError, match="no Dask scheduler answers"):
        unanswered.bind(("127.0.0.1", 0))
        open_executor(scheduler=f"tcp://127.0.0.1:{unanswered.getsockname()[1]}")
