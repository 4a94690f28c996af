"""A block under translation: its plain form, in which each protected span is one `OBJECT`."""

import bisect
import re
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from typing import TypeVar

import regex

from phraseattn.inference.languages.vietnamese import find_names, respell
from phraseattn.inference.mapped import Edit, Mapped
from phraseattn.inference.placeholders import SpanKind
from phraseattn.inference.segments import OBJECT, Segment, Span
from phraseattn.inference.sentences.drafts import Draft, join
from phraseattn.inference.sentences.glossary import Glossary, Term
from phraseattn.inference.sentences.normalise import normalise
from phraseattn.inference.sentences.sentence_model import SentenceModel
from phraseattn.inference.sentences.spans import Found, find_spans

T = TypeVar("T")

WORD = regex.compile(
    r"[\p{Han}\p{Hiragana}\p{Katakana}]|[^\W\p{Han}\p{Hiragana}\p{Katakana}]+(?:(?:['’]|(?<=\d)[.,](?=\d))\w+)*"
)
_CELL = re.compile(r"[^\t-\r\x1c-\x1f\x85\u2028\u2029 ]+(?: {1,3}[^\t-\r\x1c-\x1f\x85\u2028\u2029 ]+)*")
"""What lies between line ends, tabs, and the runs of spaces that set out columns."""


@dataclass(frozen=True)
class Task:
    """What one model is to do with each block of a text."""

    model: SentenceModel
    source: str
    target: str
    split_sentences: bool = True
    alignment: bool = False
    keeps_title_case: bool = True
    glossary: Glossary | None = None
    alternatives: int = 0
    is_foreign: Callable[[str], bool] | None = None
    """Given for a text that may be in several languages: whether to leave a sentence as it is."""


@dataclass(frozen=True, slots=True)
class Slot:
    """A protected span of the block."""

    start: int
    end: int
    kind: SpanKind = SpanKind.WORD
    term: Term | None = None


class Passage:
    def __init__(self, block: Segment, task: Task) -> None:
        self.block = block
        self.task = task
        self.slots: dict[int, Slot] = {}
        """By their start, as far as `cells` has come."""
        self.numbers: list[Edit] = []
        """Those within sentences, in order, as the target writes them."""
        self.asides: list[tuple[int, int, Draft]] = []
        """Those that are translated so far, in order."""
        self.left_alone: list[str] = []
        """Sentences in another language."""
        self._spans: list[tuple[int, int, Term | None]] = []
        self._edges = sorted({edge for span in block.marked for edge in span})

    def cells(self) -> Iterator[Mapped]:
        """The plain form, a line or a column at a time."""
        given = dict(self.block.protected)
        whole = Mapped.of(self.block.text).edit((start, end, OBJECT) for start, end in given.items())
        for match in _CELL.finditer(whole.text):
            cell = whole.slice(*match.span())
            slots = [
                Slot(start, given.get(start, start + 1), self._given_kind(start, given))
                for start in (cell.origins[index] for index in occurrences(cell.text))
            ]
            cell = normalise(cell)
            if self.task.source == "vi":
                cell = respell(cell, self.task.model)
            edits = []
            for start, end, kind, term in self._protected(cell):
                slots.append(Slot(*cell.origin(start, end), kind, term))
                edits.append((start, end, OBJECT))
            for slot in sorted(slots, key=lambda slot: slot.start):
                self.slots[slot.start] = slot
                self._spans.append((slot.start, slot.end, slot.term))
            yield cell.edit(edits)

    def needs_words(self, span: Span) -> bool:
        """Whether a sentence needs word alignment: the caller asked, or markup begins or ends inside it."""
        edges = self._edges
        return self.task.alignment or bisect.bisect_right(edges, span[0]) < bisect.bisect_left(edges, span[1])

    def copy(self, start: int, end: int, case: Callable[[Term], str] | None = None) -> Draft:
        """A stretch as it was written, but for its terms, its asides and its numbers' separators."""
        linked = self.task.alignment or bool(self._edges)
        if not (self._spans or self.numbers or self.asides or linked):
            return Draft(self.block.text[start:end])

        def replaced(first: int, last: int, text: str, protected: bool) -> tuple[int, int, Draft]:
            link = [((first, last), (0, len(text)))]
            return first, last, Draft(text, link if protected else [], link if linked else [])

        inside = _within(self.asides, start, end)
        inside += [replaced(*number, False) for number in _within(self.numbers, start, end)]
        for first, last, term in _within(self._spans, start, end):
            text = self.block.text[first:last]
            inside.append(
                replaced(first, last, (case(term) if case else _like(text, term)) if term else text, True)
            )
        drafts: list[Draft] = []
        for first, last, draft in [*sorted(inside, key=lambda part: part[0]), (end, end, Draft(""))]:
            if first >= start:  # or else it lies in an aside
                between = self.block.text[start:first]
                words = [word.span() for word in WORD.finditer(between)] if linked else []
                drafts += Draft(between, links=[((start + a, start + b), (a, b)) for a, b in words]), draft
                start = last
        return join(drafts)

    def _given_kind(self, start: int, given: dict[int, int]) -> SpanKind:
        """Through English, the spans given are those that the first model carried."""
        text = self.block.text[start : given.get(start, start + 1)]
        found = [] if text == OBJECT else list(find_spans(text, self.task.source, self.task.model))
        return found[0][2] if len(found) == 1 and found[0][:2] == (0, len(text)) else SpanKind.WORD

    def _protected(self, cell: Mapped) -> list[tuple[int, int, SpanKind, Term | None]]:
        """The glossary comes first, then names, then all else."""
        task, text = self.task, cell.text
        spans = _whole_characters(cell, list(find_spans(text, task.source, task.model)))
        terms: list[tuple[int, int, Term | None]] = [*task.glossary.find(text)] if task.glossary else []
        for start, end, name in find_names(text, task.source, task.target):
            terms.append((start, end, Term(text[start:end], name) if name else None))
        if not terms:
            return [(*span, None) for span in spans]
        # A term may hold whole spans, as "S3 bucket" does, but may not begin or end inside one.
        inside, taken = bytearray(len(text) + 1), bytearray(len(text))
        for start, end, _ in spans:
            inside[start + 1 : end] = b"\1" * (end - start - 1)
        found: list[tuple[int, int, SpanKind, Term | None]] = []
        for start, end, term in terms:
            cuts = any(inside[edge] or _is_within_character(cell, edge) for edge in (start, end))
            if not (cuts or any(taken[start:end]) or OBJECT in text[start:end]):
                taken[start:end] = b"\1" * (end - start)
                found.append((start, end, SpanKind.WORD, term))
        found += [(start, end, kind, None) for start, end, kind in spans if not taken[start]]
        return sorted(found, key=lambda span: span[0])


def occurrences(text: str) -> Iterator[int]:
    """The place of each `OBJECT`."""
    index = text.find(OBJECT)
    while index >= 0:
        yield index
        index = text.find(OBJECT, index + 1)


def _within(parts: list[tuple[int, int, T]], start: int, end: int) -> list[tuple[int, int, T]]:
    first, last = (bisect.bisect_left(parts, edge, key=lambda part: part[0]) for edge in (start, end))
    return [part for part in parts[first:last] if part[1] <= end]


def _like(written: str, term: Term) -> str:
    """A term outside any sentence follows the case in which it was written."""
    if written.isupper() and not term.source.isupper():
        return term.target.upper()
    return capitalised(term) if written[0].isupper() else term.target


def capitalised(term: Term) -> str:
    """The target term at the start of a sentence. One with a case of its own, such as `iPhone`, keeps it."""
    if term.target.split()[0].islower() and term.target != term.source.lower():
        return term.target[0].upper() + term.target[1:]
    return term.target


def _is_within_character(cell: Mapped, index: int) -> bool:
    return index > 0 and cell.origins[index] == cell.origins[index - 1]


def _whole_characters(cell: Mapped, spans: list[Found]) -> list[Found]:
    """Widens spans that cut what was one character, such as `…`, and joins any that then overlap."""
    whole: list[Found] = []
    for start, end, kind in spans:
        while _is_within_character(cell, start):
            start -= 1
        while _is_within_character(cell, end):
            end += 1
        if whole and start < whole[-1][1]:
            start, _, kind = whole.pop()
        whole.append((start, end, kind))
    return whole
