"""A document as its source and the units in it. Whatever lies outside them is copied, byte for byte."""

from bisect import bisect_left
from collections.abc import Iterable, Iterator, Sequence

from phraseattn.inference.documents import Options
from phraseattn.inference.documents.merging import Piece, is_usable, merge
from phraseattn.inference.documents.tokens import Escape, Token
from phraseattn.inference.documents.units import Unit, build_unit, group
from phraseattn.inference.segments import Link, Rendered, Segment, Span, TranslatedSegment


class Template:
    """Units may lie inside the markup of others, as an image's `alt` does inside a sentence."""

    def __init__(self, source: str, options: Options) -> None:
        self.source = source
        self.options = options
        self.plan: list[Piece] = [(0, len(source))]
        """What is written. The units inside its spans are replaced by their translations."""
        self.separators: dict[str, str] = {}
        """For two characters that would mean something else together: what to put between them."""
        self.warnings: list[tuple[str, str]] = []
        self.segments: list[Segment] = []
        self._units: list[Unit] = []

    def add(self, tokens: Iterable[Token], escape: Escape, opening: Escape | None = None) -> None:
        """`opening` escapes a unit's first words further, where they may begin a line."""
        runs = group(tokens, self.options)
        self._units += [build_unit(self.source, run, escape, opening) for run in runs]

    def finish(self) -> "Template":
        self._units.sort(key=lambda unit: unit.start)
        self.segments = [unit.segment for unit in self._units]
        return self

    def render(self, translations: Sequence[TranslatedSegment], alignment: bool = False) -> Rendered:
        changed = [
            (unit, translation)
            for unit, translation in zip(self._units, translations, strict=True)
            if (translation.text, translation.protected) != (unit.segment.text, unit.segment.protected)
        ]
        usable = [both for both in changed if is_usable(*both)]
        warnings = list(self.warnings)
        if len(usable) < len(changed):
            warnings.append(("untranslated", "A passage was left as it was, to keep its markup whole."))
        output = _Output(self, usable, alignment)
        output.write(self.plan)
        return Rendered("".join(output.parts), tuple(output.links), tuple(warnings))


class _Output:
    def __init__(
        self, template: Template, changed: Sequence[tuple[Unit, TranslatedSegment]], alignment: bool
    ) -> None:
        self.parts: list[str] = []
        self.links: list[Link] = []
        self._template, self._changed, self._alignment = template, changed, alignment
        self._starts = [unit.start for unit, _ in changed]
        self._length = 0
        self._at_seam = False

    def write(self, plan: Iterable[Piece]) -> None:
        # An explicit stack, since markup may be nested more deeply than Python's calls can be.
        stack = [iter(plan)]
        while stack:
            piece = next(stack[-1], None)
            if piece is None:
                stack.pop()
            elif not isinstance(piece, str):
                stack.append(self._expand(piece))
            elif piece:
                if self._at_seam and self.parts:
                    piece = self._template.separators.get(self.parts[-1][-1] + piece[0], "") + piece
                self.parts.append(piece)
                self._length += len(piece)
                self._at_seam = False

    def _expand(self, span: Span) -> Iterator[Piece]:
        position, end = span
        source, index = self._template.source, bisect_left(self._starts, position)
        while index < len(self._starts) and self._starts[index] < end:
            unit, translation = self._changed[index]
            if unit.end > end:  # the span is the tag that this unit begins with
                index += 1
                continue
            yield source[position : unit.start]
            yield from self._translate(unit, translation)
            position, index = unit.end, bisect_left(self._starts, unit.end)
        yield source[position:end]

    def _translate(self, unit: Unit, translation: TranslatedSegment) -> Iterator[Piece]:
        links = translation.alignment if self._alignment else ()
        starts, ends = {}, {}
        for piece, (start, end) in merge(unit, translation, {at for _, span in links for at in span}):
            before, self._at_seam = self._length, True
            yield piece
            if start < end:
                starts[start], ends[end] = before, self._length
        self.links += [
            (unit.locate(source), (starts[start], ends[end])) for source, (start, end) in links if start < end
        ]
