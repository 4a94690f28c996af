"""Loads the compiled kernels, and records calls of them as programs that run without Python."""

import ctypes
import hashlib
import math
import mmap
import struct
import weakref
from collections import defaultdict
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from importlib.machinery import EXTENSION_SUFFIXES
from pathlib import Path

import numpy
import torch
from numpy import ndarray
from torch import Tensor

from phraseattn.inference.decoding.search import BeamState

# Each build of `setup.py`, fastest first, with the processor flags that it needs.
BUILDS = {
    "avx512vnni": {"avx2", "fma", "f16c", "avx512f", "avx512bw", "avx512vl", "avx512dq", "avx512_vnni"},
    "avx2": {"avx2", "fma", "f16c"},
}
COMMAND_BYTES = 24 * 8  # `Command` in run.c
TOKENS, PHRASES, SENTENCES = range(3)  # what a buffer has a row for, as in common.h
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


def lazy_zeros(shape: Sequence[int], dtype: torch.dtype) -> Tensor:
    """Each page takes memory only once it is written to."""
    try:
        pages = mmap.mmap(-1, math.prod(shape) * dtype.itemsize, flags=mmap.MAP_PRIVATE)
    except OSError as error:
        raise MemoryError(error) from None
    return torch.frombuffer(pages, dtype=dtype).view(*shape)


def beam_fields(beams: BeamState) -> tuple[Argument, ...]:
    """`Beams` in common.h."""
    return *vars(beams).values(), *beams.history.shape[1:], beams.rules.shape[1]


class Library:
    """Its programs share their buffers, so only one may run at a time."""

    def __init__(self, build: str) -> None:
        files = (Path(__file__).with_name(f"_{build}_{source_digest()}{end}") for end in EXTENSION_SUFFIXES)
        file = next(filter(Path.exists, files), None)
        if file is None:
            raise ImportError("these C kernels are not compiled; install gcc, then PhraseAttn again")
        self.functions = ctypes.CDLL(str(file))
        self.panel_columns = ctypes.c_int64.in_dll(self.functions, "panel_columns").value
        self._core_limit = core_limit()
        self._commands: list[bytes] = []
        self._rows = 0
        self._free_buffers: dict[tuple[int, int, int], list[ndarray]] = defaultdict(list)
        self._axes: dict[int, int] = {}

    def threads(self) -> int:
        return min(torch.get_num_threads(), self._core_limit)

    def call(self, function: str, *arguments: Argument) -> None:
        """Runs a function now. The arguments are its C struct's fields."""
        getattr(self.functions, function)(_struct(*arguments))

    @contextmanager
    def record(self, rows: int) -> Iterator["Program"]:
        """Records the kernel calls in the block, and nothing else, for up to `rows` tokens."""
        self._commands, self._rows, program = [], rows, Program(self)
        yield program
        program.commands = numpy.frombuffer(b"".join(self._commands), numpy.uint8)

    def launch(self, kernel: str, axis: int, cycles: float, *arguments: Argument) -> None:
        """`cycles` is a rough cost of one row on that axis, and the arguments are the C struct's fields."""
        address = ctypes.cast(getattr(self.functions, kernel), ctypes.c_void_p).value
        self._commands.append(_struct(address, axis, int(cycles), *arguments).ljust(COMMAND_BYTES))
        assert len(self._commands[-1]) == COMMAND_BYTES

    def buffer(self, axis: int, width: int, dtype: torch.dtype = torch.float32) -> Tensor:
        """[rows, width], at an address that stays valid. It is used again once its tensor is dropped.

        A buffer keeps its axis and width, so threads at different kernels never touch each other's rows.
        """
        size = self._rows * width * dtype.itemsize
        free = self._free_buffers[axis, self._rows, size]
        block = free.pop() if free else lazy_zeros([size], torch.uint8).numpy()
        lent = block[:]
        weakref.finalize(lent, free.append, block)
        self._axes[block.ctypes.data] = axis
        return torch.from_numpy(lent).view(dtype).view(self._rows, width)

    def axis(self, buffer: Tensor) -> int:
        return self._axes[buffer.untyped_storage().data_ptr()]


class Program:
    """Arrays must be contiguous and of 64-bit integers."""

    commands: ndarray

    def __init__(self, library: Library) -> None:
        self._library = library

    def encode(self, slots: ndarray, lengths: ndarray, sources: ndarray) -> ndarray:
        """Returns the first row of each sentence."""
        first_rows = numpy.empty_like(slots)
        self._call("run_encoder", slots, lengths, sources, *sources.shape, first_rows)
        return first_rows

    def take_steps(self, beams: BeamState, slots: ndarray, steps: int) -> None:
        fields = numpy.frombuffer(_struct(*beam_fields(beams)), numpy.int64)
        self._call("run_steps", fields, slots, len(slots), steps)

    def _call(self, function: str, *arguments: ndarray | int) -> None:
        program = _struct(
            self.commands.ctypes.data, len(self.commands) // COMMAND_BYTES, self._library.threads()
        )
        values = (ctypes.c_int64(one if isinstance(one, int) else one.ctypes.data) for one in arguments)
        getattr(self._library.functions, function)(program, *values)


def _struct(*fields: Argument) -> bytes:
    values = [value.data_ptr() if isinstance(value, Tensor) else value or 0 for value in fields]
    return struct.pack("".join("d" if isinstance(value, float) else "q" for value in values), *values)
