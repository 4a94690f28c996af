"""A backend is one way of running a network and the search. This one, plain PyTorch, is the reference."""

import math
from collections.abc import Callable, Hashable

import torch
from torch import Tensor

from phraseattn.inference.decoding.backends.kernels import Kernels
from phraseattn.inference.decoding.search import BeamState
from phraseattn.model.networks.network import Network, State

Replayer = Callable[[tuple[Hashable, ...], Callable[[], None]], None]
"""Does some work, or replays what it recorded of the last work with the same key."""


class Backend:
    """The tuned backends override how the work is done and how shapes are rounded, never what is computed."""

    name = "reference"
    state_dtype = torch.float32
    tolerance = 1e-3
    """The mean difference in log-probability from the reference that this backend's precision explains."""
    steps_per_round = 1
    encoder_tokens = 512

    def __init__(self, network: Network) -> None:
        self.network, self.config, self.device = network, network.config, network.device
        self.kernels = Kernels()

    def state_bytes(self, slots: int, width: int) -> int:
        shapes = self.network.state_shapes(slots, width).values()
        return sum(map(math.prod, shapes)) * self.state_dtype.itemsize

    def new_state(self, slots: int, width: int) -> State:
        shapes = self.network.state_shapes(slots, width).items()
        return {
            name: torch.zeros(shape, dtype=self.state_dtype, device=self.device) for name, shape in shapes
        }

    def start(self, state: State, slots: Tensor, source: Tensor, lengths: Tensor) -> None:
        self.network.start(state, slots, self.network.encode(source, lengths))

    def logits(
        self, state: State, beams: BeamState, slots: Tensor, source_span: int, target_span: int
    ) -> Tensor:
        return self.network.step(state, beams.cursor(slots, source_span, target_span))

    def step(self, state: State, beams: BeamState, slots: Tensor, source_span: int, target_span: int) -> None:
        logits = self.logits(state, beams, slots, source_span, target_span)
        self.kernels.advance(*self.kernels.top_tokens(logits, beams, slots), beams, slots)

    def new_replayer(self) -> Replayer:
        return lambda key, work: work()

    def padded_batch(self, sentences: int, capacity: int) -> int:
        return sentences

    def padded_span(self, tokens: int, limit: int) -> int:
        return tokens

    def encoder_batch(self, span: int) -> int:
        return max(1, self.encoder_tokens // span)

    def step_spans(self, source: int, target: int) -> tuple[int, int]:
        config = self.config
        return self.padded_span(source, config.max_length), self.padded_span(target, config.max_target_length)
