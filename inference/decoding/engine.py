"""A model on a device, ready to search."""

from collections.abc import Sequence
from typing import Any

import numpy
import torch
from torch import Tensor

from phraseattn.inference.decoding.backends.selection import choose_backend
from phraseattn.inference.decoding.jobs import MOST_REQUIRED_TOKENS, EngineSettings, Job
from phraseattn.inference.decoding.lane import Lane
from phraseattn.inference.decoding.search import BANNED, END, FREE, length_limit
from phraseattn.model.devices import choose_device
from phraseattn.model.errors import ConfigError, InputError
from phraseattn.model.folder import Model

Pair = tuple[Sequence[int], Sequence[int]]
"""A source, and a target that begins with the start token."""

DEFAULT_SENTENCES = {"cpu": 16, "cuda": 1024}
DEFAULT_MEGABYTES = {"cpu": 512, "cuda": 8192}


class Engine:
    """Moves the model's network to the device and keeps it: give it a copy of one that is still training.

    `model.network` stays the float32 reference, for attention maps and alignment.
    """

    def __init__(self, model: Model, device: str = "auto", settings: EngineSettings | None = None) -> None:
        self.model = model
        self.settings = settings or EngineSettings()
        self.device = choose_device(device)
        model.network.to(self.device).eval().requires_grad_(False)
        self._rules = numpy.full(model.config.model.vocabulary_size, FREE, numpy.uint8)
        self._rules[list(model.vocabulary.reserved_ids)] = BANNED
        self._rules[model.vocabulary.end_id] = END
        with torch.inference_mode():
            self.backend, self.refused_backends = choose_backend(model, self._rules, self.settings)
        self._lanes: dict[int, Lane[Any]] = {}
        self._widths = sorted({1, self.settings.beam_size, self.settings.max_beam_size})
        self.capacity = self._main_capacity()

    @property
    def state_bytes(self) -> int:
        """The most that the lanes' decoding state can take."""
        return sum(self.backend.state_bytes(self._capacity(w, self.capacity) + 1, w) for w in self._widths)

    def check(self, job: Job) -> None:
        """Refuses a job before it can fail the batch that it would join."""
        config, end = self.model.config.model, self.model.vocabulary.end_id
        if not 1 <= len(job.source) <= config.max_length:
            raise InputError(f"A source must have 1 to {config.max_length} tokens, not {len(job.source)}.")
        if not 1 <= job.beam_size <= self._widths[-1]:
            raise InputError(f"beam_size must be between 1 and {self._widths[-1]}, not {job.beam_size}.")
        if not 0 <= job.length_penalty <= 10:
            raise InputError(f"length_penalty must be between 0 and 10, not {job.length_penalty}.")
        source_size = config.source_vocabulary_size or config.vocabulary_size
        targets = (job.start, *job.banned, *job.required)
        for tokens, size in ((job.source, source_size), (targets, config.vocabulary_size)):
            if min(tokens) < 0 or max(tokens) >= size:
                raise InputError(f"Token ids must be between 0 and {size - 1}.")
        if end in targets[1:]:
            raise InputError("The end mark can be neither banned nor required.")
        if len(set(job.required)) != len(job.required) or len(job.required) > MOST_REQUIRED_TOKENS:
            raise InputError(f"Required tokens must all differ, and be at most {MOST_REQUIRED_TOKENS}.")
        if job.max_length == 0 or length_limit(job, config.max_target_length) <= max(1, len(job.required)):
            raise InputError("The length limit must leave room for a token, each required one and the end.")

    def align(self, pairs: Sequence[Pair]) -> list[numpy.ndarray]:
        """For each pair, the weights [target tokens after the start, source tokens]."""
        weights = self.model.network.align(*self._padded(pairs)).float().cpu().numpy()
        return [row[: len(t) - 1, : len(s)] for row, (s, t) in zip(weights, pairs, strict=True)]

    def score(self, pairs: Sequence[Pair]) -> list[numpy.ndarray]:
        """For each pair, the log-probability of each target token after the start."""
        source, lengths, target = self._padded(pairs)
        logits = self.model.network(source, lengths, target)[:, :-1]
        scores = logits.log_softmax(-1).gather(2, target[:, 1:, None])[..., 0].cpu().numpy()
        return [row[: len(t) - 1] for row, (_, t) in zip(scores, pairs, strict=True)]

    def _padded(self, pairs: Sequence[Pair]) -> tuple[Tensor, Tensor, Tensor]:
        def padded(rows: Sequence[Sequence[int]]) -> Tensor:
            width = max(map(len, rows))
            return torch.tensor([[*row, *[0] * (width - len(row))] for row in rows], device=self.device)

        sources, targets = zip(*pairs, strict=True)
        return padded(sources), torch.tensor([*map(len, sources)], device=self.device), padded(targets)

    def lane_width(self, beam_size: int) -> int:
        return next(width for width in self._widths if width >= beam_size)

    def lane(self, width: int) -> Lane[Any]:
        if width not in self._lanes:
            end = self.model.vocabulary.end_id
            self._lanes[width] = Lane(
                self.backend, self._capacity(width, self.capacity), width, self._rules, end
            )
        return self._lanes[width]

    def warm_up(self) -> None:
        """Allocates and captures what requests will need. Run it on the scheduler's thread."""
        if self.device.type == "cuda":
            for width in self._widths:
                self.lane(width).warm_up()
        else:
            self.lane(self.settings.beam_size)

    def _capacity(self, width: int, main: int) -> int:
        """The lanes for other beam sizes get a quarter as many hypotheses as the main one."""
        usual = self.settings.beam_size
        return main if width == usual else max(1, main * usual // (4 * width))

    def _main_capacity(self) -> int:
        megabytes = self.settings.cache_megabytes or DEFAULT_MEGABYTES[self.device.type]
        for main in range(self.settings.batch_sentences or DEFAULT_SENTENCES[self.device.type], 0, -1):
            needed = (
                sum(self.backend.state_bytes(self._capacity(w, main) + 1, w) for w in self._widths) / 2**20
            )
            if needed <= megabytes:
                return main
        if self.settings.cache_megabytes is None:
            return 1
        raise ConfigError(f"cache_megabytes is {megabytes}, but this model needs at least {int(needed) + 1}.")
