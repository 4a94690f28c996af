"""Reads the entries of a gettext catalogue with their positions, which libraries for it do not keep."""

import re
from array import array
from collections.abc import Iterator
from dataclasses import dataclass, field

from phraseattn.inference.documents.messages import Message
from phraseattn.inference.segments import Span
from phraseattn.model.errors import InputError

_STRING = r'"(?:[^"\\\r\n]++|\\.)*+"'
_ITEM = re.compile(
    rf"[\s\ufeff]*+(?:(?P<comment>#[^\r\n]*)|domain\s*{_STRING}"
    rf"|(?P<keyword>msgctxt|msgid_plural|msgid|msgstr(?:\s*\[\s*\d{{1,2}}\s*\])?)\s*(?P<value>{_STRING}(?:\s*{_STRING})*+)|\Z)"
)
_CHARACTERS = re.compile(r"\\(?:[0-7]{1,3}|x[0-9a-fA-F]{1,2}|.)|[^\\]+")
_ESCAPES = {"n": "\n", "t": "\t", "r": "\r", "033": "\x1b", "x1b": "\x1b", '"': '"', "\\": "\\"}


@dataclass(slots=True)
class Entry:
    flags: set[str] = field(default_factory=set)
    has_context: bool = False
    ids: list[Span] = field(default_factory=list)
    """The quoted msgid, then any msgid_plural."""
    translations: list[Span] = field(default_factory=list)
    """The quoted msgstr, or each of its plural forms."""
    translations_start: int = 0
    """Where the first `msgstr` stands."""


def read_entries(text: str) -> Iterator[Entry]:
    entry, position = Entry(), 0
    while position < len(text):
        if not (item := _ITEM.match(text, position)):
            raise _refusal(text, len(text) - len(text[position:].lstrip()))
        keyword, position = item["keyword"] or "", item.end()
        if entry.translations and not keyword.startswith("msgstr"):
            yield entry
            entry = Entry()
        if comment := item["comment"]:
            if comment.startswith("#,"):
                entry.flags.update(flag.strip() for flag in comment[2:].split(","))
            elif comment.startswith("#~"):  # the flags above were an obsolete entry's
                entry.flags.clear()
        elif keyword == "msgctxt" and not entry.ids:
            entry.has_context = True
        elif keyword == ("msgid", "msgid_plural", None)[len(entry.ids)]:
            entry.ids.append(item.span("value"))
        elif keyword.startswith("msgstr") and entry.ids:
            entry.translations_start = entry.translations_start or item.start("keyword")
            entry.translations.append(item.span("value"))
        elif keyword:
            raise _refusal(text, item.start("keyword"))
    if entry.translations:
        yield entry
    elif entry.ids:
        raise _refusal(text, entry.ids[0][0])


def _refusal(text: str, position: int) -> InputError:
    line = text.count("\n", 0, position) + 1
    return InputError(
        f"The gettext catalogue is not valid at line {line}: "
        "check its quotes, and that each msgid has a msgstr."
    )


def decode(text: str, span: Span, flags: frozenset[str] = frozenset()) -> Message:
    parts, offsets, end = [], array("I"), span[0] + 1
    for string in re.compile(_STRING).finditer(text, *span):
        for found in _CHARACTERS.finditer(text, string.start() + 1, string.end() - 1):
            is_escape, end = found[0][0] == "\\", found.end()
            # Any other escape is a control character or a byte, and is left alone as a control character is.
            parts.append(_ESCAPES.get(found[0][1:], "\0") if is_escape else found[0])
            offsets.extend([found.start()] if is_escape else range(*found.span()))
    offsets.append(end)
    return Message("".join(parts), offsets, flags)


def encode(text: str) -> str:
    return text.replace("\\", "\\\\").replace('"', '\\"').replace("\n", "\\n").replace("\t", "\\t")
