"""The int8 backend for x86-64 processors."""

import torch

from phraseattn.inference.decoding.backends.cpu.kernels import CpuKernels
from phraseattn.inference.decoding.backends.fused import FusedBackend
from phraseattn.inference.decoding.backends.reference import Replayer
from phraseattn.model.networks.network import Network


class CpuBackend(FusedBackend):
    state_dtype = torch.float16
    tolerance = 0.15
    encoder_tokens = 256

    def __init__(self, network: Network, build: str) -> None:
        kernels = CpuKernels(build)
        super().__init__(network, kernels)
        self._library = kernels.library

    def new_replayer(self) -> Replayer:
        return self._library.new_replayer()

    def padded_span(self, tokens: int, limit: int) -> int:
        return min(tokens + -tokens % (2 if tokens < 32 else 8), limit)  # fewer recordings
