"""Processes for the text stage and for pictures, which would take the GIL from the scheduler.

`ProcessPoolExecutor` does not fit: it cannot stop a running call, and one crash fails every call in it.
"""

import os
import pickle
import signal
import subprocess
import sys
import threading
import traceback
import warnings
from collections.abc import Callable
from concurrent.futures import Executor, Future, InvalidStateError, ThreadPoolExecutor
from contextlib import suppress
from typing import Any, TypeVar

from phraseattn.model.errors import PhraseAttnError

T = TypeVar("T")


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
        self.retirement: threading.Timer | None = None

    def call(self, message: bytes) -> tuple[Any, BaseException | None]:
        assert self.process.stdin and self.process.stdout
        self.process.stdin.write(message)
        self.process.stdin.flush()
        return pickle.load(self.process.stdout)

    def stop(self) -> None:
        with suppress(OSError), self.process:
            self.process.kill()


class Workers(Executor):
    """Starts processes when needed and ends idle ones. Cancelling a running call kills its process."""

    def __init__(self, count: int, idle_seconds: float = 60) -> None:
        self._turns = ThreadPoolExecutor(count, "phraseattn-text")
        self._idle_seconds = idle_seconds
        self._idle: list[_Worker] = []
        self._lock = threading.Lock()

    def submit(self, function: Callable[..., T], /, *args: Any, **kwargs: Any) -> Future[T]:
        future: Future[T] = Future()  # never marked as running, so that it can always be cancelled
        turn = self._turns.submit(self._run, future, pickle.dumps((function, args, kwargs)))
        future.add_done_callback(lambda _: turn.cancel())
        return future

    def shutdown(self, wait: bool = True, *, cancel_futures: bool = False) -> None:
        self._turns.shutdown(wait)
        while worker := self._take_idle():
            worker.stop()

    def _run(self, future: Future[Any], message: bytes) -> None:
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
        worker = self._take_idle() or _Worker()
        busy = [worker]

        def interrupt(_: object) -> None:
            with self._lock:
                if busy:
                    busy.pop().process.kill()

        future.add_done_callback(interrupt)
        try:
            answer = worker.call(message)
        except BaseException:
            worker.stop()
            raise
        with self._lock:
            if busy:
                self._rest(busy.pop())
                return answer
        worker.stop()
        return answer

    def _take_idle(self) -> _Worker | None:
        """The one used last, so that a second process lives only while calls overlap."""
        with self._lock:
            while self._idle:
                worker = self._idle.pop()
                if worker.retirement:
                    worker.retirement.cancel()
                if worker.process.poll() is None:
                    return worker
                worker.stop()
        return None

    def _rest(self, worker: _Worker) -> None:
        worker.retirement = threading.Timer(self._idle_seconds, self._retire, [worker])
        worker.retirement.daemon = True
        worker.retirement.start()
        self._idle.append(worker)

    def _retire(self, worker: _Worker) -> None:
        with self._lock:
            if worker not in self._idle:
                return
            self._idle.remove(worker)
        worker.stop()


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
