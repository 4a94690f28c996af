"""Cuts HTML into tags, text and the rest with the standard library's parser, keeping every position."""

import re
from collections.abc import Iterator
from html.parser import HTMLParser
from itertools import pairwise
from typing import Literal

Event = Literal["start", "empty", "end", "text", "other", "unfinished"]


def scan_html(source: str) -> Iterator[tuple[Event, str, int, int]]:
    """Each event with its tag's name and its span. The spans cover the source."""
    scanner = _Scanner(source)
    # `close` is never called: older parsers retry an unfinished tag at every `<`, in quadratic time.
    scanner.feed(source)
    rest = scanner.offset_in_source()
    if rest < len(source):
        scanner.note("unfinished" if re.match("<[a-zA-Z!?/]", source[rest : rest + 2]) else "text")
    for (event, name, start), (_, _, end) in pairwise(
        [("other", "", 0), *scanner.events, ("", "", len(source))]
    ):
        if start < end:
            yield event, name, start, end  # type: ignore[misc]


class _Scanner(HTMLParser):
    def __init__(self, source: str) -> None:
        super().__init__()
        self.events: list[tuple[Event, str, int]] = []
        self._line_starts = [0, *(line_end.end() for line_end in re.finditer("\n", source))]

    def offset_in_source(self) -> int:
        line, column = self.getpos()
        return self._line_starts[line - 1] + column

    def note(self, event: Event, name: str = "") -> None:
        if event != "text" or not self.events or self.events[-1][0] != "text":
            self.events.append((event, name, self.offset_in_source()))

    def handle_starttag(self, tag: str, attrs: object) -> None:
        self.note("start", tag)

    def handle_startendtag(self, tag: str, attrs: object) -> None:
        self.note("empty", tag)

    def handle_endtag(self, tag: str) -> None:
        self.note("end", tag)

    def handle_data(self, data: str) -> None:
        self.note("text")

    def handle_comment(self, data: str) -> None:
        self.note("other")

    handle_decl = handle_pi = unknown_decl = handle_comment  # type: ignore[assignment]

    def parse_pi(self, i: int) -> int:
        """PHP may hold `>`, at which the standard parser would stop."""
        return self._skip(i, "?>" if self.rawdata.startswith(("<?php", "<?="), i) else ">")

    def parse_marked_section(self, i: int, report: object = True) -> int:
        """Older parsers raise AssertionError at a section that they do not know."""
        return self._skip(i, "]]>" if self.rawdata.startswith("<![CDATA[", i) else ">")

    def _skip(self, start: int, terminator: str) -> int:
        if (end := self.rawdata.find(terminator, start)) < 0:
            return -1
        self.note("other")
        return end + len(terminator)
