"""Decides which tokens are translated together, and which markup can stay outside the sentence."""

import re
from collections import Counter
from collections.abc import Iterable, Iterator
from dataclasses import replace
from itertools import accumulate, groupby

from phraseattn.inference.documents import Options
from phraseattn.inference.documents.tokens import BLANKS, Kind, Token

_TEXTS = (Kind.TEXT, Kind.SPELLED)
_WORDLIKE = (Kind.ATOM, Kind.ORDERED)
_OUTSIDE = (*BLANKS, Kind.POINT, Kind.ORNAMENT)
_WORD_CHARACTER = re.compile(r"[^\W_]")
_LETTER = re.compile(r"[^\W\d_]")
_PUNCTUATION = " .,;:!?"


def group(tokens: Iterable[Token], options: Options) -> Iterator[list[Token]]:
    """Runs that hold words. In each, the tags nest properly and every pair holds a word."""
    for is_boundary, found in groupby(tokens, lambda token: token.kind is Kind.BOUNDARY):
        if not is_boundary and _has_letters(run := list(found)):
            for item in _menu_items(_trim(_fold(run, pair(run, options)))):
                if _has_letters(item):
                    yield item


def pair(tokens: list[Token], options: Options | None = None) -> dict[int, int]:
    """The index of each opening tag's closing tag. Tags that cross others, or lack a partner, have none."""
    closings: dict[int, int] = {}
    opened: list[int] = []
    names: Counter[str] = Counter()
    for index, token in enumerate(tokens):
        if token.kind is Kind.OPEN:
            opened.append(index)
            names[token.text] += 1
            if options:
                options.check_nesting(len(opened))
        elif token.kind is Kind.CLOSE and names[token.text]:
            while True:
                opening = opened.pop()
                names[tokens[opening].text] -= 1
                if tokens[opening].text == token.text:
                    break
            closings[opening] = index
    return closings


def _has_letters(tokens: Iterable[Token]) -> bool:
    return any(token.kind in _TEXTS and _LETTER.search(token.text) for token in tokens)


def _fold(tokens: list[Token], closings: dict[int, int]) -> list[Token]:
    """Turns tags that hold no word into atoms or points, since alignment has nothing to place them by."""
    worded = (token.kind in _TEXTS and bool(_WORD_CHARACTER.search(token.text)) for token in tokens)
    words_before = [0, *accumulate(worded)]
    folded: list[Token] = []
    kept_closings = set()
    index = 0
    while index < len(tokens):
        token, closing = tokens[index], closings.get(index)
        if closing is not None and words_before[closing] > words_before[index]:
            kept_closings.add(closing)
        elif closing is not None and (kind := _wordless_kind(tokens[index : closing + 1])):
            token, index = Token(kind, token.start, tokens[closing].end, spare=token.spare), closing
        elif token.kind in (Kind.OPEN, Kind.CLOSE) and index not in kept_closings:
            token = replace(token, kind=Kind.POINT)
        if folded and token.kind in _WORDLIKE and folded[-1].kind in _WORDLIKE:
            before = folded.pop()
            kind = Kind.ORDERED if Kind.ORDERED in (before.kind, token.kind) else Kind.ATOM
            token = Token(kind, before.start, token.end, spare=before.spare or token.spare)
        folded.append(token)
        index += 1
    return folded


def _wordless_kind(element: list[Token]) -> Kind | None:
    """None where the element holds spaces or punctuation that the sentence needs."""
    kinds = {token.kind for token in element}
    for kind in (Kind.ORDERED, Kind.ATOM, Kind.ORNAMENT):
        if kind in kinds:
            return kind
    text = "".join(token.text for token in element if token.kind in _TEXTS)
    if text.strip(_PUNCTUATION) or element[0].spare or element[0].escape or element[-1].markup:
        return Kind.ORNAMENT
    return None if text or kinds.intersection(BLANKS) else Kind.POINT


def _trim(tokens: list[Token]) -> list[Token]:
    """Leaves out the markup at both ends, and tags that enclose all the rest."""
    closings = pair(tokens)
    first, last = 0, len(tokens) - 1
    while first <= last:
        if tokens[first].kind in _OUTSIDE:
            first += 1
        elif tokens[last].kind in _OUTSIDE:
            last -= 1
        elif closings.get(first) == last and tokens[last].markup is None:
            first, last = first + 1, last - 1
        else:
            break
    return tokens[first : last + 1]


def _menu_items(tokens: list[Token]) -> list[list[Token]]:
    closings = pair(tokens)
    starts = []
    index = 0
    while index < len(tokens):
        token = tokens[index]
        if token.kind is Kind.OPEN and token.standalone:
            starts.append(index)
            index = closings[index]
        elif token.kind in (Kind.OPEN, *_WORDLIKE) or _has_letters([token]):
            return [tokens]
        index += 1
    if len(starts) < 2:
        return [tokens]
    items = (_trim(tokens[start : closings[start] + 1]) for start in starts)
    return [inner for item in items for inner in _menu_items(item)]
