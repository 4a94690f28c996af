"""gettext catalogues: `.po` as translators edit them, and `.mo` as programs install them."""

import re
import struct
from collections.abc import Callable, Iterator
from pathlib import Path
from typing import Any

from phraseattn.inference.labels import Wanted, language_of
from phraseattn.inference.tables import error_at
from phraseattn.model.config import Direction
from phraseattn.model.errors import InputError
from phraseattn.training.corpus.contents import Contents, Pair
from phraseattn.training.corpus.files import open_bytes, plain_name, read_lines

MO_MAGIC = (b"\xde\x12\x04\x95", b"\x95\x04\x12\xde")

_CHARSET = rb"Content-Type:[^\n]*charset=([\w.-]+)"
_PO_LINE = re.compile(r'|#.*|(?:msg[\w\[\]]+\s*)?"(?:[^"\\]|\\.)*"')
_ESCAPE = re.compile(r"\\\\|(\\(?:a|[0-7]{2,3}|x[0-9a-fA-F]{2}))")  # those that polib does not know
_SHORTCUT = re.compile(r"(?<![%$/{\w])([^\W\d_]*)([_~&])([^\W\d_]+)(?![\w;(/}])")
_APPENDED_SHORTCUT = re.compile(r" ?\([_~&][A-Z]\)")
_NOT_TRANSLATIONS = {"translator-credits", "translator_credits", "Your names", "Your emails"}


def open_po(path: Path, wanted: Wanted) -> Contents:
    return _open(path, wanted, _read_po)


def open_mo(path: Path, wanted: Wanted) -> Contents:
    return _open(path, wanted, _read_mo)


def _open(path: Path, wanted: Wanted, load: Callable[[Path], Any]) -> Contents:
    order = _languages(path, load(path).metadata, wanted)

    def read(direction: Direction) -> Iterator[Pair]:
        for entry in load(path):
            if entry.msgid and entry.msgid not in _NOT_TRANSLATIONS and not entry.obsolete:
                forms = [form for _, form in sorted(entry.msgstr_plural.items())] or [entry.msgstr]
                forms = [""] if "fuzzy" in entry.flags else forms  # a tool's unchecked guess
                # A language with one form uses it for both the singular and the plural.
                for a, b in zip(filter(None, (entry.msgid, entry.msgid_plural)), forms * 2, strict=False):
                    message, translation = _without_shortcut(a, b), _without_shortcut(b, a)
                    yield (message, translation) if direction == order else (translation, message)

    return Contents(order, read, "gettext")


def _languages(path: Path, header: dict[str, str], wanted: Wanted) -> Direction:
    fields = {name: re.split("[^A-Za-z]", value)[0] for name, value in header.items()}
    folder = path.absolute().parent
    names = (
        fields.get("Language", ""),
        folder.parent.name if folder.name == "LC_MESSAGES" else "",
        plain_name(path).stem.rpartition(".")[2],
    )
    target = next(filter(None, (language_of(name, wanted.languages) for name in names)), names[0].lower())
    source = language_of(fields.get("X-Source-Language") or "en", wanted.languages) or "en"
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


def _read_po(path: Path) -> Any:
    import polib

    problem = "each msgid needs one msgstr, and each string its quotes; check the file with msgfmt"
    lines = [" ".join(line.strip().splitlines()) for line in read_lines(path, _CHARSET)]
    for number, line in enumerate(lines, 1):
        if not _PO_LINE.fullmatch(line):  # polib would take any last character for the closing quote
            raise error_at(path, number, problem)
    text = _ESCAPE.sub(lambda m: m[1].encode().decode("unicode_escape") if m[1] else m[0], "\n".join(lines))
    try:
        return polib.pofile(text + "\n")
    except OSError as error:
        raise error_at(path, int(re.findall(r"line (\d+)", str(error))[0]), problem) from error


def _read_mo(path: Path) -> Any:
    import polib

    with open_bytes(path) as file:
        content = file.read()
    try:
        return polib.mofile(content)
    except (OSError, ValueError, LookupError, struct.error) as error:
        raise InputError(f"{path} is not a whole gettext catalogue; compile it again with msgfmt.") from error
