"""Finds the sentences of a line, and the clauses of a sentence. What lies between them is copied."""

from collections.abc import Iterator

import regex

from phraseattn.inference.languages import UNSPACED
from phraseattn.inference.mapped import Mapped
from phraseattn.inference.placeholders import SpanKind
from phraseattn.inference.segments import OBJECT
from phraseattn.inference.sentences.passage import Passage, occurrences

_BULLET_FORMS = (
    r"[-+–—·]+ +|-(?=\p{L})",
    r"\(?(?:\d{1,3}(?:\.\d{1,3})*|[a-zA-Zđ]|[ivx]{2,4}|[IVX]{2,4})[.)] +",  # 1. (a) iv)
    r"\d{1,2}(?:\.\d{1,2})+ +(?=\p{Lu}\p{Ll})",  # 2.1 Heading
)
_BULLETS = regex.compile(f" *(?:{'|'.join(_BULLET_FORMS)}){{0,4}}")
_LINE_BREAK = regex.compile(r"(?<=\w)\ufffc++ ?(?=\p{Lu})")
"""Between a word and a capital: markup such as `<br>`, or with a space, the end of `[Music]`."""
_INNER_END = regex.compile(r"[.!?\p{Sentence_Terminal}].*\w")
_ABBREVIATION = regex.compile(
    r"(?<!\w)(?:T[Pp]|tp|TX|GS|Gs|PGS|Pgs|TS|Ts|TSKH|Th[Ss]|Th\.S|BS|Bs|KS|KTS|LS|NXB|Nxb|ĐH|tr"
    r"|Mr|Mrs|Ms|Dr|St)\. *$"
)
"""Vietnamese ones, which the library lacks. A name or a number follows each, so none ends a sentence."""
_PAIRS = {'"': '"', "(": ")"}
_CONJUNCTIONS = (
    "and|but|or|because|so|while|which|when|although|và|nhưng|hoặc|vì|nên|rồi|khi|mà"
    "|et|mais|ou|parce|und|aber|oder|weil|dass|y|pero|porque"
)
_SUBJECTS = "I|we|you|he|she|it|they|the|a|an|my|our|then|tôi|chúng|họ|anh|cô|ông"
_BREAKS = [
    regex.compile(pattern)
    for pattern in (
        r"""(?<=\w{3}[.!?]["')]?) +(?=["(]?[\p{Lu}\ufffc])""",
        r" *[;:] +| +-+ +| *— *| +– +|[；：]",
        rf", +(?=(?:{_CONJUNCTIONS}) )",
        r", +|[，、]",
        rf" +(?=(?:and|but|và|nhưng|rồi) (?:{_SUBJECTS}) )",
        rf" +(?=(?:{_CONJUNCTIONS}) )",
        r" +",
        r"(?<=\ufffc)|(?=\ufffc)|(?<=[^\w.,])",
    )
]
"""The places to cut a sentence, the least harmful first."""


def sentences(cell: Mapped, passage: Passage) -> Iterator[Mapped]:
    start = 0
    for line_break in _LINE_BREAK.finditer(cell.text) if OBJECT in cell.text else ():
        closes = passage.block.text[cell.origins[line_break.start()]] == "]"
        if passage.task.source not in UNSPACED and (closes or line_break[0][-1] != " "):
            yield from _split(cell.slice(start, line_break.start()), passage)
            start = line_break.end()
    yield from _split(cell.slice(start, len(cell.text)), passage)


def _split(cell: Mapped, passage: Passage) -> Iterator[Mapped]:
    cell = _without_decoration(cell, passage)
    cell = trim(cell.slice(_BULLETS.match(cell.text).end(), len(cell.text)), passage)
    if not passage.task.split_sentences or not _INNER_END.search(cell.text):
        yield cell
        return
    view = list(cell.text)
    for index in occurrences(cell.text):
        follows_end = index > 0 and view[index - 1] in ".!?\0"
        view[index] = "\0" if follows_end or _kind(cell, index, passage) is SpanKind.SYMBOL else "X"
    text, start = "".join(view).replace("\0", " "), 0
    for end in sentence_ends(text, passage.task.source):
        if start < end < len(text) and _is_end(text, end, passage.task.source):
            yield trim(cell.slice(start, end), passage)
            start = end
    yield trim(cell.slice(start, len(text)), passage)


def sentence_ends(text: str, language: str) -> list[int]:
    import sentencex

    return [boundary["end_index"] for boundary in sentencex.get_sentence_boundaries(language, text)]


def trim(sentence: Mapped, passage: Passage) -> Mapped:
    """Without the spaces, decoration and enclosing marks that the model could only get wrong."""
    sentence = _without_decoration(sentence, passage)
    text = sentence.text
    if len(text) > 2 and _PAIRS.get(text[0]) == text[-1] and not {text[0], text[-1]} & set(text[1:-1]):
        return _without_decoration(sentence.slice(1, len(text) - 1), passage)
    return sentence


def clauses(sentence: Mapped, passage: Passage, size: int) -> Iterator[Mapped]:
    """Two or more parts of at most `size` characters, which must be fewer than the sentence has."""
    text, start = sentence.text, 0
    while len(text) - start > size:
        low, high = start + max(1, size // 4), min(start + size, len(text) - max(1, size // 6))
        middle = min(high, (start + len(text)) // 2)
        end = after = high
        for pattern in _BREAKS:
            nearby = pattern.finditer(text, low, high + 20)
            if cuts := [cut.span() for cut in nearby if cut.start() <= high]:
                end, after = min(cuts, key=lambda cut: abs(cut[0] - middle))
                break
        while after < len(text) and sentence.origins[after] == sentence.origins[after - 1]:
            end = after = after + 1
        yield trim(sentence.slice(start, end), passage)
        start = after
    yield trim(sentence.slice(start, len(text)), passage)


def _is_end(text: str, end: int, language: str) -> bool:
    if text[end - 1] == "." and not text[end].isspace():
        return regex.search(r"\p{Ll}{2}\.$", text[max(0, end - 3) : end]) is not None
    return language != "vi" or not _ABBREVIATION.search(text, max(0, end - 12), end)


def _kind(text: Mapped, index: int, passage: Passage) -> SpanKind:
    return passage.slots[text.origins[index]].kind


def _without_decoration(sentence: Mapped, passage: Passage) -> Mapped:
    text = sentence.text
    if OBJECT not in text:
        return sentence.strip()

    def is_decoration(index: int, neighbour: str) -> bool:
        if text[index] != OBJECT:
            return text[index].isspace()
        return _kind(sentence, index, passage) is SpanKind.SYMBOL or neighbour.isalpha()

    start, end = 0, len(text)
    while start < end and is_decoration(start, text[start + 1 : start + 2]):
        start += 1
    while start < end and is_decoration(end - 1, text[end - 2 : end - 1]):
        end -= 1
    if after_end := regex.search(r"""(?r)(?<=[.!?]["')]?)\ufffc[\ufffc ]*+$""", text, pos=start, endpos=end):
        end = after_end.start()
    return sentence.slice(start, end).strip()
