"""A document as its source and the passages in it. Whatever lies outside them is copied, byte for byte."""

from bisect import bisect_left
from collections.abc import Iterable, Iterator, Sequence

from phraseattn.inference.text.blocks import Block, Link, Rendered, Span, TranslatedBlock
from phraseattn.inference.text.formats import Options
from phraseattn.inference.text.formats.grouping import group
from phraseattn.inference.text.formats.passage import Passage, build_passage
from phraseattn.inference.text.formats.tokens import Escape, Token
from phraseattn.inference.text.formats.writing import Piece, is_usable, write


class Template:
    """Passages may lie inside the markup of others, as an image's `alt` does inside a sentence."""

    def __init__(self, source: str, options: Options) -> None:
        self.source = source
        self.options = options
        self.plan: list[Piece] = [(0, len(source))]
        """What is written. The passages inside its spans are replaced by their translations."""
        self.warnings: list[tuple[str, str]] = []
        self.blocks: list[Block] = []
        self._passages: list[Passage] = []

    def add(self, tokens: Iterable[Token], escape: Escape) -> None:
        self._passages += [build_passage(self.source, run, escape) for run in group(tokens, self.options)]

    def finish(self) -> "Template":
        self._passages.sort(key=lambda passage: passage.start)
        self.blocks = [passage.block for passage in self._passages]
        return self

    def render(self, translations: Sequence[TranslatedBlock], alignment: bool = False) -> Rendered:
        usable = [is_usable(*both) for both in zip(self._passages, translations, strict=True)]
        output = _Output(self.source, self._passages, translations, usable, alignment)
        # An explicit stack, since markup may be nested more deeply than Python's calls can be.
        stack: list[Iterator[Piece]] = [iter(self.plan)]
        while stack:
            piece = next(stack[-1], None)
            if piece is None:
                stack.pop()
            elif isinstance(piece, str):
                output.append(piece)
            else:
                stack.append(output.expand(piece))
        warnings = list(self.warnings)
        if not all(usable):
            message = f"{usable.count(False)} passages were left as they were, to keep their markup whole."
            warnings.append(("untranslated", message))
        return Rendered("".join(output.parts), tuple(output.links), tuple(warnings))


class _Output:
    def __init__(
        self,
        source: str,
        passages: Sequence[Passage],
        translations: Sequence[TranslatedBlock],
        usable: Sequence[bool],
        alignment: bool,
    ) -> None:
        self.parts: list[str] = []
        self.links: list[Link] = []
        self._length = 0
        self._source = source
        self._alignment = alignment
        self._changed = [
            (passage, translation)
            for passage, translation, is_sound in zip(passages, translations, usable, strict=True)
            if is_sound
            and (translation.text, translation.protected) != (passage.block.text, passage.block.protected)
        ]
        self._starts = [passage.start for passage, _ in self._changed]

    def append(self, text: str) -> None:
        self.parts.append(text)
        self._length += len(text)

    def expand(self, span: Span) -> Iterator[Piece]:
        position, end = span
        while (index := bisect_left(self._starts, position)) < len(self._starts):
            passage, translation = self._changed[index]
            if passage.end > end:  # it lies beyond the span, or the span is the tag that it begins with
                if passage.start >= end:
                    break
                yield self._source[position : passage.start + 1]
                position = passage.start + 1
                continue
            yield self._source[position : passage.start]
            yield from self._translate(passage, translation)
            position = passage.end
        yield self._source[position:end]

    def _translate(self, passage: Passage, translation: TranslatedBlock) -> Iterator[Piece]:
        links = translation.alignment if self._alignment else ()
        starts, ends = {}, {}
        for piece, (start, end) in write(passage, translation, {at for _, span in links for at in span}):
            before = self._length
            yield piece
            if start < end:
                starts[start], ends[end] = before, self._length
        self.links += [
            (passage.locate(source), (starts[start], ends[end]))
            for source, (start, end) in links
            if start < end
        ]
