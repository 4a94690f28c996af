"""Loads the compiled kernels, and records calls of them so that a whole step replays without Python."""

import ctypes
import hashlib
import math
import struct
import weakref
from collections import defaultdict
from collections.abc import Callable, Hashable
from importlib.machinery import EXTENSION_SUFFIXES
from pathlib import Path

import numpy
import torch
from torch import Tensor

# Each build of `setup.py`, fastest first, with the processor flags that it needs.
BUILDS = {
    "avx512vnni": {"avx2", "fma", "f16c", "avx512f", "avx512bw", "avx512vl", "avx512dq", "avx512_vnni"},
    "avx2": {"avx2", "fma", "f16c"},
}
COMMAND_BYTES = 24 * 8  # `Command` in run.c
TASK_CYCLES = 4000  # a smaller task costs more to hand to another core than to do
MOST_THREADS = 16  # a product of 256 outputs has no more tasks than this

Argument = Tensor | int | float | None


def supported_builds() -> list[str]:
    description = Path("/proc/cpuinfo")
    flags = set(description.read_text().split()) if description.exists() else set()
    return [name for name, needed in BUILDS.items() if needed <= flags]


def source_digest() -> str:
    """`setup.py` puts it in each build's name, so that a build of other sources is never loaded."""
    sources = sorted(Path(__file__).parent.glob("*.[ch]"))
    return hashlib.sha256(b"".join(map(Path.read_bytes, sources))).hexdigest()[:8]


def core_limit(quota_file: Path = Path("/sys/fs/cgroup/cpu.max")) -> int:
    """PyTorch counts the host's cores, and threads that spin would use up a container's smaller quota."""
    try:
        quota, period = map(int, quota_file.read_text().split())
    except (OSError, ValueError):  # no such file, or "max"
        return MOST_THREADS
    return min(MOST_THREADS, max(1, quota // period))


class Library:
    def __init__(self, build: str) -> None:
        files = (
            Path(__file__).with_name(f"_{build}_{source_digest()}{suffix}") for suffix in EXTENSION_SUFFIXES
        )
        file = next(filter(Path.exists, files), None)
        if file is None:
            raise ImportError("these C kernels are not compiled; install gcc, then PhraseAttn again")
        self._library = ctypes.CDLL(str(file))
        self._library.run.argtypes = ctypes.c_char_p, ctypes.c_int64, ctypes.c_int64
        self._library.run.restype = None
        self.panel_columns = ctypes.c_int64.in_dll(self._library, "panel_columns").value
        self._core_limit = core_limit()
        self._recording: list[bytes] | None = None
        self._free_blocks: dict[int, list[numpy.ndarray]] = defaultdict(list)

    def launch(self, kernel: str, items: int, cycles_each: float, *arguments: Argument) -> None:
        address = ctypes.cast(getattr(self._library, kernel), ctypes.c_void_p).value
        threads = self._threads()
        tasks = max(1, min(items, 4 * threads, int(items * cycles_each / TASK_CYCLES / threads) * threads))
        values = [value.data_ptr() if isinstance(value, Tensor) else value or 0 for value in arguments]
        layout = "".join("d" if isinstance(value, float) else "q" for value in values)
        command = struct.pack("qqq" + layout, address, items, tasks, *values).ljust(COMMAND_BYTES)
        assert len(command) == COMMAND_BYTES
        self._run(command)
        if self._recording is not None:
            self._recording.append(command)

    def empty(self, *shape: int, dtype: torch.dtype = torch.float32) -> Tensor:
        """While recording, memory comes from blocks that are never given back, so addresses stay valid.

        A block is reused once its tensor is dropped, which is safe because a replay keeps the same order.
        """
        if self._recording is None:
            return torch.empty(shape, dtype=dtype)
        size = math.prod(shape) * dtype.itemsize
        free = self._free_blocks[size.bit_length()]
        block = free.pop() if free else torch.empty(2 ** size.bit_length(), dtype=torch.uint8).numpy()
        used = block[:size]
        weakref.finalize(used, free.append, block)
        return torch.from_numpy(used).view(dtype).view(shape)

    def new_replayer(self) -> Callable[[tuple[Hashable, ...], Callable[[], None]], None]:
        """The work must consist of kernel calls alone: nothing else is recorded."""
        recordings: dict[tuple[Hashable, ...], bytes] = {}

        def replay(key: tuple[Hashable, ...], work: Callable[[], None]) -> None:
            if key in recordings:
                self._run(recordings[key])
                return
            self._recording = []
            try:
                work()
                recordings[key] = b"".join(self._recording)
            finally:
                self._recording = None

        return replay

    def _run(self, commands: bytes) -> None:
        self._library.run(commands, len(commands) // COMMAND_BYTES, self._threads())

    def _threads(self) -> int:
        return min(torch.get_num_threads(), self._core_limit)
