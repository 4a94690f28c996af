"""TMX, the translation memories that translators' tools exchange."""

import re
from collections.abc import Collection, Iterator
from pathlib import Path
from xml.parsers import expat

from phraseattn.inference.labels import Wanted, language_of
from phraseattn.inference.tables import error_at
from phraseattn.model.config import Direction
from phraseattn.training.corpus.contents import Contents, Pair
from phraseattn.training.corpus.files import read_chunks
from phraseattn.training.corpus.iwslt import XML_DECLARATION

_COMMON_LANGUAGES = ("bpt", "ept", "it", "ph", "ut")
"""Elements that hold the original document's own markup."""


def open_tmx(path: Path, wanted: Wanted) -> Contents:
    held: dict[str, None] = {}
    for unit in _units(path, wanted.languages):
        held |= dict.fromkeys(unit)
        if held.keys() >= set(wanted.languages):
            break

    def read(direction: Direction) -> Iterator[Pair]:
        for unit in _units(path, wanted.languages):
            yield unit.get(direction.source, ""), unit.get(direction.target, "")

    return Contents(held, read, "TMX")


class _UnitCollector:
    """Gathers each `<tu>` as a mapping from language to text."""

    def __init__(self, languages: Collection[str]) -> None:
        self.finished: list[dict[str, str]] = []
        self._wanted = languages
        self._codes: dict[str, str] = {}
        self._unit: dict[str, str] = {}
        self._language = ""
        self._open: list[list[str]] = []  # the text of a segment, then of each code inside it

    def start(self, tag: str, attributes: dict[str, str]) -> None:
        if tag == "tuv":
            label = attributes.get("xml:lang") or attributes.get("lang", "")
            if label not in self._codes:
                code = re.split("[-_]", label)[0].lower()
                self._codes[label] = language_of(code, self._wanted) or code
            self._language = self._codes[label]
        elif tag == "seg" or (self._open and tag in _COMMON_LANGUAGES):
            self._open.append([])

    def text(self, content: str) -> None:
        if self._open:
            self._open[-1].append(content)

    def end(self, tag: str) -> None:
        if tag == "tu":
            self.finished.append(self._unit)
            self._unit = {}
        elif tag == "seg":
            self._unit.setdefault(self._language, "".join(self._open.pop()))
        elif self._open and tag in _COMMON_LANGUAGES:
            code = "".join(self._open.pop())
            if tag == "ph":  # a variable such as {0} is part of the sentence, and a <br/> parts two words
                self.text(" " if code.startswith(("<", "\\", "{\\")) else code)


def _units(path: Path, languages: Collection[str]) -> Iterator[dict[str, str]]:
    collector = _UnitCollector(languages)
    parser = expat.ParserCreate("utf-8")
    parser.buffer_text = True
    parser.StartElementHandler, parser.EndElementHandler = collector.start, collector.end
    parser.CharacterDataHandler = collector.text
    first_line = 0
    try:
        for number, chunk in read_chunks(path, XML_DECLARATION):
            if not first_line and (chunk := chunk.lstrip()):  # XML allows nothing before its declaration
                first_line = number
            parser.Parse(chunk.encode())
            yield from collector.finished
            collector.finished.clear()
        parser.Parse(b"", True)
    except expat.ExpatError as error:
        problem = f"this is not valid XML ({expat.ErrorString(error.code)}); mend it or export it again"
        raise error_at(path, error.lineno + max(first_line - 1, 0), problem) from error
    yield from collector.finished
