"""CommonMark with GitHub's tables. markdown-it finds the structure; only the prose in it is replaced."""

import re
from array import array
from collections.abc import Sequence
from typing import Any

from markdown_it import MarkdownIt
from markdown_it.token import Token as Node

from phraseattn.inference.documents import Options
from phraseattn.inference.documents.formats.html import HtmlReader, escape_text
from phraseattn.inference.documents.formats.markdown_inline import SEPARATORS, InlineReader
from phraseattn.inference.documents.template import Template

_LINE = re.compile(r"[^\r\n]*(?:\r\n?|\n|\Z)")
_FRONT_MATTER = re.compile(
    r"(---|\+\+\+)[ \t]*\r?\n(?![ \t]*\r?\n)(?:.*\n)*?(?:\1|\.\.\.)[ \t]*(?:\r?\n|\Z)", re.ASCII
)
_CONTAINERS = ("blockquote", "list_item")


def parse(text: str, options: Options) -> Template:
    template = Template(text, options)
    template.separators = SEPARATORS
    body = len(text) - len(text.lstrip("\ufeff"))
    if front_matter := _FRONT_MATTER.match(text, body):
        body = front_matter.end()
    readable = text.replace("\0", "\ufffd")  # as the parser will
    lines = [line.span() for line in _LINE.finditer(readable, body)]
    references: dict[str, Any] = {}
    nodes = _parse_blocks(readable[body:], references, options)
    html = HtmlReader(template)
    inline = InlineReader(html, references)
    cursor = 0
    for index, node in enumerate(nodes):
        if not node.map or node.type not in ("inline", "html_block") or not node.content:
            continue
        if node.type == "html_block":
            content = node.content.rstrip("\n")
            template.add(html.read(*_locate(content, readable, lines, node.map[0])), escape_text)
            continue
        in_table = nodes[index - 1].type in ("th_open", "td_open")
        if in_table:
            content = node.content.replace("|", "\\|")
            line_start, line_end = lines[node.map[0]]
            if (start := readable.find(content, max(cursor, line_start), line_end)) < 0:
                continue
            cursor = start + len(content)
            offsets: Sequence[int] = range(start, cursor + 1)
        else:
            content, offsets = _locate(node.content, readable, lines, node.map[0])
        inline.add(content, offsets, not in_table and not nodes[index - 1].markup.startswith("#"))
    return template.finish()


def _parse_blocks(text: str, references: dict[str, Any], options: Options) -> list[Node]:
    # The parser drops what lies deeper than its own limit, which counts a list and its item as two levels.
    parser = MarkdownIt("commonmark", {"maxNesting": 2 * options.max_nesting + 8})
    try:
        nodes = parser.enable("table").disable(["inline", "text_join"]).parse(text, references)
    except RecursionError:
        options.check_nesting(options.max_nesting + 1)
    depth = 0
    for node in nodes:
        if node.type.startswith(_CONTAINERS):
            depth += node.nesting
            options.check_nesting(depth)
    return nodes


def _locate(content: str, text: str, lines: list[tuple[int, int]], first: int) -> tuple[str, Sequence[int]]:
    """The content without indentation, and its offsets. A line's end takes the next line's `>` with it."""
    parts = [line.lstrip(" \t") for line in content.split("\n")]
    offsets = array("I")
    for number, part in enumerate(parts, first):
        line_start, line_end = lines[number]
        line_end = line_start + len(text[line_start:line_end].rstrip("\r\n"))
        start = text.rfind(part, line_start, line_end)
        offsets.extend(range(start, start + len(part) + 1))
    return "\n".join(parts), offsets
