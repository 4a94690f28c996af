"""Slots of one beam width, which sentences join and leave between steps."""

from collections.abc import Hashable, Sequence
from dataclasses import dataclass
from typing import Generic, TypeVar

import numpy
import torch

from phraseattn.inference.decoding.backends.reference import Backend
from phraseattn.inference.decoding.jobs import Hypothesis, Job
from phraseattn.inference.decoding.search import BeamState

Key = TypeVar("Key", bound=Hashable)


@dataclass
class _Running(Generic[Key]):
    key: Key
    job: Job
    first_step: int


class Lane(Generic[Key]):
    """All memory is allocated here. One spare slot, always done, pads a batch to a captured size."""

    def __init__(self, backend: Backend, capacity: int, width: int, rules: numpy.ndarray, end: int) -> None:
        config, device = backend.config, backend.device
        self.backend, self.capacity, self.width = backend, capacity, width
        self.running: dict[int, _Running[Key]] = {}
        self._rules, self._end = rules, end
        self._free = list(reversed(range(capacity)))
        self._steps = 0
        self._state = backend.new_state(capacity + 1, width)
        self._beams = BeamState.allocate(capacity + 1, width, config.max_target_length, len(rules), device)
        # Replayed work reads its inputs from fixed addresses.
        self._batch = torch.full((capacity,), capacity, device=device)
        self._batch_is_stale = True
        self._longest_source = 1
        self._arrivals = torch.zeros(capacity * (config.max_length + 2), dtype=torch.int64, device=device)
        self._replay = backend.new_replayer()

    @property
    def free(self) -> int:
        return len(self._free)

    def admit(self, arrivals: Sequence[tuple[Key, Job]]) -> None:
        slots = []
        for key, job in arrivals:
            slots.append(self._free.pop())
            self.running[slots[-1]] = _Running(key, job, self._steps)
        self._batch_is_stale = True
        self._beams.begin(slots, [job for _, job in arrivals], self._rules)
        slots.sort(key=lambda slot: len(self.running[slot].job.source))
        while slots:  # longest first, in groups of like length
            span = self.backend.padded_span(
                len(self.running[slots[-1]].job.source), self.backend.config.max_length
            )
            count = min(self.backend.encoder_batch(span), len(slots))
            self._encode(slots[-count:], span)
            del slots[-count:]

    def step(self) -> list[tuple[Key, list[Hypothesis]]]:
        """Takes the backend's number of steps, then returns the sentences that are done."""
        config = self.backend.config
        if self._batch_is_stale:
            padding = [self.capacity] * self.free
            self._batch.copy_(torch.tensor([*self.running, *padding]))
            self._batch_is_stale = False
            self._longest_source = max(len(sentence.job.source) for sentence in self.running.values())
        self._steps += self.backend.steps_per_round
        oldest = next(iter(self.running.values()))
        longest_target = min(self._steps - oldest.first_step, config.max_target_length)
        for _ in range(self.backend.steps_per_round):
            self._advance(len(self.running), self._longest_source, longest_target)
        done = self._beams.done.tolist()  # the host's only wait for the device
        slots = [slot for slot in self.running if done[slot]]
        if not slots:
            return []
        sentences = [self.running[slot] for slot in slots]
        results = self._beams.results(slots, [one.job for one in sentences], self._end, longest_target)
        self.release(slots)
        return [(sentence.key, found) for sentence, found in zip(sentences, results, strict=True)]

    def release(self, slots: Sequence[int]) -> None:
        for slot in slots:
            del self.running[slot]
        self._free.extend(slots)
        self._batch_is_stale = True

    def clear_free_slots(self) -> None:
        """After a failure: a value that is not finite would reach the slot's next sentence, masked or not."""
        for tensor in self._state.values():
            tensor[:, [*self._free, self.capacity]] = 0

    def warm_up(self) -> None:
        """Runs every shape on the spare slot, so that no request pays for compilation or capture."""
        config = self.backend.config
        sizes = {self.backend.padded_batch(size, self.capacity) for size in range(1, self.capacity + 1)}
        spans = {
            self.backend.padded_span(span, config.max_length) for span in range(1, config.max_length + 1)
        }
        self._batch.fill_(self.capacity)
        self._batch_is_stale = True
        for span in sorted(spans, reverse=True):  # largest first, so the others fit in its memory
            for size in sorted(sizes, reverse=True):
                if size <= self.backend.encoder_batch(span):
                    self._encode([], span, size)
        for size in sorted(sizes, reverse=True):
            self._advance(size, config.max_length, config.max_target_length)

    def _encode(self, slots: Sequence[int], span: int, size: int | None = None) -> None:
        size = self.backend.padded_batch(size or len(slots), self.capacity)
        packed = numpy.zeros((2 + span) * size, numpy.int64)  # slots, lengths and tokens go in one copy
        packed[:size], packed[size : 2 * size] = self.capacity, 1
        for row, slot in enumerate(slots):
            source, first = self.running[slot].job.source, 2 * size + row * span
            packed[row], packed[size + row], packed[first : first + len(source)] = slot, len(source), source
        arrivals = self._arrivals[: len(packed)].copy_(torch.from_numpy(packed))

        def start() -> None:
            where, lengths, tokens = arrivals.tensor_split([size, 2 * size])
            self.backend.start(self._state, where, tokens.view(size, span), lengths)

        self._replay(("encode", size, span), start)

    def _advance(self, sentences: int, longest_source: int, longest_target: int) -> None:
        size = self.backend.padded_batch(sentences, self.capacity)
        spans = self.backend.step_spans(longest_source, longest_target)
        self._replay(
            ("step", size, *spans),
            lambda: self.backend.step(self._state, self._beams, self._batch[:size], *spans),
        )
