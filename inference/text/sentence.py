"""One sentence, as the model is to read it."""

import bisect
from collections.abc import Iterator
from dataclasses import dataclass

import regex

from phraseattn.inference.text import segment
from phraseattn.inference.text.blocks import OBJECT, Span
from phraseattn.inference.text.casing import Casing, read_case
from phraseattn.inference.text.mapped import Mapped
from phraseattn.inference.text.numbers import Number, find_numbers
from phraseattn.inference.text.passage import Passage, Slot, occurrences
from phraseattn.inference.text.spans import Kind

STAND_INS = tuple(f"X{number}" for number in range(1, 5))
"""For a model without placeholders: codes, which models tend to copy. Whether it did is checked."""
MOST_MARKS = 6
"""Models are trained with a few placeholders in a sentence, and lose the thread among many."""
COMFORTABLE_TOKENS = 80
"""Beyond this, models leave clauses out."""

_LETTER = regex.compile(r"\p{L}")
_WITHOUT_PUNCTUATION = regex.compile(r"""[^\s,;:.!?)\]"'-].*(?<![\s(\["'])""")
_DASH = regex.compile(r"(?<=\d)–(?=\d)| *[—–] *| {2,}")


@dataclass(frozen=True, slots=True)
class Mark:
    """A stretch that the model sees as one placeholder."""

    name: str
    span: Span
    """In the block."""
    ordered: bool
    touches_before: bool
    touches_after: bool
    """Whether a letter is next to it, with no space between."""


@dataclass(slots=True)
class Sentence:
    passage: Passage
    plain: Mapped
    """A stretch of the passage's plain form."""
    shown: Mapped
    """What the model reads."""
    marks: list[Mark]
    numbers: list[Number]
    """Those that the model reads, and so must be checked."""
    acronyms: list[str]
    casing: Casing
    is_part: bool
    """Whether it was cut out of a longer sentence."""

    @property
    def written(self) -> str:
        start, end = self.plain.extent
        return self.passage.block.text[start:end]


def sentences_of(passage: Passage) -> Iterator[Sentence]:
    task = passage.task
    for cell in passage.cells():
        for plain in segment.sentences(cell, passage):
            if task.is_foreign and task.is_foreign(plain.text):
                passage.left_alone.append(passage.block.text[slice(*plain.extent)])
                continue
            if _LETTER.search(plain.text) or any(slot.term for slot in _slots(plain, passage)):
                numbers = find_numbers(plain.text, task.source, task.target)
                passage.numbers += [(*plain.origin(n.start, n.end), n.written) for n in numbers]
                yield from prepare(plain, passage)


def prepare(plain: Mapped, passage: Passage, is_part: bool = False, hold: bool = False) -> Iterator[Sentence]:
    """The sentence, or its parts if it is too much for the model. Nothing if it has no words.

    With `hold`, numbers and rare acronyms are hidden behind placeholders too.
    """
    if not _LETTER.search(plain.text):
        return
    task, length = passage.task, len(plain.text)
    limit = (
        task.model.max_tokens if not task.split_sentences else min(task.model.max_tokens, COMFORTABLE_TOKENS)
    )
    size = 4 * limit
    if length <= 8 * limit:
        cased, casing = read_case(plain, task.model, task.source)
        numbers = find_numbers(plain.text, task.source, task.target)
        spans = _spans(plain.text, numbers, casing, hold)
        names = task.model.placeholders[:MOST_MARKS] or _stand_ins(passage)
        if len(spans) > len(names):
            spans = _merge(plain.text, spans, r"[^\p{L}]*")
        if spans and not names:
            for part in between(plain, [plain.origin(*span) for span in spans], passage):
                yield from prepare(part, passage, True)
            return
        if len(spans) <= len(names):
            marks = [_mark(name, span, plain, passage) for name, span in zip(names, spans, strict=False)]
            shown = _show(cased, spans, marks, passage)
            if task.model.count(shown.text) <= limit:
                seen = [n for n in numbers if not any(start <= n.start < end for start, end in spans)]
                acronyms = [] if hold else [plain.text[start:end] for start, end in casing.acronyms]
                yield Sentence(passage, plain, shown, marks, seen, acronyms, casing, is_part)
                return
        size = length * 3 // 4
    for part in segment.clauses(plain, passage, size) if size else ():
        if len(part.text) < length:
            yield from prepare(part, passage, True, hold)


def between(plain: Mapped, spans: list[Span], passage: Passage) -> Iterator[Mapped]:
    """The stretches of a sentence outside these spans of its block."""
    edges = [
        0,
        *(bisect.bisect_left(plain.origins, edge) for span in spans for edge in span),
        len(plain.text),
    ]
    for start, end in zip(edges[::2], edges[1::2], strict=True):
        if words := _WITHOUT_PUNCTUATION.search(plain.text, start, end):
            yield segment.trim(plain.slice(*words.span()), passage)


def _slots(plain: Mapped, passage: Passage) -> list[Slot]:
    return [passage.slots[plain.origins[index]] for index in occurrences(plain.text)]


def _stand_ins(passage: Passage) -> tuple[str, ...]:
    return STAND_INS if all(map(passage.task.model.knows, "".join(STAND_INS))) else ()


def _spans(text: str, numbers: list[Number], casing: Casing, hold: bool) -> list[Span]:
    spans = [(index, index + 1) for index in occurrences(text)]
    for number in numbers:
        if hold or number.fragile or OBJECT in text[max(0, number.start - 1) : number.end + 1]:
            unit = regex.match(r"%|\p{L}{1,3}\b", text[number.end : number.end + 4])
            spans.append((number.start, number.end + (len(unit[0]) if unit else 0)))
    if hold:
        spans += casing.acronyms
    return _merge(text, sorted(spans), r"[^\w\s]*") if len(spans) > 1 else spans


def _merge(text: str, spans: list[Span], gap: str) -> list[Span]:
    merged = spans[:1]
    for start, end in spans[1:]:
        if regex.fullmatch(gap, text[merged[-1][1] : start]):
            merged[-1] = merged[-1][0], max(end, merged[-1][1])
        else:
            merged.append((start, end))
    return merged


def _mark(name: str, span: Span, plain: Mapped, passage: Passage) -> Mark:
    start, end = span
    before, after = plain.text[max(0, start - 1) : start], plain.text[end : end + 1]
    kinds = {slot.kind for slot in _slots(plain.slice(start, end), passage)}
    # A sign that touches a word may be one of a pair, as in *this*.
    ordered = Kind.ORDERED in kinds or (Kind.SYMBOL in kinds and (before.isalnum() or after.isalnum()))
    return Mark(name, plain.origin(start, end), ordered, before.isalnum(), after.isalnum())


def _show(cased: Mapped, spans: list[Span], marks: list[Mark], passage: Passage) -> Mapped:
    """Models learn placeholders as whole words, so each gets spaces around it."""
    shown = cased.edit(
        (*span, " " * mark.touches_before + mark.name + " " * mark.touches_after)
        for span, mark in zip(spans, marks, strict=True)
    )
    return shown.sub(_DASH, lambda found: " " if found.isspace() else "-" if found == "–" else " -- ")
