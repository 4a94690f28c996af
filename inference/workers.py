"""Processes for the text stage and for pictures, which would take the GIL from the scheduler.

`ProcessPoolExecutor` does not fit: it cannot stop a running call, and one crash fails every call in it.
"""

import math
import os
import pickle
import signal
import subprocess
import sys
import threading
import time
import traceback
import warnings
from collections.abc import Callable
from concurrent.futures import Executor, Future, InvalidStateError, ThreadPoolExecutor
from contextlib import suppress
from typing import Any, TypeVar

from phraseattn.model.errors import PhraseAttnError

T = TypeVar("T")

LARGE_CALL_BYTES = 2**16
GRACE_SECONDS = 0.25
"""A cancelled call may run on for so long, since most end in less time than a new process needs to start."""


class WorkerDied(PhraseAttnError):
    """A text worker crashed or was killed, perhaps for its memory."""


def worker_count(device_type: str) -> int:
    """As many as it takes to keep a device busy.

    On a CPU the model costs some thirty times the text stage, and two let a request pass a long one.
    """
    cores = len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count() or 1
    return max(2, min(cores - 2, 12) if device_type == "cuda" else min(cores // 8, 4))


class _Worker:
    """A child that answers calls over its standard streams, and ends when they close."""

    def __init__(self) -> None:
        self.process = subprocess.Popen(
            [sys.executable, "-P", "-c", f"from {__name__} import answer_calls; answer_calls()"],
            stdin=subprocess.PIPE,
            stdout=subprocess.PIPE,
            stderr=subprocess.DEVNULL,  # parsers quote users' text when they complain
            env=os.environ | {"OMP_NUM_THREADS": "1"},
            start_new_session=True,  # out of reach of Ctrl-C, so that accepted work can finish
        )
        self.last_used = math.inf

    def call(self, message: bytes) -> tuple[Any, BaseException | None]:
        assert self.process.stdin and self.process.stdout
        try:
            self.process.stdin.write(message)
            self.process.stdin.flush()
            return pickle.load(self.process.stdout)
        except BaseException:
            self.stop()
            raise

    def stop(self) -> None:
        with suppress(OSError), self.process:
            self.process.kill()


class Workers(Executor):
    """Starts processes when calls overlap, and ends idle ones. Cancelling a call kills its process.

    Each new process runs `initializer` first.
    """

    def __init__(
        self, count: int, idle_seconds: float = 60, initializer: Callable[[], object] = object
    ) -> None:
        self._turns = ThreadPoolExecutor(count, "phraseattn-text")
        # Time follows size, so with one worker out of their reach, large calls cannot hold up the others.
        self._large_turns = ThreadPoolExecutor(max(1, count - 1), "phraseattn-text")
        self._idle_seconds, self._initializer = idle_seconds, initializer
        self._idle: list[_Worker] = []
        self._retirement: threading.Timer | None = None
        self._lock = threading.Lock()

    def submit(self, function: Callable[..., T], /, *args: Any, **kwargs: Any) -> Future[T]:
        future: Future[T] = Future()  # never marked as running, so that it can always be cancelled
        message = pickle.dumps((function, args, kwargs))
        if len(message) <= LARGE_CALL_BYTES:
            self._turns.submit(self._run, future, message)
        else:
            self._large_turns.submit(lambda: self._turns.submit(self._run, future, message).result())
        return future

    def stand_by(self) -> Future[None]:
        """Starts a process if none is idle, so that the next call need not wait for one."""
        return self._turns.submit(lambda: self._rest(self._take_idle() or self._start()))

    def shutdown(self, wait: bool = True, *, cancel_futures: bool = False) -> None:
        self._large_turns.shutdown(wait)
        self._turns.shutdown(wait)
        while worker := self._take_idle():
            worker.stop()

    def _run(self, future: Future[Any], message: bytes) -> None:
        if future.cancelled():
            return
        result, error = None, None
        try:
            result, error = self._call(future, message)
        except (EOFError, OSError, pickle.UnpicklingError):
            error = WorkerDied("A text worker stopped before it answered; try again.")
        except Exception as unreadable:
            error = unreadable
        with suppress(InvalidStateError):  # cancelled meanwhile
            future.set_exception(error) if error else future.set_result(result)

    def _call(self, future: Future[Any], message: bytes) -> tuple[Any, BaseException | None]:
        worker = self._take_idle() or self._start()
        busy = [worker]

        def interrupt() -> None:
            with self._lock:
                if busy:
                    busy.pop().process.kill()

        future.add_done_callback(lambda _: future.cancelled() and _later(GRACE_SECONDS, interrupt))
        answer = worker.call(message)
        with self._lock:
            was_killed = not (busy and busy.pop())
        if was_killed:
            worker.stop()
        else:
            worker.last_used = time.monotonic()
            self._rest(worker)
        return answer

    def _start(self) -> _Worker:
        worker = _Worker()
        worker.call(pickle.dumps((self._initializer, (), {})))
        return worker

    def _take_idle(self) -> _Worker | None:
        """The one used last, so that a second process lives only while calls overlap."""
        with self._lock:
            while self._idle:
                worker = self._idle.pop()
                if worker.process.poll() is None:
                    return worker
                worker.stop()
        return None

    def _rest(self, worker: _Worker) -> None:
        with self._lock:
            self._idle.append(worker)
            self._retirement = self._retirement or _later(self._idle_seconds, self._retire)

    def _retire(self) -> None:
        """A process keeps the memory of its largest call, so the last one gives way to a fresh one."""
        with self._lock:
            long_ago = time.monotonic() - self._idle_seconds
            old = [worker for worker in self._idle if worker.last_used <= long_ago]
            self._idle = [worker for worker in self._idle if worker not in old]
            any_used = any(worker.last_used < math.inf for worker in self._idle)
            self._retirement = _later(self._idle_seconds, self._retire) if any_used else None
        for worker in old:
            worker.stop()
        if old:
            with suppress(RuntimeError):  # shut down meanwhile
                self.stand_by()


def _later(seconds: float, action: Callable[[], None]) -> threading.Timer:
    timer = threading.Timer(seconds, action)
    timer.daemon = True
    timer.start()
    return timer


def answer_calls() -> None:
    signal.signal(signal.SIGTERM, signal.SIG_IGN)  # systemd signals the whole group, and the server drains
    warnings.simplefilter("ignore")
    calls, answers = sys.stdin.buffer, os.fdopen(os.dup(1), "wb")
    os.dup2(2, 1)  # a stray print must not corrupt an answer
    with suppress(EOFError):
        while True:
            answers.write(_answer(*pickle.load(calls)))
            answers.flush()


def _answer(function: Callable[..., Any], args: tuple[Any, ...], kwargs: dict[str, Any]) -> bytes:
    try:
        return pickle.dumps((function(*args, **kwargs), None))
    except Exception as error:
        vars(error)["worker_frames"] = traceback.format_tb(error.__traceback__)
        return pickle.dumps((None, error))
