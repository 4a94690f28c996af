"""Cuts a segment into lines and columns, and pastes their translations back between its spaces."""

import bisect
import functools
import re
from collections.abc import Iterator, Sequence

from phraseattn.inference.mapped import Mapped
from phraseattn.inference.segments import OBJECT, Segment, Span
from phraseattn.inference.sentences.drafts import Draft, Ranked, join, nth, shift
from phraseattn.inference.sentences.records import Line, Protected

_CELL = re.compile(r"[^\t-\r\x1c-\x1f\x85\u2028\u2029 ]++(?: {1,3}+[^\t-\r\x1c-\x1f\x85\u2028\u2029 ]++)*+")
"""What lies between line ends, tabs, and the runs of spaces that set out columns."""


def cut(segment: Segment, is_aligned: bool, may_be_mixed: bool) -> tuple[list[Span], list[Line]]:
    """The place of each line in the segment, and the lines."""
    text, protected = segment.text, segment.protected
    masked = Mapped.of(text).edit((a, b, OBJECT * (b - a)) for a, b in protected).text if protected else text
    places = [cell.span() for cell in _CELL.finditer(masked)]
    edges = sorted({edge for span in segment.marked for edge in span})
    lines = [Line(text[a:b], {}, (), is_aligned or bool(edges), is_aligned, may_be_mixed) for a, b in places]
    for line, (start, end) in zip(lines, places, strict=True) if protected or edges else ():
        first, last = (bisect.bisect_left(protected, (edge, 0)) for edge in (start, end))
        line.spans = {a - start: Protected(a - start, b - start) for a, b in protected[first:last]}
        inside = edges[bisect.bisect_right(edges, start) : bisect.bisect_left(edges, end)]
        line.edges = [edge - start for edge in inside]
    return places, lines


def paste(text: str, places: Sequence[Span], translated: Sequence[Ranked]) -> Ranked:
    """The segment's drafts. The nth takes each line's nth best."""
    if len(places) == 1 and places[0] == (0, len(text)):
        return translated[0]

    def pieces(rank: int) -> Iterator[Draft]:
        done = 0
        for (start, end), ranked in zip(places, translated, strict=True):
            yield Draft(text[done:start])
            yield nth(ranked, rank).with_sources(functools.partial(shift, by=start))
            done = end
        yield Draft(text[done:])

    return [join(pieces(rank)) for rank in range(max(map(len, translated), default=1))]
