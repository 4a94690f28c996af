"""Translates one open file into another, as `phraseattn translate` does."""

import os
import sys
from collections import Counter
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, field
from io import BufferedIOBase
from pathlib import Path
from typing import BinaryIO

from phraseattn.inference.documents.files import File, read_lines
from phraseattn.inference.results import Translation
from phraseattn.model.atomic import atomic_file
from phraseattn.model.errors import InputError

Translate = Callable[..., list[Translation]]
"""`Translator.translate`, with the languages and the options already given."""

_CHUNK = 1 << 18
_LINES_NAMED = 5


@dataclass
class Warnings:
    """Each message once, however many lines it concerns."""

    counts: Counter[str] = field(default_factory=Counter)
    lines: dict[str, list[int]] = field(default_factory=dict)

    def add(self, translations: Sequence[Translation], first_line: int | None = None) -> None:
        for offset, translation in enumerate(translations):
            for warning in translation.warnings:
                self.counts[warning.message] += 1
                lines = self.lines.setdefault(warning.message, [])
                if first_line and len(lines) < _LINES_NAMED:
                    lines.append(first_line + offset)

    def __iter__(self) -> Iterator[str]:
        for message, lines in self.lines.items():
            more = self.counts[message] - len(lines)
            where = ", ".join(map(str, lines)) + (f" and {more} more" if more else "")
            yield f"{message.removesuffix('.')} (line{'s' * (len(lines) > 1)} {where})." if lines else message


def transfer_file(
    translate: Translate, file: File, output: BinaryIO, progress: Callable[[int, int], None]
) -> Warnings:
    warnings = Warnings()
    translations = translate(file.texts, format=file.format, progress=progress)
    output.write(file.write([translation.text for translation in translations]))
    warnings.add(translations)
    return warnings


def transfer_lines(
    translate: Translate,
    source: BufferedIOBase,
    output: BinaryIO,
    encoding: str | None,
    progress: Callable[[float], None],
) -> Warnings:
    """A line for a line, in bounded memory, answering what has come without waiting for more.

    `progress` is told the bytes that are done.
    """
    warnings = Warnings()
    line, read, finished = 1, 0, 0

    def chunks() -> Iterator[bytes]:
        nonlocal read
        while chunk := source.read1(_CHUNK):
            read += len(chunk)
            yield chunk

    def advance(done: int, total: int) -> None:
        progress(finished + (read - finished) * done / max(total, 1))

    for lines in read_lines(chunks(), encoding):
        translations = translate(lines, progress=advance)
        output.write("".join(translation.text for translation in translations).encode())
        output.flush()
        warnings.add(translations, line)
        line, finished = line + len(lines), read
    return warnings


@contextmanager
def open_output(path: Path | None, source: BufferedIOBase) -> Iterator[BinaryIO]:
    """Standard output, or a file that appears only when all has gone well and that is never the input."""
    if path is None:
        yield sys.stdout.buffer
    elif path.is_dir():
        raise InputError(f"{path} is a folder: name the file to write.")
    elif path.exists() and not path.is_file():  # a device or a pipe, which must not be replaced
        with path.open("wb") as device:
            yield device
    elif path.exists() and os.path.samestat(path.stat(), os.fstat(source.fileno())):
        raise InputError(f"{path} is the input: write the translation to another file.")
    elif not path.resolve().parent.is_dir():
        raise InputError(f"The folder {path.parent} does not exist: create it, or write elsewhere.")
    else:
        with atomic_file(path.resolve()) as file:
            yield file
