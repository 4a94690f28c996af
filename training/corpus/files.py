"""Text from a file, whatever its compression, Unicode encoding and line ends."""

import bz2
import codecs
import gzip
import io
import lzma
import re
import zlib
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import IO, Any

from phraseattn.inference.tables import error_at
from phraseattn.model.errors import InputError

COMPRESSED_SUFFIXES = (".gz", ".xz", ".bz2")
LONGEST_LINE = 1_000_000

_OPENERS: dict[bytes, Callable[..., Any]] = {
    b"\x1f\x8b": gzip.open,
    b"\xfd7zXZ\0": lzma.open,
    b"BZh91AY&SY": bz2.open,
}
_MARKS = {
    codecs.BOM_UTF32_LE: "utf-32",
    codecs.BOM_UTF32_BE: "utf-32",
    codecs.BOM_UTF16_LE: "utf-16",
    codecs.BOM_UTF16_BE: "utf-16",
    codecs.BOM_UTF8: "utf-8-sig",
}
# Decoding runs a block ahead of the lines, so bad bytes are marked there and reported with their line.
_UNDECODABLE = "\udcff"
codecs.register_error("phraseattn.mark", lambda error: (_UNDECODABLE, error.end))


def plain_name(path: Path) -> Path:
    """The file's name as it would be uncompressed."""
    return Path(path.stem if path.suffix.lower() in COMPRESSED_SUFFIXES else path.name)


@contextmanager
def open_bytes(path: Path) -> Iterator[IO[bytes]]:
    with path.open("rb") as file:
        start = file.read(10)
    if not start:
        raise InputError(f"{path} is empty; export or download it again.")
    if start.startswith((b"PK\3\4", b"\xd0\xcf\x11\xe0", b"PAR1")):
        raise InputError(f"{path} is an archive, a workbook or Parquet; unpack it, or save it as CSV.")
    opener = next((opener for magic, opener in _OPENERS.items() if start.startswith(magic)), open)
    try:
        with opener(path, "rb") as file:
            yield file
    except (EOFError, gzip.BadGzipFile, lzma.LZMAError, zlib.error) as error:
        raise InputError(f"{path} is damaged or cut short ({error}); copy or download it again.") from error


def read_chunks(path: Path, declaration: bytes | None = None) -> Iterator[tuple[int, str]]:
    """Each line with its number and its end; a line over `LONGEST_LINE` comes in several parts.

    `declaration` is a pattern that finds the encoding, for a format that states its own.
    """
    with open_bytes(path) as file:
        head = file.read(1 << 16)
        file.seek(0)
        encoding = _encoding(head, declaration)
        start = head.decode(encoding, "ignore")
        end = "\r" if "\r" in start and "\n" not in start else "\n"
        number = 1
        with io.TextIOWrapper(file, encoding, "phraseattn.mark", newline=end) as text:
            while line := text.readline(LONGEST_LINE):
                if "\0" in line:
                    raise error_at(path, number, "it holds a NUL character; remove it, or give a text file")
                if _UNDECODABLE in line:
                    name = encoding.upper().removesuffix("-SIG")
                    raise error_at(path, number, f"this is not {name} text; save the file as UTF-8")
                yield number, line
                number += line[-1] == end


def read_lines(path: Path, declaration: bytes | None = None) -> Iterator[str]:
    """Lines without their ends. Only LF ends one, or CR in a file that has no LF."""
    for number, line in read_chunks(path, declaration):
        if len(line) == LONGEST_LINE:
            raise error_at(path, number, "it has a million characters or more; put one sentence on a line")
        # Files that were joined have a byte-order mark at each seam, and DOS ends a file with Ctrl-Z.
        yield line.rstrip("\r\n\x1a").lstrip("\ufeff").replace("\r", " ")


def _encoding(head: bytes, declaration: bytes | None) -> str:
    for mark, encoding in _MARKS.items():
        if head.startswith(mark):
            return encoding
    even, odd = head[::2].count(0), head[1::2].count(0)
    if max(even, odd) > len(head) / 40 + 1 and min(even, odd) < max(even, odd) / 3:
        return "utf-16-be" if even > odd else "utf-16-le"
    declared = re.search(declaration, head) if declaration else None
    # An editor that saves a file as UTF-8 leaves its old declaration in place.
    looks_like_utf8 = not head.isascii() and "\ufffd" not in head.decode("utf-8", "replace")[:-1]
    if declared and not looks_like_utf8:
        with suppress(LookupError, UnicodeError):
            if declared[0].decode(name := declared[1].decode()) == declared[0].decode():
                return name
    return "utf-8"
