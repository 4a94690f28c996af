"""JSON string catalogues, flat or nested. Values are replaced where they stand, so the layout stays."""

import json
import re
from array import array
from collections.abc import Iterator
from typing import Any

from phraseattn.inference.documents import Options
from phraseattn.inference.documents.messages import MalformedMessage, Message, add_message
from phraseattn.inference.documents.template import Template
from phraseattn.model.errors import InputError

_STRING = r'"(?:[^"\\]++|\\.)*+(?:"|\\?\Z)'
_COMMENT = r"//[^\r\n]*+|/\*.*?(?:\*/|\Z)"
_LEXEME = re.compile(rf"{_STRING}|{_COMMENT}|[\[\]{{}},:\ufeff]", re.DOTALL)
_TRAILING_COMMA = re.compile(rf"{_STRING}|(,)(?=\s*[\]}}])", re.DOTALL)
_ESCAPE = re.compile(r"\\u[dD][89abAB]..\\u[dD][c-fC-F]..|\\u....|\\.")
_NOTE_KEY = re.compile(r"@|//|\$(?:schema|comment|id|ref)$|_.{0,80}comment", re.IGNORECASE)
_DESCRIPTOR_KEYS = ("defaultMessage", "message")


def parse(text: str, options: Options) -> Template:
    template = Template(text, options)
    strings = list(_strings(text, options))
    message_key = _descriptor_key(_load(text))
    for depth, key, start, end in strings:
        if message_key and (depth, key) != (2, message_key):
            continue
        try:
            add_message(template, _decode(text, start + 1, end - 1), _encode)
        except MalformedMessage:
            message = f"The message {key[:80]!r} stays as it is, since its plural or select is malformed."
            template.warnings.append(("malformed_message", message))
    return template.finish()


def _strings(text: str, options: Options) -> Iterator[tuple[int, str, int, int]]:
    """The depth, key and span of each value that is a string, but for notes such as ARB's `@key`."""
    stack = [("[", "", False)]  # the bracket, the present key, and whether all inside is a note
    expects_key = False
    for lexeme in _LEXEME.finditer(text):
        first = lexeme[0][0]
        bracket, key, is_note = stack[-1]
        if first in "[{":
            stack.append((first, key, is_note or bool(_NOTE_KEY.match(key))))
            options.check_nesting(len(stack) - 1)
        elif first in "]}" and len(stack) > 1:
            stack.pop()
        elif first == '"' and expects_key:
            stack[-1] = bracket, lexeme[0][1:-1], is_note
        elif first == '"' and not is_note and not _NOTE_KEY.match(key):
            yield len(stack) - 1, key, *lexeme.span()
        if first != "/":
            expects_key = first in "{," and stack[-1][0] == "{"


def _load(text: str) -> Any:
    """The data, with comments and trailing commas allowed, as editors allow them."""
    if not text.strip("\ufeff \t\r\n"):
        return None
    strict = _LEXEME.sub(lambda it: re.sub("[^\n]", " ", it[0]) if it[0][0] in "/\ufeff" else it[0], text)
    strict = _TRAILING_COMMA.sub(lambda it: " " if it[1] else it[0], strict)
    try:
        return json.loads(strict, strict=False, parse_int=str)
    except json.JSONDecodeError as error:
        raise InputError(
            f"The JSON is not valid at line {error.lineno}, column {error.colno} "
            f"({error.msg.removesuffix(' at').lower()}): correct it there."
        ) from None
    except RecursionError:
        raise InputError("The JSON is nested too deeply to be read: flatten it.") from None


def _descriptor_key(data: Any) -> str | None:
    """Browser extensions and FormatJS give every message an object, in which the rest is for translators."""
    entries = list(data.values()) if isinstance(data, dict) else data if isinstance(data, list) else []
    for key in _DESCRIPTOR_KEYS:
        known = {key, "description", "placeholders", "id", "meaning", "file", "start", "end"}
        if entries and all(isinstance(it, dict) and key in it and known.issuperset(it) for it in entries):
            return key
    return None


def _decode(text: str, start: int, end: int) -> Message:
    parts, offsets = [], array("I")
    for escape in _ESCAPE.finditer(text, start, end):
        character = json.loads(f'"{escape[0]}"')
        # Half a surrogate pair could not be written again. As a control character, it is left alone.
        parts += [text[start : escape.start()], "\0" if "\ud800" <= character <= "\udfff" else character]
        offsets.extend(range(start, escape.start() + 1))
        start = escape.end()
    offsets.extend(range(start, end + 1))
    return Message("".join(parts) + text[start:end], offsets)


def _encode(text: str) -> str:
    return json.dumps(text, ensure_ascii=False)[1:-1]
