"""DeepL's options on tags and line ends, honoured by rewriting a text into one of our formats and back."""

import bisect
import re
import secrets
from collections.abc import Sequence
from dataclasses import dataclass, field

from phraseattn.inference.documents import MAX_NESTING, Options, get_format
from phraseattn.inference.documents.formats.html_scanner import scan_html


@dataclass(frozen=True)
class Handling:
    tag_handling: str | None = None
    split_sentences: str = "1"
    outline_detection: bool = True
    ignore_tags: Sequence[str] = ()
    splitting_tags: Sequence[str] = ()
    non_splitting_tags: Sequence[str] = ()


@dataclass
class Rewritten:
    """A text that needed no rewriting."""

    text: str

    def restore(self, translation: str) -> str:
        return translation


def rewrite(texts: Sequence[str], handling: Handling, max_nesting: int = MAX_NESTING) -> list[Rewritten]:
    listed = handling.ignore_tags or handling.splitting_tags or handling.non_splitting_tags
    if handling.tag_handling == "xml" or (handling.tag_handling and listed):
        return [_StandIns(text, handling, max_nesting) for text in texts]
    if not handling.tag_handling and handling.split_sentences != "1":
        return [_JoinedLines(text) for text in texts]
    return [Rewritten(text) for text in texts]


class _JoinedLines(Rewritten):
    """A single line end is read as a space, and comes back as far into the translation as it stood."""

    def __init__(self, text: str) -> None:
        self._breaks: dict[int, list[tuple[int, str]]] = {}
        """For a line of the joined text: the place and the spelling of each line end that it had."""
        parts, line, column = re.split(r"(\s+)", text), 0, 0
        for index, part in enumerate(parts):
            if part.count("\n") == 1 and parts[index - 1] and parts[index + 1]:
                self._breaks.setdefault(line, []).append((column, part))
                part = parts[index] = " "
            line += part.count("\n")
            column = len(part.rpartition("\n")[2]) if "\n" in part else column + len(part)
        self.text = "".join(parts)

    def restore(self, translation: str) -> str:
        lines = translation.split("\n")
        for index, (source, line) in enumerate(zip(self.text.split("\n"), lines, strict=False)):
            if index in self._breaks:
                lines[index] = _broken(line, self._breaks[index], len(line) / len(source))
        return "\n".join(lines)


def _broken(line: str, breaks: Sequence[tuple[int, str]], scale: float) -> str:
    spaces = [space.start() for space in re.finditer(r"(?<=\S) (?=\S)", line)]
    parts, done, unused = [], 0, 0
    for column, line_end in breaks:
        wanted = column * scale
        after = bisect.bisect(spaces, wanted, unused)
        nearby = range(max(after - 1, unused), min(after + 1, len(spaces)))
        if nearby:
            unused = min((abs(spaces[index] - wanted), index) for index in nearby)[1] + 1
        cut = spaces[unused - 1] if nearby else len(line)
        parts += [line[done:cut], line_end]
        done = cut + 1
    return "".join(parts) + line[done:]


@dataclass
class _Element:
    name: str
    parent: "_Element | None"
    depth: int = 0
    tags: list[int] = field(default_factory=list)
    """Where its start tag and, if it has one, its end tag are among the text's pieces."""
    has_text: bool = False
    in_sentence: bool = False


class _StandIns(Rewritten):
    """Swaps tags for HTML ones that behave as asked, so that XML's <link> or <code> means nothing special."""

    def __init__(self, text: str, handling: Handling, max_nesting: int) -> None:
        self._pieces, elements = _elements(text)
        self._mark = f"n{secrets.token_hex(4)}"
        ignored, splitting, inline = (
            {name.lower() for name in names}
            for names in (handling.ignore_tags, handling.splitting_tags, handling.non_splitting_tags)
        )
        is_xml, pieces = handling.tag_handling == "xml", list(self._pieces)
        if is_xml:  # an element that is never closed has an empty stand-in, which the format would not count
            Options(get_format("html"), "", max_nesting).check_nesting(
                max((one.depth for one in elements), default=0)
            )
        for element in elements:
            assert element.parent
            element.in_sentence = element.parent.has_text or element.parent.in_sentence
            name, is_pair = element.name, len(element.tags) == 2
            if not is_xml and not (is_pair and (name in ignored or name in splitting or name in inline)):
                continue
            # An element outside any running text is structure, as <title> and <para> are.
            is_outline = is_xml and handling.outline_detection and is_pair and not element.in_sentence
            tag = "div" if name in splitting or (is_outline and name not in inline) else "x-inline"
            start, *ends = element.tags
            rest = " translate=no" * (name in ignored) + ("" if is_pair else " /")
            pieces[start] = f"<{tag} {self._mark}={start}{rest}>"
            for end in ends:
                pieces[end] = f"</{tag} {self._mark}={end}>"
        self.text = "".join(pieces)

    def restore(self, translation: str) -> str:
        stand_in = rf"</?[\w-]+ {self._mark}=(\d+)[^>]*>"
        return re.sub(stand_in, lambda found: self._pieces[int(found[1])], translation)


def _elements(text: str) -> tuple[list[str], list[_Element]]:
    """The text in pieces, and its elements with parents before children."""
    pieces: list[str] = []
    elements: list[_Element] = []
    path, depths = [_Element("", None)], dict[str, list[int]]()
    for event, name, start, end in scan_html(text):
        if event == "text":
            path[-1].has_text |= not text[start:end].isspace()
        elif event in ("start", "empty"):
            elements.append(_Element(name, path[-1], len(path) - (event == "empty"), [len(pieces)]))
            if event == "start":
                depths.setdefault(name, []).append(len(path))
                path.append(elements[-1])
        elif event == "end" and depths.get(name):
            depth = depths[name][-1]
            path[depth].tags.append(len(pieces))
            while len(path) > depth:
                depths[path.pop().name].pop()
        pieces.append(text[start:end])
    return pieces, elements
