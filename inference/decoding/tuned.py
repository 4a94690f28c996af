"""The paths that are faster than the reference."""

import copy

import torch
from torch import Tensor

from phraseattn.inference.decoding.fused import FusedTransformer
from phraseattn.inference.decoding.graphs import GraphReplayer
from phraseattn.inference.decoding.kernels.native import NativeKernels
from phraseattn.inference.decoding.kernels.plain import Kernels
from phraseattn.inference.decoding.paths import Path, Replayer
from phraseattn.inference.decoding.search import Beams
from phraseattn.model.networks.network import Network, State


class FusedPath(Path):
    def __init__(self, network: Network, kernels: Kernels) -> None:
        super().__init__(network)
        self.kernels = kernels
        self.fused = FusedTransformer(network, kernels)

    def start(self, state: State, slots: Tensor, source: Tensor, lengths: Tensor) -> None:
        self.fused.start(state, slots, source, lengths)

    def logits(self, state: State, beams: Beams, slots: Tensor, source_span: int, target_span: int) -> Tensor:
        return self.fused.logits(state, beams, slots)

    def step_spans(self, source: int, target: int) -> tuple[int, int]:
        return 0, 0  # the kernels read each sentence's own lengths


class NativePath(FusedPath):
    state_dtype = torch.float16
    tolerance = 0.15
    encoder_tokens = 256

    def __init__(self, network: Network, build: str) -> None:
        kernels = NativeKernels(build)
        super().__init__(network, kernels)
        self._library = kernels.library

    def new_replayer(self) -> Replayer:
        return self._library.new_replayer()

    def padded_span(self, tokens: int, limit: int) -> int:
        return min(tokens + -tokens % (2 if tokens < 32 else 8), limit)  # fewer recordings


class _Captured(Path):
    """Half precision in CUDA graphs, with shapes rounded up so that a few graphs serve every batch."""

    state_dtype = torch.float16
    tolerance = 0.03
    steps_per_look = 4
    encoder_tokens = 8192

    def new_replayer(self) -> Replayer:
        return GraphReplayer(self.device)

    def padded_batch(self, sentences: int, capacity: int) -> int:
        size = _power_of_two(sentences)
        return min(3 * size // 4 if 64 < sentences <= 3 * size // 4 else size, capacity)

    def padded_span(self, tokens: int, limit: int) -> int:
        return min(max(16, _power_of_two(tokens)), limit)


class GraphPath(_Captured):
    """The reference's own operations, for any architecture and for a GPU without Triton."""

    def __init__(self, network: Network) -> None:
        super().__init__(copy.deepcopy(network).half())
        for module in self.network.modules():
            if isinstance(module, torch.nn.GRU):
                module.flatten_parameters()


class TritonPath(_Captured, FusedPath):
    def __init__(self, network: Network) -> None:
        from phraseattn.inference.decoding.kernels.gpu import TritonKernels  # CPU builds have no Triton

        FusedPath.__init__(self, network, TritonKernels())


def _power_of_two(number: int) -> int:
    return 1 << (number - 1).bit_length()
