"""Bytes to text. An encoding is used only where the file shows or states it, and is never guessed."""

import codecs
import re
from collections.abc import Iterable, Iterator
from itertools import chain

from phraseattn.model.errors import InputError

_BYTE_ORDER_MARKS = {
    codecs.BOM_UTF32_LE: "utf-32-le",  # before UTF-16's, with which it begins
    codecs.BOM_UTF32_BE: "utf-32-be",
    codecs.BOM_UTF16_LE: "utf-16-le",
    codecs.BOM_UTF16_BE: "utf-16-be",
    codecs.BOM_UTF8: "utf-8",
}
_NOT_FOR_FILES = ("idna", "punycode", "unicode-escape", "raw-unicode-escape", "utf-7", "undefined", "charmap")
_DECLARATIONS = {
    "html": r"""(?i)(?:<meta\s[^<>]*?charset|<\?xml\s[^<>]*?encoding)\s*=\s*["']?([\w:.-]+)""",
    "word-part": r"""<\?xml\s[^<>]*?encoding\s*=\s*["']([\w:.-]+)""",
    "po": r'(?m)^(?:msgstr )?"Content-Type:[^"\n]*?charset=([\w:.-]+)',
}
_HEAD = 65_536
_REMEDY = "name its encoding with --encoding (the `encoding` field over HTTP), such as cp1252 or cp1258"


def decode_document(content: bytes, format: str, encoding: str | None) -> str:
    """The text, in which any declaration of the encoding says UTF-8, as that is what will be written."""
    pattern = re.compile(_DECLARATIONS.get(format, "(?!)"))
    declared = pattern.search(content[:_HEAD].decode("latin-1"))
    if not encoding and declared and b"\0" not in content and not _is_utf8(content):
        encoding = _known(declared[1])
        encoding = (
            "cp1252" if format == "html" and encoding in ("iso8859-1", "ascii") else encoding
        )  # as browsers do
    text = "".join(decode_stream([content], encoding))
    for declared in reversed(list(pattern.finditer(text, 0, _HEAD))[:2]):
        if _known(declared[1]) not in (None, "utf-8"):
            text = text[: declared.start(1)] + "UTF-8" + text[declared.end(1) :]
    return text


def decode_stream(chunks: Iterable[bytes], encoding: str | None) -> Iterator[str]:
    """The text piece by piece, without its byte-order mark."""
    if encoding and not _known(encoding):
        raise InputError(f"There is no text encoding {encoding!r}: give one such as utf-8, utf-16 or cp1258.")
    chunks, head = iter(chunks), b""
    while len(head) < 4 and not head.endswith(b"\n") and (chunk := next(chunks, b"")):
        head += chunk
    mark = next((mark for mark in _BYTE_ORDER_MARKS if head.startswith(mark)), b"")
    name = _known(encoding) if encoding else None
    if name in (None, "utf-16", "utf-32"):
        name = _wide_encoding(head) or (f"{name}-le" if name else "utf-8")
    name = _BYTE_ORDER_MARKS.get(mark, name)
    decoder = codecs.getincrementaldecoder(name)()
    line = 1
    for piece in chain([head[len(mark) :]], chunks, [None]):
        try:
            text = decoder.decode(piece or b"", final=piece is None)
        except UnicodeDecodeError as error:
            line += error.object[: error.start].decode(name, "replace").count("\n")
            raise InputError(f"Line {line} of the file is not valid {name.upper()}: {_REMEDY}.") from None
        if "\0" in text and not encoding:
            line += text.count("\n", 0, text.index("\0"))
            raise InputError(f"Line {line} of the file has a zero byte: if the file is text, {_REMEDY}.")
        line += text.count("\n")
        yield text


def _known(encoding: str) -> str | None:
    try:
        b"a".decode(encoding, "ignore")  # refuses codecs such as zlib, which make no text
        name = codecs.lookup(encoding).name
    except (LookupError, ValueError):
        return None
    return None if name in _NOT_FOR_FILES else name


def _is_utf8(content: bytes) -> bool:
    try:
        content.decode()
    except UnicodeDecodeError:
        return False
    return True


def _wide_encoding(head: bytes) -> str | None:
    """UTF-16 without a mark shows in Latin text, where every other byte is zero."""
    sample = head[:4096]
    even, odd = sample[0::2].count(0), sample[1::2].count(0)
    if odd > len(sample) / 5 and even < odd / 5:
        return "utf-16-le"
    if even > len(sample) / 5 and odd < even / 5:
        return "utf-16-be"
    return None
