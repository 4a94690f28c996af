import os
import signal
import time
from concurrent.futures import CancelledError
from functools import partial

import psutil
import pytest

from phraseattn.inference.workers import LARGE_CALL_BYTES, WorkerDied, Workers
from tests.server import wait_until


def test_results_and_errors_come_from_one_reused_process():
    with Workers(2) as workers:
        pid = workers.submit(os.getpid).result()
        assert pid != os.getpid()
        assert workers.submit(print, "noise on the pipe", flush=True).result() is None
        assert workers.submit(int, "ff", base=16).result() == 255
        with pytest.raises(ValueError, match="invalid literal"):
            workers.submit(int, "zz").result()
        assert workers.submit(os.getpid).result() == pid
    assert not psutil.pid_exists(pid)


def test_a_crash_fails_only_its_own_call():
    with Workers(1) as workers:
        crash, neighbour = workers.submit(os._exit, 1), workers.submit(abs, -3)
        with pytest.raises(WorkerDied):
            crash.result()
        assert neighbour.result() == 3


def test_a_worker_killed_while_idle_is_replaced():
    with Workers(1) as workers:
        pid = workers.submit(os.getpid).result()
        os.kill(pid, signal.SIGKILL)
        wait_until(lambda: psutil.Process(pid).status() == psutil.STATUS_ZOMBIE)
        assert workers.submit(abs, -3).result() == 3


def test_cancelling_stops_a_running_call(tmp_path):
    with Workers(1) as workers:
        pid = workers.submit(os.getpid).result()
        started = tmp_path / "started"
        endless = workers.submit(exec, f"import time; open({str(started)!r}, 'w'); time.sleep(3600)")
        queued = workers.submit(time.sleep, 3600)
        wait_until(started.exists)
        assert queued.cancel() and endless.cancel()
        with pytest.raises(CancelledError):
            endless.result()
        assert workers.submit(os.getpid).result() != pid
        assert not psutil.pid_exists(pid)


def test_a_cancelled_call_that_ends_at_once_costs_no_process(monkeypatch, tmp_path):
    monkeypatch.setattr("phraseattn.inference.workers.GRACE_SECONDS", 3600)
    with Workers(1) as workers:
        pid, gate = workers.submit(os.getpid).result(), tmp_path / "gate"
        os.mkfifo(gate)
        short = workers.submit(gate.read_text)
        with gate.open("w"):
            assert short.cancel()
        assert workers.submit(os.getpid).result() == pid


def test_large_calls_leave_a_worker_to_the_others():
    with Workers(2) as workers:
        endless = "import time; time.sleep(3600)".ljust(LARGE_CALL_BYTES)
        large = [workers.submit(exec, endless) for _ in range(3)]
        assert workers.submit(abs, -3).result() == 3
        assert all(call.cancel() for call in reversed(large))


def test_an_idle_worker_gives_its_memory_back_and_a_fresh_one_stands_by(tmp_path):
    log = tmp_path / "log"
    start = partial(exec, f"import os; print(os.getpid(), file=open({str(log)!r}, 'a'), flush=True)")
    with Workers(1, idle_seconds=0.05, initializer=start) as workers:
        first = workers.submit(os.getpid).result()
        wait_until(lambda: log.read_text().count("\n") == 2)
        assert not psutil.pid_exists(first)
        assert log.read_text().split() == [str(first), str(workers.submit(os.getpid).result())]
