"""The cleaned training pairs, on disk, so that memory hardly grows with the corpus."""

import bisect
import hashlib
import os
import tempfile
from array import array
from collections.abc import Iterable, Sequence
from pathlib import Path
from typing import NamedTuple

from phraseattn.model.config import Direction

_SEPARATOR = b"\xff"  # never part of UTF-8


class Example(NamedTuple):
    source: str
    target: str
    direction: Direction


class _Use(NamedTuple):
    first_pair: int
    direction: Direction
    swapped: bool


class ExampleStore:
    """Numbered examples. A pair is stored once, however often and whichever way round it is used."""

    def __init__(self, folder: Path | None = None) -> None:
        # A file with no name: the system removes it however the process ends.
        self._file = tempfile.TemporaryFile(dir=folder)  # noqa: SIM115 (open until `close`)
        self._offsets = array("q", [0])
        self._uses: list[_Use] = []
        self._first_examples = [0]
        self._digest = hashlib.sha256()
        self.counts: dict[Direction, int] = {}

    def add(self, pairs: Iterable[tuple[str, str]], order: Direction, uses: Sequence[Direction]) -> None:
        """`pairs` have their sides in `order`, and become examples of each of `uses`."""
        first = self.pairs
        for pair in pairs:
            record = pair[0].encode() + _SEPARATOR + pair[1].encode() + _SEPARATOR
            self._digest.update(record)
            self._offsets.append(self._offsets[-1] + self._file.write(record))
        self._file.flush()
        count = self.pairs - first
        for direction in uses:
            self._digest.update(f"{direction}:{count}".encode())
            self._uses.append(_Use(first, direction, direction != order))
            self._first_examples.append(len(self) + count)
            self.counts[direction] = self.counts.get(direction, 0) + count

    @property
    def pairs(self) -> int:
        return len(self._offsets) - 1

    @property
    def checksum(self) -> str:
        return self._digest.hexdigest()

    def __len__(self) -> int:
        return self._first_examples[-1]

    def __getitem__(self, index: int) -> Example:
        part = bisect.bisect_right(self._first_examples, index) - 1
        use = self._uses[part]
        first, second = self._pair(use.first_pair + index - self._first_examples[part])
        return Example(second, first, use.direction) if use.swapped else Example(first, second, use.direction)

    def close(self) -> None:
        self._file.close()

    def _pair(self, index: int) -> tuple[str, str]:
        start, end = self._offsets[index], self._offsets[index + 1]
        # pread has no position of its own, so forked workers can share the file.
        first, second, _ = os.pread(self._file.fileno(), end - start, start).split(_SEPARATOR)
        return first.decode(), second.decode()
