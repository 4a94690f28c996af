"""CUDA graphs of training work."""

from collections.abc import Callable

import torch

Work = Callable[[], None]


class GraphRecorder:
    """Its graphs share their memory, in any order: so work must leave its results in tensors made before."""

    def __init__(self, device: torch.device) -> None:
        self._device = device
        self._pool = torch.cuda.graph_pool_handle()
        self._stream = torch.cuda.Stream(device)  # a pool's memory is reused only within one stream

    def record(self, work: Work) -> Work:
        """Returns the replay. `work` has run for real by then, and the caller undoes its effects."""
        main = torch.cuda.current_stream(self._device)
        self._stream.wait_stream(main)
        with torch.cuda.stream(self._stream):
            for _ in range(2):  # on first use libraries compile, tune and allocate, which a capture forbids
                work()
        main.wait_stream(self._stream)
        graph = torch.cuda.CUDAGraph()
        # NCCL's watchdog thread makes calls that would fail a capture in the default mode.
        with torch.cuda.graph(graph, self._pool, self._stream, capture_error_mode="thread_local"):
            work()
        return graph.replay


class Rehearser:
    """Stands in where layers are compiled but not captured, so that compiling is not timed as training."""

    def record(self, work: Work) -> Work:
        work()
        return work
