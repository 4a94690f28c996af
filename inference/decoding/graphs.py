"""CUDA graphs: work of a fixed shape is captured once, then replayed with no Python between kernels."""

from collections.abc import Callable, Hashable

import torch

from phraseattn.inference.decoding.paths import Replayer


class GraphPool:
    """Graphs that never run at the same time, and so share their working memory."""

    def __init__(self, device: torch.device) -> None:
        self._device = device
        self._stream = torch.cuda.Stream(device)
        self._pool = torch.cuda.graph_pool_handle()

    def new_replayer(self) -> Replayer:
        graphs: dict[tuple[Hashable, ...], torch.cuda.CUDAGraph] = {}

        def replay(key: tuple[Hashable, ...], work: Callable[[], None]) -> None:
            with torch.cuda.device(self._device):
                if key in graphs:
                    graphs[key].replay()
                else:
                    graphs[key] = self._run_and_capture(work)

        return replay

    def _run_and_capture(self, work: Callable[[], None]) -> torch.cuda.CUDAGraph:
        # The first run is the real one, and compiles what it needs. A capture executes nothing.
        # `torch.cuda.graph` is not used because it empties the allocator's cache for every graph.
        graph, caller = torch.cuda.CUDAGraph(), torch.cuda.current_stream()
        self._stream.wait_stream(caller)
        try:
            with torch.cuda.stream(self._stream):
                work()
                self._stream.synchronize()
                graph.capture_begin(self._pool, capture_error_mode="thread_local")
                try:
                    work()
                finally:
                    graph.capture_end()
        finally:
            caller.wait_stream(self._stream)
        return graph
