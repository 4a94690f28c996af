"""A segment, with the markup that was taken out of it and the place in the source that it came from."""

from array import array
from bisect import bisect_right
from dataclasses import dataclass

from phraseattn.inference.documents.tokens import ATOMS, BLANKS, Escape, Kind, Token
from phraseattn.inference.segments import OBJECT, Segment, Span


@dataclass(slots=True)
class Mark:
    """A pair of tags around a span of the segment or, without a closing tag, a point in it."""

    parent: int
    """The index of the mark that encloses this one, or -1."""
    start: int
    end: int
    opening: Token
    closing: Token | None = None


@dataclass(frozen=True, slots=True)
class Passage:
    start: int
    end: int
    segment: Segment
    escape: Escape
    opening: Escape | None
    atoms: tuple[Token, ...]
    """One for each protected span."""
    marks: tuple[Mark, ...]
    wraps: tuple[tuple[int, Span], ...]
    """Each line end's place in the segment, and its source."""
    spellings: dict[str, str]
    origins: "array[int]"
    """[token, (start in the segment, start in the source, end in the source)], flat to save memory."""

    def locate(self, span: Span) -> Span:
        """Where a span of the segment lies in the source."""
        return self._origin(span[0])[0], self._origin(max(span[0], span[1] - 1))[1]

    def _origin(self, position: int) -> Span:
        origins = self.origins
        row = 3 * (bisect_right(range(0, len(origins), 3), position, key=origins.__getitem__) - 1)
        first, start, end = origins[row : row + 3]
        after = origins[row + 3] if row + 3 < len(origins) else len(self.segment.text)
        if end - start != after - first:
            return start, end
        return start + position - first, start + position - first + 1


def build_passage(source: str, tokens: list[Token], escape: Escape, opening: Escape | None) -> Passage:
    parts: list[str] = []
    atoms: list[Token] = []
    protected: list[Span] = []
    marks: list[Mark] = []
    wraps: list[tuple[int, Span]] = []
    spellings: dict[str, str] = {}
    origins = array("I")
    length, parent = 0, -1
    for token in tokens:
        text = ""
        if token.kind in BLANKS:
            text = "" if parts and parts[-1].endswith(" ") else " "
            if token.kind is Kind.WRAP and text:
                wraps.append((length, (token.start, token.end)))
        elif token.kind in ATOMS:
            text = OBJECT
            atoms.append(token)
            protected.append((length, length + 1))
        elif token.kind is Kind.CLOSE:
            mark = marks[parent]
            mark.end, mark.closing, parent = length, token, mark.parent
        elif token.kind in (Kind.OPEN, Kind.POINT):
            marks.append(Mark(parent, length, length, token))
            parent = len(marks) - 1 if token.kind is Kind.OPEN else parent
        else:
            text = token.text
            if token.kind is Kind.SPELLED and len(text) == 1 and not text.isalnum() and text != " ":
                spellings[text] = source[token.start : token.end]
        if text:
            parts.append(text)
            origins.extend((length, token.start, token.end))
            length += len(text)
    if spellings:  # a character that is also written plainly was spelled only for the place where it stood
        plain = {character for token in tokens if token.kind is Kind.TEXT for character in token.text}
        spellings = {character: spelled for character, spelled in spellings.items() if character not in plain}
    segment = Segment("".join(parts), tuple(protected), tuple((mark.start, mark.end) for mark in marks))
    span = tokens[0].start, tokens[-1].end
    return Passage(
        *span, segment, escape, opening, tuple(atoms), tuple(marks), tuple(wraps), spellings, origins
    )
