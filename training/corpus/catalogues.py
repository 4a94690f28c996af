"""gettext catalogues: `.po` as translators edit them, and `.mo` as programs install them."""

import re
import struct
from collections.abc import Callable, Iterator
from pathlib import Path

from phraseattn.inference.labels import Wanted, language_of
from phraseattn.inference.tables import error_at
from phraseattn.model.config import Direction
from phraseattn.model.errors import InputError
from phraseattn.training.corpus.contents import Contents, Pair
from phraseattn.training.corpus.files import open_bytes, plain_name, read_lines

Entry = tuple[list[str], list[str]]
"""The message in the singular and, if it has one, the plural; and the forms of its translation."""

MO_BYTE_ORDERS = {b"\xde\x12\x04\x95": "<", b"\x95\x04\x12\xde": ">"}

_CHARSET = rb"Content-Type:[^\n]*charset=([\w.-]+)"
_PO_LINE = re.compile(r'(?:(msgctxt|msgid|msgid_plural|msgstr(?:\[\d+\])?)\s*)?"((?:[^"\\]|\\.)*)"')
_ESCAPE = re.compile(r"\\([0-7]{1,3}|x[0-9a-fA-F]{1,2}|.)")
_SHORTCUT = re.compile(r"(?<![%$/{\w])([^\W\d_]*)([_~&])([^\W\d_]+)(?![\w;(/}])")
_APPENDED_SHORTCUT = re.compile(r" ?\([_~&][A-Z]\)")
_NOT_TRANSLATIONS = {"translator-credits", "translator_credits", "Your names", "Your emails"}


def open_po(path: Path, wanted: Wanted) -> Contents:
    return _open(path, wanted, _po_entries)


def open_mo(path: Path, wanted: Wanted) -> Contents:
    return _open(path, wanted, _mo_entries)


def _open(path: Path, wanted: Wanted, entries: Callable[[Path], Iterator[Entry]]) -> Contents:
    messages, translations = next(entries(path), ([""], [""]))
    order = _languages(path, "" if messages[0] else translations[0], wanted)

    def read(direction: Direction) -> Iterator[Pair]:
        for messages, translations in entries(path):
            if messages[0] and messages[0] not in _NOT_TRANSLATIONS:
                # A language with one form uses it for both the singular and the plural.
                for a, b in zip(messages, translations * 2, strict=False):
                    message, translation = _without_shortcut(a, b), _without_shortcut(b, a)
                    yield (message, translation) if direction == order else (translation, message)

    return Contents(order, read, "gettext")


def _languages(path: Path, header: str, wanted: Wanted) -> Direction:
    fields = dict(re.findall(r"^([\w-]+): *([A-Za-z]+)", header, re.MULTILINE))
    folder = path.absolute().parent
    names = (
        fields.get("Language", ""),
        folder.parent.name if folder.name == "LC_MESSAGES" else "",
        plain_name(path).stem.rpartition(".")[2],
    )
    target = next(filter(None, (language_of(name, wanted.languages) for name in names)), names[0].lower())
    source = language_of(fields.get("X-Source-Language", "en"), wanted.languages) or "en"
    if target and target != source and (source in wanted.languages or not wanted.stated):
        return Direction(source, target)
    order = wanted.order_in(path)
    return Direction(*reversed(order)) if order.target == source else order


def _without_shortcut(text: str, other: str) -> str:
    """Menus mark a keyboard shortcut as in `_Open`, `Sa~ve` or `開く(&O)`, which is no part of the words."""
    text = _APPENDED_SHORTCUT.sub("", text)
    for match in _SHORTCUT.finditer(text):
        before, mark, after = match.groups()
        if before:  # an identifier such as file_name recurs in the other text, and Q&A has no mark there
            is_shortcut = match[0] not in other and (mark == "~" or bool(_SHORTCUT.search(other)))
        else:
            is_shortcut = match[0] not in other or after[0].isupper()
        if is_shortcut and text.count(mark) == 1:
            return text.replace(mark, "")
    return text


def _po_entries(path: Path) -> Iterator[Entry]:
    """A fuzzy translation is a tool's unchecked guess, so it counts as none."""
    fields: dict[str, str] = {}
    keyword, fuzzy, start = "", False, 0
    for number, line in enumerate(map(str.strip, read_lines(path, _CHARSET)), 1):
        match = _PO_LINE.fullmatch(line)
        begins_entry = line.startswith("#") or (match and match[1] in ("msgctxt", "msgid"))
        if begins_entry and keyword.startswith("msgstr"):
            yield _entry(path, start, fields, fuzzy)
            fields, keyword, fuzzy = {}, "", False
        if line.startswith("#"):
            fuzzy = (fuzzy or (line.startswith("#,") and "fuzzy" in line)) and not line.startswith("#~")
        elif match and (match[1] or keyword) and match[1] not in fields:
            keyword, start = match[1] or keyword, start if fields else number
            fields[keyword] = fields.get(keyword, "") + _ESCAPE.sub(_unescape, match[2])
        elif line:
            problem = "each msgid needs one msgstr, and each string its quotes; check the file with msgfmt"
            raise error_at(path, number, problem)
    if fields:
        yield _entry(path, start, fields, fuzzy)


def _entry(path: Path, line: int, fields: dict[str, str], fuzzy: bool) -> Entry:
    messages = [fields[name] for name in ("msgid", "msgid_plural") if name in fields]
    translations = [fields[name] for name in sorted(fields) if name.startswith("msgstr")]
    if not messages or not translations:
        raise error_at(path, line, "this entry lacks its msgid or its msgstr; complete it or remove it")
    return messages, [""] if fuzzy and messages[0] else translations


def _unescape(match: re.Match[str]) -> str:
    code = match[1]
    if code[0] in "01234567" or len(code) > 1:
        return chr(int(code[1:], 16) if code[0] == "x" else int(code, 8))
    return dict(zip("abfnrtv", "\a\b\f\n\r\t\v", strict=True)).get(code, code)


def _mo_entries(path: Path) -> Iterator[Entry]:
    with open_bytes(path) as file:
        data = file.read()
    charset = re.search(_CHARSET, data)
    encoding = charset[1].decode().replace("CHARSET", "utf-8") if charset else "utf-8"

    def string(table: int, index: int) -> str:
        length, offset = struct.unpack_from(f"{order}2I", data, table + 8 * index)
        return struct.unpack_from(f"{length}s", data, offset)[0].decode(encoding)

    try:
        order = MO_BYTE_ORDERS[data[:4]]
        count, messages, translations = struct.unpack_from(f"{order}3I", data, 8)
        for index in range(count):
            without_context = string(messages, index).rpartition("\4")[2]
            yield without_context.split("\0"), string(translations, index).split("\0")
    except (LookupError, UnicodeError, struct.error) as error:
        raise InputError(f"{path} is not a whole gettext catalogue; compile it again with msgfmt.") from error
