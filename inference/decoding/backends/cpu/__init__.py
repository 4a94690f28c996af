"""The int8 backend for x86-64 processors. It computes no padding, and no hypothesis that has ended."""

from collections.abc import Sequence
from functools import cached_property

import numpy
import torch
from numpy import ndarray
from torch import Tensor
from torch.nn.utils.rnn import pad_sequence

from phraseattn.inference.decoding.backends.cpu.kernels import CpuKernels
from phraseattn.inference.decoding.backends.cpu.library import Program, lazy_zeros
from phraseattn.inference.decoding.backends.fused import FusedBackend
from phraseattn.inference.decoding.backends.reference import Decoder
from phraseattn.model.networks.network import Memory, Network

_FROM_THE_RUN = torch.empty(0, dtype=torch.int64)
"""Stands for the slots, sources and lengths while a program is recorded. It gets them each time it runs."""


class CpuBackend(FusedBackend):
    state_dtype = torch.float16
    tolerance = 0.15
    steps_per_round = 4

    def __init__(self, network: Network, build: str) -> None:
        kernels = CpuKernels(build)
        super().__init__(network, kernels)
        self.library = kernels.library
        self.default_sentences = 16 * min(4, self.library.threads())
        self.encoder_tokens = max(1024, self.config.max_length)

    def new_decoder(self, capacity: int, width: int, rules: ndarray) -> Decoder:
        return CpuDecoder(self, capacity, width, rules)

    def zeros(self, shape: Sequence[int]) -> Tensor:
        return lazy_zeros(shape, self.state_dtype)  # most sentences never reach most of their slot

    def align(self, network: Network, source: Tensor, lengths: Tensor, target: Tensor) -> Tensor:
        """The encoder is nearly all of the work, so it runs in int8 here too."""
        (program, rows), states = self._encoder, []
        step = self.encoder_tokens // source.shape[1]
        for tokens, counts in zip(source.split(step), lengths.split(step), strict=True):
            first = program.encode(numpy.zeros(len(counts), numpy.int64), counts.numpy(), tokens.numpy())
            states += [rows[i : i + count].clone() for i, count in zip(first, counts.tolist(), strict=True)]
        return network.align_to(Memory(pad_sequence(states, batch_first=True), lengths), target)

    @cached_property
    def _encoder(self) -> tuple[Program, Tensor]:
        with self.library.record(self.encoder_tokens) as program:
            return program, self.fused.encode(_FROM_THE_RUN, _FROM_THE_RUN)


class CpuDecoder(Decoder):
    """Records the encoder and the step once, as programs that run on any sentences."""

    def __init__(self, backend: CpuBackend, capacity: int, width: int, rules: ndarray) -> None:
        super().__init__(backend, capacity, width, rules)
        with backend.library.record(backend.encoder_tokens) as self._encoder:
            backend.start(self.state, _FROM_THE_RUN, _FROM_THE_RUN, _FROM_THE_RUN)
        with backend.library.record(capacity * width) as self._step:
            backend.step(self.state, self.beams, _FROM_THE_RUN, (0, 0))

    def step(self, slots: ndarray, longest_source: int, longest_target: int) -> None:
        self._step.take_steps(self.beams, slots, self.backend.steps_per_round)

    def clear(self, slots: Sequence[int]) -> None:
        """The kernels read only what the slot's own sentence wrote."""

    def _next_group(self, lengths: ndarray) -> tuple[int, int]:
        return int((lengths.cumsum() <= self.backend.encoder_tokens).sum()), int(lengths[0])

    def _encode(self, slots: ndarray, lengths: ndarray, sources: ndarray) -> None:
        self._encoder.encode(slots, lengths, sources)
