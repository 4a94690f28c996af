"""What a training step needs on a GPU: CUDA graphs, and a micro-batch that fits the free memory."""

import gc
from collections.abc import Callable, Iterable

import torch

Work = Callable[[], None]

PROBE_TOKENS = 2048
_MEMORY_SHARE = 0.6
"""Of what is free. Graphs of many shapes fragment their pool, and validation needs room beside it."""


def tokens_that_fit(device: torch.device, probe: Work, probe_tokens: int) -> int:
    """Scales the memory that `probe` takes for its tokens up to what is free."""
    probe()  # first use also allocates what stays: workspaces, and what compiling needs
    torch.cuda.empty_cache()
    free, before = torch.cuda.mem_get_info(device)[0], torch.cuda.memory_allocated(device)
    torch.cuda.reset_peak_memory_stats(device)
    probe()
    return int(probe_tokens * _MEMORY_SHARE * free / (torch.cuda.max_memory_allocated(device) - before))


class GraphRecorder:
    """Its graphs share their memory, in any order: so work must leave its results in tensors made before."""

    def __init__(self, device: torch.device) -> None:
        self._device = device
        self._pool = torch.cuda.graph_pool_handle()
        self._stream = torch.cuda.Stream(device)  # a pool's memory is reused only within one stream

    def warm(self, works: Iterable[Work]) -> None:
        """On first use libraries compile, tune and allocate, which a capture forbids.

        All work is warmed before any is captured, or a step's memory would be held twice.
        """
        main = torch.cuda.current_stream(self._device)
        self._stream.wait_stream(main)
        with torch.cuda.stream(self._stream):
            for work in works:
                work()
                work()
        main.wait_stream(self._stream)
        gc.collect()
        torch.cuda.empty_cache()

    def record(self, work: Work) -> Work:
        """Returns the replay."""
        graph = torch.cuda.CUDAGraph()
        collecting = gc.isenabled()
        gc.disable()  # freeing an old graph or pinned memory in the middle of a capture invalidates it
        try:
            # NCCL's watchdog thread makes calls that would fail a capture in the default mode.
            with torch.cuda.graph(graph, self._pool, self._stream, capture_error_mode="thread_local"):
                work()
        finally:
            if collecting:
                gc.enable()
        return graph.replay
