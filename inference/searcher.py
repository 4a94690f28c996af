"""Where strings become token ids: one model, one target language and one request's options."""

import dataclasses
import functools
from collections.abc import Callable, Iterable, Iterator, Sequence
from concurrent.futures import Future
from typing import Any, Self

import numpy
import torch

from phraseattn.inference.cache import SentenceCache
from phraseattn.inference.cancellation import Cancellation
from phraseattn.inference.decoding.engine import Engine
from phraseattn.inference.decoding.jobs import Hypothesis, Job
from phraseattn.inference.decoding.scheduler import Scheduler
from phraseattn.inference.sentences.alignment import token_offsets
from phraseattn.inference.sentences.sentence_model import Candidate, TokenAlignment
from phraseattn.model.config import Direction

ALIGNED_AT_ONCE = {"cpu": 8, "cuda": 128}
"""Every other request waits while a batch is aligned."""


class Searcher:
    """A `SentenceModel` over the scheduler."""

    def __init__(
        self,
        engine: Engine,
        readable: set[str],
        direction: Direction,
        scheduler: Scheduler,
        cache: SentenceCache,
        cancellation: Cancellation,
        beam_size: int,
        length_penalty: float,
    ) -> None:
        self._engine, self._scheduler, self._cache, self._cancellation = (
            engine,
            scheduler,
            cache,
            cancellation,
        )
        self._vocabulary = vocabulary = engine.model.vocabulary
        self._direction = direction
        self._start = vocabulary.start_id(direction.target)
        self._job = functools.partial(
            Job, start=self._start, beam_size=beam_size, length_penalty=length_penalty
        )
        self._overhead = len(vocabulary.encode_source("", direction))
        self._submitted: list[Future[Any]] = []
        self._counted: dict[str, list[int]] = {}
        self._all_banned = tuple(vocabulary.placeholders.values())
        self.readable = readable
        self.placeholders = tuple(vocabulary.placeholders)
        self.max_tokens = engine.model.config.model.max_length - self._overhead

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *error: object) -> None:
        """Drops the work that nobody will wait for, after an error."""
        for future in self._submitted:
            future.cancel()

    def knows(self, character: str) -> bool:
        return self._vocabulary.knows(character)

    def count(self, text: str) -> int:
        return len(self._encode(text)) - self._overhead

    def search(self, texts: Sequence[str], widest: bool = False) -> Callable[[], list[Iterable[Candidate]]]:
        self._cancellation.check()
        jobs = [self._job_for(text) for text in texts]
        if widest:
            jobs = [dataclasses.replace(job, beam_size=self._engine.settings.max_beam_size) for job in jobs]
        self._counted.clear()
        name, cache = self._engine.model.config.name, self._cache
        known = {job: found for job in jobs if (found := cache.get(name, job))} if cache.size else {}
        # Without a cache even a repeated sentence is searched again, so that benchmarks measure the search.
        wanted = [job for job in dict.fromkeys(jobs) if job not in known] if cache.size else jobs
        future = self._cancellation.watch(self._scheduler.submit(self._engine, wanted))
        self._submitted = [*(earlier for earlier in self._submitted if not earlier.done()), future]

        def wait() -> list[Iterable[Candidate]]:
            results = self._cancellation.wait(future)
            if cache.size:
                for job, found in zip(wanted, results, strict=True):
                    known[job] = found
                    cache.put(name, job, found)
                results = [known[job] for job in jobs]
            return [self._candidates(found) for found in results]

        return wait

    def align(self, pairs: Sequence[tuple[str, Candidate]]) -> list[TokenAlignment]:
        vocabulary, size = self._vocabulary, ALIGNED_AT_ONCE[self._engine.device.type]
        sources = [vocabulary.encode_source(text, self._direction) for text, _ in pairs]
        order = sorted(range(len(pairs)), key=lambda index: len(sources[index]))
        aligned = {}
        for batch in (order[start : start + size] for start in range(0, len(order), size)):
            targets = [[self._start, *pairs[index][1].tokens] for index in batch]
            work = functools.partial(self._weights, [sources[index] for index in batch], targets)
            for index, weights in zip(
                batch, self._cancellation.wait(self._scheduler.call(work)), strict=True
            ):
                (text, candidate), source = pairs[index], sources[index]
                aligned[index] = TokenAlignment(
                    token_offsets(text, [vocabulary.source_piece(token) for token in source]),
                    token_offsets(
                        candidate.text, [vocabulary.target_piece(token) for token in candidate.tokens]
                    ),
                    weights[: len(candidate.tokens), : len(source)],
                )
        return [aligned[index] for index in range(len(pairs))]

    def _encode(self, text: str) -> list[int]:
        """Every sentence is counted before it is searched, and is tokenised only once."""
        if text not in self._counted:
            self._counted[text] = self._vocabulary.encode_source(text, self._direction)
        return self._counted[text]

    def _job_for(self, text: str) -> Job:
        source = tuple(self._encode(text))
        if "⟦" not in text:
            return self._job(source, banned=self._all_banned)
        required = tuple(token for mark, token in self._vocabulary.placeholders.items() if mark in text)
        banned = tuple(token for token in self._all_banned if token not in required)
        return self._job(source, banned=banned, required=required)

    def _candidates(self, found: list[Hypothesis]) -> Iterator[Candidate]:
        for one in found:
            yield Candidate(
                self._vocabulary.decode(one.tokens), one.log_probability, one.tokens, one.reached_limit
            )

    def _weights(self, sources: list[list[int]], targets: list[list[int]]) -> numpy.ndarray:
        def padded(rows: list[list[int]]) -> torch.Tensor:
            width = max(map(len, rows))
            return torch.tensor([row + [0] * (width - len(row)) for row in rows], device=self._engine.device)

        lengths = torch.tensor([len(source) for source in sources], device=self._engine.device)
        return (
            self._engine.model.network.align(padded(sources), lengths, padded(targets)).float().cpu().numpy()
        )
