"""CUDA graphs: work of a fixed shape is captured once, then replayed with no Python between kernels."""

import gc
from collections.abc import Callable, Hashable, Iterator
from contextlib import contextmanager

import torch


class GraphReplayer:
    """Its graphs never run at once and keep no tensor of their own, so they share one memory pool."""

    def __init__(self, device: torch.device) -> None:
        self._device = device
        self._stream = torch.cuda.Stream(device)
        self._pool = torch.cuda.graph_pool_handle()
        self._graphs: dict[tuple[Hashable, ...], torch.cuda.CUDAGraph | None] = {}

    def __call__(self, key: tuple[Hashable, ...], work: Callable[[], None]) -> None:
        with torch.cuda.device(self._device):
            if key not in self._graphs:
                self._graphs[key] = None  # a shape whose capture fails runs uncaptured from then on
                self._graphs[key] = self._run_and_capture(work)
            elif graph := self._graphs[key]:
                graph.replay()
            else:
                work()

    def _run_and_capture(self, work: Callable[[], None]) -> torch.cuda.CUDAGraph:
        # The first run is the real one, and compiles what it needs. A capture executes nothing.
        # `torch.cuda.graph` is not used because it empties the allocator's cache for every graph.
        graph, caller = torch.cuda.CUDAGraph(), torch.cuda.current_stream()
        self._stream.wait_stream(caller)
        try:
            with torch.cuda.stream(self._stream):
                work()
                self._stream.synchronize()
                with _no_garbage_collection():
                    graph.capture_begin(self._pool, capture_error_mode="thread_local")
                    try:
                        work()
                    finally:
                        graph.capture_end()
        except Exception:
            self._pool = torch.cuda.graph_pool_handle()  # a pool whose only graph is gone cannot be reused
            raise
        finally:
            caller.wait_stream(self._stream)
        return graph


@contextmanager
def _no_garbage_collection() -> Iterator[None]:
    """Freeing another graph or a pinned buffer during a capture would invalidate it."""
    was_enabled = gc.isenabled()
    gc.disable()
    try:
        yield
    finally:
        if was_enabled:
            gc.enable()
