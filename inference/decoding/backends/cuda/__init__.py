"""The half-precision backends for NVIDIA GPUs."""

import copy

import torch

from phraseattn.inference.decoding.backends.cuda.graphs import GraphReplayer
from phraseattn.inference.decoding.backends.fused import FusedBackend
from phraseattn.inference.decoding.backends.reference import Backend, Replayer
from phraseattn.model.networks.network import Network


class _Captured(Backend):
    """Half precision in CUDA graphs, with shapes rounded up so that a few graphs serve every batch."""

    state_dtype = torch.float16
    tolerance = 0.03
    steps_per_round = 4
    encoder_tokens = 8192

    def new_replayer(self) -> Replayer:
        return GraphReplayer(self.device)

    def padded_batch(self, sentences: int, capacity: int) -> int:
        size = _power_of_two(sentences)
        return min(3 * size // 4 if 64 < sentences <= 3 * size // 4 else size, capacity)

    def padded_span(self, tokens: int, limit: int) -> int:
        return min(max(16, _power_of_two(tokens)), limit)


class GraphBackend(_Captured):
    """The reference's own operations, for any architecture and for a GPU without Triton."""

    def __init__(self, network: Network) -> None:
        super().__init__(network if network.overflows_float16 else copy.deepcopy(network).half())
        self.state_dtype = next(self.network.parameters()).dtype
        for module in self.network.modules():
            if isinstance(module, torch.nn.GRU):
                module.flatten_parameters()


class TritonBackend(_Captured, FusedBackend):
    def __init__(self, network: Network) -> None:
        from phraseattn.inference.decoding.backends.cuda.kernels import (
            TritonKernels,  # CPU builds have no Triton
        )

        FusedBackend.__init__(self, network, TritonKernels())


def _power_of_two(number: int) -> int:
    return 1 << (number - 1).bit_length()
