"""Multipart forms, in memory.

Starlette's reader spools users' files to disk, drops a part that is cut short, and takes a field that is
not UTF-8 for Latin-1. This uses the same parser without those habits.
"""

from dataclasses import dataclass, field
from typing import NamedTuple

from python_multipart.multipart import MultipartParser, parse_options_header

from phraseattn.service.http.errors import Refusal


class Upload(NamedTuple):
    name: str
    content: bytes


@dataclass
class _Part:
    head: bytearray = field(default_factory=bytearray)
    """A line for each header."""
    content: bytearray = field(default_factory=bytearray)


def parse_multipart(content_type: str, body: bytes, most_fields: int) -> list[tuple[str, str | Upload]]:
    parts: list[_Part] = []
    ended: list[bool] = []

    def begin() -> None:
        if len(parts) == most_fields:
            raise too_many_fields(most_fields)
        parts.append(_Part())

    try:
        parser = MultipartParser(
            parse_options_header(content_type)[1][b"boundary"],
            {
                "on_part_begin": begin,
                "on_header_field": lambda data, start, end: parts[-1].head.extend(data[start:end].lower()),
                "on_header_value": lambda data, start, end: parts[-1].head.extend(b":" + data[start:end]),
                "on_header_end": lambda: parts[-1].head.extend(b"\n"),
                "on_part_data": lambda data, start, end: parts[-1].content.extend(data[start:end]),
                "on_end": lambda: ended.append(True),
            },
        )
        parser.write(body)  # at once, so that each name and value of a header comes in one piece
        if not ended:
            raise Refusal("malformed", "The form ends before its last boundary; send it again.")
        return [_field(part) for part in parts]
    except UnicodeDecodeError:
        raise not_utf8() from None
    except (KeyError, ValueError):
        raise Refusal(
            "malformed", "The form's boundaries or headers are wrong; send it as curl -F does."
        ) from None


def too_many_fields(most: int) -> Refusal:
    return Refusal("too_large", f"The request has more than {most:,} fields; send it in parts (max_texts).")


def not_utf8() -> Refusal:
    return Refusal("malformed", "A field is not valid UTF-8; encode it so.")


def _field(part: _Part) -> tuple[str, str | Upload]:
    headers = dict(line.partition(b":")[::2] for line in bytes(part.head).split(b"\n"))
    _, options = parse_options_header(headers[b"content-disposition"])
    name = options[b"name"].decode()
    if b"filename" in options:
        return name, Upload(options[b"filename"].decode(errors="replace"), bytes(part.content))
    return name, part.content.decode()
