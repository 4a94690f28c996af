"""One sentence, as the model is to read it."""

import bisect
from collections.abc import Iterator, Sequence
from dataclasses import dataclass

import regex

from phraseattn.inference.languages.vietnamese import is_vietnamese
from phraseattn.inference.mapped import Mapped
from phraseattn.inference.placeholders import SpanKind
from phraseattn.inference.segments import OBJECT, Span
from phraseattn.inference.sentences import segment
from phraseattn.inference.sentences.attachments import Attachment, find_attachment
from phraseattn.inference.sentences.casing import Casing, read_case
from phraseattn.inference.sentences.numbers import Number, find_numbers
from phraseattn.inference.sentences.passage import Passage, Slot, occurrences

STAND_INS = tuple(f"X{number}" for number in range(1, 5))
"""For a model without placeholders: codes, which models tend to copy. Whether it did is checked."""
MOST_MARKS = 6
"""Models are trained with a few placeholders in a sentence, and lose the thread among many."""
MOST_ATTACHMENTS = 12
MOST_TOKENS = 160
"""Whatever a model's configuration allows, it was trained on few sentences that are longer."""

_RUN_ON = regex.compile(r"(?<![^,;:.])[^,;:.]{240}")
"""Models lose their place in a long stretch without punctuation, and leave clauses out."""
_ASIDE = regex.compile(r"\((?:[^()]++|\([^()]*+\)){0,9}+\)|[()]")
_WITHIN_PARENTHESES = regex.compile(r"[^()]+")
_WITHOUT_PUNCTUATION = regex.compile(r"""[^\s,;:.!?)\]"'-].*(?<![\s(\["'])""")
_DASH_OR_SPACES = regex.compile(r"(?<=\d)–(?=\d)| *[—–] *| {2,}")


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
    attachments: list[Attachment]
    numbers: list[Number]
    """Those that the model reads, and so must be checked."""
    acronyms: list[str]
    casing: Casing
    is_part: bool
    """Whether it was cut out of a longer sentence."""
    is_aside: bool = False

    @property
    def written(self) -> str:
        start, end = self.plain.extent
        return self.passage.block.text[start:end]


def sentences_of(passage: Passage) -> Iterator[Sentence]:
    """In order, but that an aside comes before the sentence that holds it."""
    task = passage.task
    for cell in passage.cells():
        for plain in segment.sentences(cell, passage):
            # A model of both directions would turn Vietnamese into English, whatever it was asked for.
            is_done = task.target == "vi" and is_vietnamese(plain.text, 0.6)
            if is_done or (task.is_foreign and task.is_foreign(plain.text)):
                passage.left_alone.append(passage.block.text[slice(*plain.extent)])
            elif any(map(str.isalpha, plain.text)) or any(slot.term for slot in _slots(plain, passage)):
                numbers = find_numbers(plain.text, task.source, task.target)
                passage.numbers += [(*plain.origin(n.start, n.end), n.written) for n in numbers]
                if ("(" in plain.text or ")" in plain.text) and not task.model.knows("("):
                    yield from _asides(plain, passage)
                    plain = _without_asides(plain, passage)
                yield from prepare(plain, passage)


def _asides(plain: Mapped, passage: Passage) -> Iterator[Sentence]:
    """For a model that has never seen parentheses, what they hold is translated on its own."""
    for aside in _ASIDE.finditer(plain.text):
        for stretch in _WITHIN_PARENTHESES.finditer(plain.text, *aside.span()):
            if regex.search(r"\p{L}\p{L}", stretch[0]) and aside[0] not in ("(es)", "(ies)"):
                for inner in segment.sentences(plain.slice(*stretch.span()), passage):
                    for sentence in prepare(inner, passage):
                        sentence.is_aside = True
                        yield sentence


def _without_asides(plain: Mapped, passage: Passage) -> Mapped:
    spans = [aside.span() for aside in _ASIDE.finditer(plain.text)]
    for start, end in spans:
        passage.slots[plain.origins[start]] = Slot(*plain.origin(start, end), SpanKind.SYMBOL)
    return segment.trim(plain.edit((start, end, OBJECT) for start, end in spans), passage)


def prepare(plain: Mapped, passage: Passage, is_part: bool = False, hold: bool = False) -> Iterator[Sentence]:
    """The sentence, or its parts if it is too much for the model. Nothing if it has no words.

    With `hold`, numbers and rare acronyms are hidden behind placeholders too.
    """
    if not any(map(str.isalpha, plain.text)):
        return
    task, length = passage.task, len(plain.text)
    limit = min(task.model.max_tokens, MOST_TOKENS)
    if length > 8 * limit:
        parts = segment.clauses(plain, passage, 3 * limit)
    elif task.split_sentences and length > 240 and _RUN_ON.search(plain.text):
        parts = segment.clauses(plain, passage, length * 3 // 4)
    else:
        names = task.model.placeholders[:MOST_MARKS] or _stand_ins(passage)
        sentence = _build(plain, passage, names, is_part, hold)
        if sentence.marks and not names:
            parts = between(plain, [mark.span for mark in sentence.marks], passage)
        elif (
            len(sentence.marks) > len(names)
            or len(sentence.attachments) > MOST_ATTACHMENTS
            or task.model.count(sentence.shown.text) > limit
        ):
            parts = segment.clauses(plain, passage, length * 3 // 4)
        else:
            yield sentence
            return
    for part in parts:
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


def _build(plain: Mapped, passage: Passage, names: Sequence[str], is_part: bool, hold: bool) -> Sentence:
    """Marks beyond the names get none, and the sentence is then of no use but to be split."""
    task, text = passage.task, plain.text
    cased, casing = read_case(plain, task.model, task.source, may_be_heading=not is_part)
    numbers = find_numbers(text, task.source, task.target)
    found = _spans(text, numbers, casing, hold)
    if sum(not find_attachment(span, plain, passage) for span in found) > len(names):
        found = _merge(text, found, r"[^\p{L}]*")
    edits, attachments, spans = [], [], []
    for span in found:
        if attachment := find_attachment(span, plain, passage):
            attachments.append(attachment)
            start = bisect.bisect_left(plain.origins, attachment.span[0])
            edits.append((start, span[1], " " * (attachment.touches_before and attachment.touches_after)))
        else:
            spans.append(span)
    marks = [_mark(names[n] if n < len(names) else "", span, plain, passage) for n, span in enumerate(spans)]
    for span, mark in zip(spans, marks, strict=True):  # models learn placeholders as whole words
        edits.append((*span, " " * mark.touches_before + mark.name + " " * mark.touches_after))
    shown = cased.edit(sorted(edits))
    if "  " in shown.text or "—" in shown.text or "–" in shown.text:
        shown = shown.sub(_DASH_OR_SPACES, _as_in_talks)
    seen = [number for number in numbers if not any(start <= number.start < end for start, end in spans)]
    acronyms = [] if hold else [text[start:end] for start, end in casing.acronyms]
    return Sentence(passage, plain, shown, marks, attachments, seen, acronyms, casing, is_part)


def _slots(plain: Mapped, passage: Passage) -> list[Slot]:
    return [passage.slots[plain.origins[index]] for index in occurrences(plain.text)]


def _stand_ins(passage: Passage) -> tuple[str, ...]:
    return STAND_INS if all(map(passage.task.model.knows, "".join(STAND_INS))) else ()


def _spans(text: str, numbers: list[Number], casing: Casing, hold: bool) -> list[Span]:
    spans = [(index, index + 1) for index in occurrences(text)]
    for number in numbers:
        if hold or number.fragile or OBJECT in text[max(0, number.start - 1) : number.end + 1]:
            unit = regex.match(r"\p{L}{1,3}\b", text[number.end : number.end + 4])
            spans.append((number.start, number.end + (len(unit[0]) if unit else 0)))
    if hold:
        spans += casing.acronyms
    if len(spans) > 1:
        spans = _merge(text, sorted(spans), r"[^\w\s]*")
    return [_with_quotes(text, span) for span in spans]


def _with_quotes(text: str, span: Span) -> Span:
    """In `'%s'` the quotation marks belong to the span: a model would part them from it."""
    start, end = span
    before, after = text[max(0, start - 1) : start], text[end : end + 1]
    if not after or after not in "'\"" or text[end + 1 : end + 2].isalnum():
        return span
    if before == after:
        return start - 1, end + 1
    return (start, end + 1) if after == "'" and text.count("'", 0, start) == 0 else span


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
    ordered = any(slot.kind is SpanKind.ORDERED for slot in _slots(plain.slice(start, end), passage))
    return Mark(name, plain.origin(start, end), ordered, before.isalnum(), after.isalnum())


def _as_in_talks(found: str) -> str:
    if found.isspace():
        return " "
    return "-" if found == "–" else " -- "
