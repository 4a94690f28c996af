"""The one thread that drives the device. Requests take turns at the free slots, so they share batches."""

import atexit
import logging
import queue
import threading
import time
from collections import deque
from collections.abc import Callable, Iterable, Sequence
from concurrent.futures import Future, InvalidStateError
from contextlib import suppress
from dataclasses import dataclass, field
from typing import Any, TypeVar

import torch

from phraseattn.inference.decoding.engine import Engine
from phraseattn.inference.decoding.jobs import JOB_HEADER, Batch, Beams, Hypothesis, Job
from phraseattn.inference.decoding.lane import Lane
from phraseattn.model.errors import DeviceError

logger = logging.getLogger(__name__)
T = TypeVar("T")
U = TypeVar("U")


@dataclass
class Statistics:
    """Totals since the start, then the present load. Only the scheduler's thread writes them."""

    sentences: int = 0
    source_tokens: int = 0
    target_tokens: int = 0
    failures: int = 0
    filled_slots: int = 0
    """Summed over steps. Its growth over that of `offered_slots` is the batch fill."""
    offered_slots: int = 0
    waiting_sentences: int = 0
    running_sentences: int = 0


@dataclass(eq=False)
class _Ticket:
    engine: Engine
    jobs: Sequence[Job]
    future: Future[list[list[Hypothesis]]] = field(default_factory=Future)
    results: dict[int, list[Hypothesis]] = field(default_factory=dict)
    waiting_since: float | None = field(default_factory=time.monotonic)


@dataclass
class _Call:
    function: Callable[[], Any]
    future: Future[Any] = field(default_factory=Future)


_Turns = deque[tuple[_Ticket, list[int]]]
"""Requests in turn, each with the jobs that it has left, the next one last."""


class Scheduler:
    def __init__(self) -> None:
        self.statistics = Statistics()
        self.on_wait: Callable[[float], None] = lambda seconds: None
        """Told how long each submission waited for its first slot."""
        self._inbox: queue.SimpleQueue[_Ticket | _Call | None] = queue.SimpleQueue()
        self._lock = threading.Lock()
        self._stopped: str | None = None
        self._calls: deque[_Call] = deque()
        self._turns: dict[tuple[Engine, int], _Turns] = {}
        self._lanes: dict[tuple[Engine, int], Lane[tuple[_Ticket, int]]] = {}
        self._unanswered: set[Future[Any]] = set()
        self._busy_since: float | None = None
        self._thread = threading.Thread(target=self._run, name="phraseattn-scheduler", daemon=True)
        self._thread.start()
        atexit.register(self.close)  # a daemon thread caught inside PyTorch at exit aborts the process

    @property
    def alive(self) -> bool:
        return self._stopped is None

    @property
    def stalled_seconds(self) -> float:
        """How long the present round has taken. It grows without end if the device hangs."""
        since = self._busy_since
        return 0.0 if since is None else time.monotonic() - since

    def submit(self, engine: Engine, jobs: Sequence[Job]) -> Future[list[list[Hypothesis]]]:
        """Each job's hypotheses, best first. Cancelling the future stops the work at the next step."""
        for job in jobs:
            engine.check(job)
        ticket = _Ticket(engine, jobs)
        if jobs:
            self._send(ticket)
        else:
            ticket.future.set_result([])
        return ticket.future

    def search(self, engine: Engine, batch: Batch) -> Future[Beams]:
        jobs = []
        for record in batch.records:
            source, banned, _, start, beam_size, limit, _, penalty = JOB_HEADER.unpack_from(record)
            tokens = tuple(memoryview(record)[JOB_HEADER.size :].cast("i"))
            parts = tokens[source : source + banned], tokens[source + banned :]
            jobs.append(Job(tokens[:source], start, beam_size, penalty, limit, *parts))
        return then(self.submit(engine, jobs), Beams.of)

    def call(self, function: Callable[[], T]) -> Future[T]:
        """Runs other device work between two steps, without gradients. Keep it short: all sentences wait."""
        call = _Call(function)
        self._send(call)
        return call.future

    def call_each(self, functions: Iterable[Callable[[], T]]) -> Future[list[T]]:
        """Runs them in order, with other work in between. Cancelling the future drops those that are left."""
        whole: Future[list[T]] = Future()
        left, results = iter(functions), list[T]()

        def go_on(last: Future[T] | None = None) -> None:
            with suppress(InvalidStateError):  # cancelled meanwhile
                try:
                    if last:
                        results.append(last.result())
                    if (function := next(left, None)) is None:
                        whole.set_result(results)
                    elif not whole.done():
                        self.call(function).add_done_callback(go_on)
                except Exception as error:
                    whole.set_exception(error)

        go_on()
        return whole

    def close(self) -> None:
        """Stops at the next step. Work that is left fails with a `DeviceError`."""
        atexit.unregister(self.close)
        self._inbox.put(None)
        if threading.current_thread() is not self._thread:
            self._thread.join(timeout=30)

    def _send(self, work: _Ticket | _Call) -> None:
        with self._lock:
            if self._stopped:
                raise DeviceError(self._stopped)
            self._unanswered.add(work.future)
        work.future.add_done_callback(self._unanswered.discard)
        self._inbox.put(work)

    def _run(self) -> None:
        reason = "The translator was closed; load it again."
        try:
            with torch.inference_mode():
                while self._receive():
                    self._round()
        except BaseException as error:
            logger.exception("The model worker has stopped")
            reason = f"The model worker stopped with {type(error).__name__}; restart the process."
        with self._lock:
            self._stopped = reason
        for future in self._unanswered.copy():
            _fail(future, DeviceError(reason))
        self._turns.clear()
        self._lanes.clear()

    def _receive(self) -> bool:
        self._busy_since = None
        while not (self._turns or self._calls) or not self._inbox.empty():
            work = self._inbox.get()
            if work is None:
                return False
            if isinstance(work, _Call):
                self._calls.append(work)
            else:
                self._enqueue(work)
        self._busy_since = time.monotonic()
        return True

    def _enqueue(self, ticket: _Ticket) -> None:
        # Longest first: sentences of like length are encoded together, and the short ones fill the end.
        by_width: dict[int, list[int]] = {}
        for index in sorted(range(len(ticket.jobs)), key=lambda index: len(ticket.jobs[index].source)):
            by_width.setdefault(ticket.engine.lane_width(ticket.jobs[index].beam_size), []).append(index)
        for width, indices in by_width.items():
            self._turns.setdefault((ticket.engine, width), deque()).append((ticket, indices))

    def _round(self) -> None:
        if self._calls:
            self._answer(self._calls.popleft())
        for key, turns in list(self._turns.items()):
            self._serve(key, turns)
            if not turns and not (key in self._lanes and self._lanes[key].running):
                del self._turns[key]
                self._lanes.pop(key, None)
        waiting = (len(indices) for turns in self._turns.values() for _, indices in turns)
        self.statistics.waiting_sentences = sum(waiting)
        self.statistics.running_sentences = sum(len(lane.running) for lane in self._lanes.values())

    def _answer(self, call: _Call) -> None:
        if call.future.set_running_or_notify_cancel():
            try:
                call.future.set_result(call.function())
            except torch.OutOfMemoryError as error:
                call.future.set_exception(self._failure(error))
            except Exception as error:
                call.future.set_exception(error)

    def _serve(self, key: tuple[Engine, int], turns: _Turns) -> None:
        engine, width = key
        try:
            lane = self._lanes[key] = engine.lane(width)
        except (RuntimeError, MemoryError) as error:
            failure = self._failure(error)
            while turns:
                _fail(turns.pop()[0].future, failure)
            return
        try:
            self._admit(lane, turns)
            if lane.running:
                self._step(lane)
        except Exception as error:
            failure = self._failure(error)
            for sentence in lane.running.values():
                _fail(sentence.key[0].future, failure)
            lane.release(list(lane.running))
            lane.clear_free_slots()  # if the device is lost for good this raises, and the worker stops

    def _admit(self, lane: Lane[tuple[_Ticket, int]], turns: _Turns) -> None:
        tickets = {sentence.key[0] for sentence in lane.running.values()} | {ticket for ticket, _ in turns}
        if abandoned := {ticket for ticket in tickets if ticket.future.done()}:
            lane.release([slot for slot, sentence in lane.running.items() if sentence.key[0] in abandoned])
            kept = [turn for turn in turns if turn[0] not in abandoned]
            turns.clear()
            turns.extend(kept)
        # The encoder is far cheaper on several sentences at once, so wait for a few slots to come free.
        if not turns or lane.free < min(sum(len(left) for _, left in turns), max(1, lane.capacity // 4)):
            return
        arrivals: list[tuple[tuple[_Ticket, int], Job]] = []
        while turns and len(arrivals) < lane.free:
            ticket, left = turns.popleft()
            index = left.pop()
            arrivals.append(((ticket, index), ticket.jobs[index]))
            if left:
                turns.append((ticket, left))
            if ticket.waiting_since is not None:
                self.on_wait(time.monotonic() - ticket.waiting_since)
                ticket.waiting_since = None
        lane.admit(arrivals)

    def _step(self, lane: Lane[tuple[_Ticket, int]]) -> None:
        statistics = self.statistics
        statistics.filled_slots += len(lane.running)
        statistics.offered_slots += lane.capacity
        for (ticket, index), found in lane.step():
            if not found:
                statistics.failures += 1
                _fail(ticket.future, DeviceError("The model gave no finite score; try the reference path."))
                lane.clear_free_slots()
                continue
            statistics.sentences += 1
            statistics.source_tokens += len(ticket.jobs[index].source)
            statistics.target_tokens += found[0].length
            ticket.results[index] = found
            if len(ticket.results) == len(ticket.jobs):
                with suppress(InvalidStateError):  # cancelled meanwhile
                    ticket.future.set_result([ticket.results[index] for index in range(len(ticket.jobs))])

    def _failure(self, error: Exception) -> DeviceError:
        self.statistics.failures += 1
        logger.error("A batch failed", exc_info=error)
        if isinstance(error, torch.OutOfMemoryError | MemoryError):
            return DeviceError("The device ran out of memory; try again, or lower cache_megabytes.")
        return DeviceError(f"The model failed with {type(error).__name__}; try again, and see the log.")


def then(first: Future[T], finish: Callable[[T], U]) -> Future[U]:
    """A future of `finish(first's result)`. Cancelling it cancels `first`."""
    second: Future[U] = Future()

    def forward(_: Future[T]) -> None:
        if first.cancelled():
            second.cancel()
            return
        with suppress(InvalidStateError):  # cancelled meanwhile
            try:
                second.set_result(finish(first.result()))
            except Exception as error:
                second.set_exception(error)

    second.add_done_callback(lambda _: first.cancel())
    first.add_done_callback(forward)
    return second


def _fail(future: Future[Any], error: Exception) -> None:
    with suppress(InvalidStateError):  # cancelled, or failed already
        future.set_exception(error)
