"""Reads the paragraphs of a WordprocessingML file with expat, one at a time and with their positions."""

import re
from collections.abc import Callable
from dataclasses import dataclass, field
from xml.parsers import expat

from phraseattn.inference.documents import Options
from phraseattn.model.errors import InputError

_NAMESPACES = (
    "http://schemas.openxmlformats.org/wordprocessingml/2006/main",
    "http://purl.oclc.org/ooxml/wordprocessingml/main",
)
_TAG = re.compile(r"""<(?:[^>"']++|"[^"]*"|'[^']*')*+>""")


@dataclass(slots=True)
class Element:
    name: str
    """Without its prefix, or empty for an element that is not Word's own."""
    prefix: str
    start: int
    inner_start: int
    inner_end: int = 0
    end: int = 0
    text: list[str] = field(default_factory=list)
    children: list["Element"] = field(default_factory=list)


def read_paragraphs(source: str, options: Options, on_paragraph: Callable[[Element], None]) -> None:
    """Calls back at each paragraph's end, so for a text box before the paragraph that holds it."""
    reader = _Reader(source, options, on_paragraph)
    try:
        reader.parser.Parse(reader.content, True)
    except expat.ExpatError as error:
        raise InputError(f"The Word document is damaged ({error}): open it and save it again.") from None


class _Reader:
    def __init__(self, source: str, options: Options, on_paragraph: Callable[[Element], None]) -> None:
        self.source, self.options, self.on_paragraph = source, options, on_paragraph
        self.content = source.encode()
        self.stack: list[Element] = []
        self.open_paragraphs = 0
        self.byte = self.character = 0
        self.parser = expat.ParserCreate("utf-8", " ")
        self.parser.namespace_prefixes = True
        self.parser.StartElementHandler = self.start
        self.parser.EndElementHandler = self.end
        self.parser.CharacterDataHandler = self.data
        self.parser.StartDoctypeDeclHandler = self.refuse_doctype

    def position(self) -> int:
        byte = self.parser.CurrentByteIndex
        self.character += len(self.content[self.byte : byte].decode())
        self.byte = byte
        return self.character

    def tag_end(self, start: int) -> int:
        tag = _TAG.match(self.source, start)
        assert tag
        return tag.end()

    def start(self, full_name: str, attributes: object) -> None:
        namespace, name, prefix = [*full_name.split(" "), "", ""][:3]
        start = self.position()
        element = Element(name if namespace in _NAMESPACES else "", prefix, start, self.tag_end(start))
        if self.open_paragraphs:
            self.stack[-1].children.append(element)
        self.open_paragraphs += element.name == "p"
        self.stack.append(element)
        self.options.check_nesting(len(self.stack))

    def end(self, full_name: str) -> None:
        element = self.stack.pop()
        if self.source.startswith("/>", element.inner_start - 2):
            element.inner_end = element.end = element.inner_start
        else:
            element.inner_end = self.position()
            element.end = self.tag_end(element.inner_end)
        if element.name == "p":
            self.open_paragraphs -= 1
            self.on_paragraph(element)
            element.children.clear()

    def data(self, text: str) -> None:
        if self.stack[-1].name == "t":
            self.stack[-1].text.append(text)

    def refuse_doctype(self, *_: object) -> None:
        """Word never writes one, and its entities could expand without bound."""
        raise InputError("The Word document has a document type declaration: open it and save it again.")
