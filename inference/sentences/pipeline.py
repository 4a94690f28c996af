"""Blocks in, drafts out. Sentences go to the model a window at a time, and only faulty ones go again."""

import itertools
from collections import deque
from collections.abc import Callable, Iterable, Sequence

from phraseattn.inference.languages import UNSPACED
from phraseattn.inference.segments import Span
from phraseattn.inference.sentences import segment
from phraseattn.inference.sentences.drafts import Draft, Ranked, join, nth
from phraseattn.inference.sentences.passage import Passage
from phraseattn.inference.sentences.reading import Fault, Reading, read
from phraseattn.inference.sentences.sentence import Sentence, between, prepare, sentences_of
from phraseattn.inference.sentences.sentence_model import Candidate, SentenceModel
from phraseattn.inference.sentences.writing import needs_alignment, write

_SHORTEST_TO_SPLIT = 60
_MOST_WIDENED = 8
"""In one window. The widest beam is slow, and a long text has alternatives enough without it."""


def translate_passages(
    passages: Sequence[Passage], window: int, advance: Callable[[int], None]
) -> list[Ranked]:
    """The passages share a model. `advance` is told of characters as they are done."""
    done: dict[Passage, list[tuple[Span, Ranked]]] = {passage: [] for passage in passages}
    sentences = (sentence for passage in passages for sentence in sentences_of(passage))
    running: deque[tuple[list[Sentence], Callable[[], list[Iterable[Candidate]]]]] = deque()
    while True:
        # With two windows under way, the model works on one while the text of the other is handled.
        while len(running) < 2 and (batch := list(itertools.islice(sentences, window))):
            running.append((batch, _model(batch).search([sentence.shown.text for sentence in batch])))
        if not running:
            break
        batch, wait = running.popleft()
        found = wait()
        for is_aside in (True, False):  # a sentence is written with its asides in it
            own = [index for index, sentence in enumerate(batch) if sentence.is_aside == is_aside]
            settled = _settle([batch[index] for index in own], [found[index] for index in own], window)
            for sentence, ranked in zip((batch[index] for index in own), settled, strict=True):
                _warn(ranked, "sentence_split" if sentence.is_part else None, sentence)
                if is_aside:
                    sentence.passage.asides.append((*sentence.plain.extent, ranked[0]))
                else:
                    done[sentence.passage].append((sentence.plain.extent, ranked))
        advance(sum(len(sentence.plain.text) for sentence in batch))
    results = [_assemble(passage, (0, len(passage.block.text)), parts) for passage, parts in done.items()]
    for passage, ranked in zip(passages, results, strict=True):
        ranked[0].warnings += [("mixed_languages", sentence) for sentence in passage.left_alone]
    return results


def _model(sentences: Sequence[Sentence]) -> SentenceModel:
    return sentences[0].passage.task.model


def _settle(
    sentences: Sequence[Sentence], found: Sequence[Iterable[Candidate]], window: int, may_split: bool = True
) -> list[Ranked]:
    chosen = [_choose(sentence, candidates) for sentence, candidates in zip(sentences, found, strict=True)]
    _fill_alternatives(chosen)
    remedies = {
        index: remedy
        for index, readings in enumerate(chosen)
        if readings[0].fault and (remedy := _remedy(readings[0], may_split))
    }
    parts = [part for _, own_parts in remedies.values() for part in own_parts]
    again: list[Ranked] = []
    for start in range(0, len(parts), window):
        batch = parts[start : start + window]
        again += _settle(batch, _model(batch).search([part.shown.text for part in batch])(), window, False)
    retried = iter(again)
    written = iter(_write([readings for index, readings in enumerate(chosen) if index not in remedies]))
    results = []
    for index, sentence in enumerate(sentences):
        if index in remedies:
            code, own_parts = remedies[index]
            drafts = [(part.plain.extent, next(retried)) for part in own_parts]
            results.append(_assemble(sentence.passage, sentence.plain.extent, drafts))
            _warn(results[-1], code, sentence)
        else:
            results.append(next(written))
    return results


def _choose(sentence: Sentence, candidates: Iterable[Candidate]) -> list[Reading]:
    """The best readings that have no fault, or else those with the least."""
    wanted = 1 + sentence.passage.task.alternatives
    by_fault: dict[Fault | None, dict[tuple[str, ...], Reading]] = {}
    for candidate in candidates:
        reading = read(sentence, candidate)
        by_fault.setdefault(reading.fault, {}).setdefault(reading.wording, reading)
        if len(by_fault.get(None, ())) == wanted:
            break
    least = None if None in by_fault else max(filter(None, by_fault), key=lambda fault: fault.value)
    return list(by_fault[least].values())[:wanted]


def _fill_alternatives(chosen: list[list[Reading]]) -> None:
    """A beam often holds one wording several times, in different pieces. A wider one finds more."""
    wanted = 1 + chosen[0][0].sentence.passage.task.alternatives if chosen else 1
    short = [readings for readings in chosen if len(readings) < wanted and not readings[0].fault]
    short = [readings for readings in short if not readings[0].sentence.is_aside][:_MOST_WIDENED]
    if not short:
        return
    sentences = [readings[0].sentence for readings in short]
    found = _model(sentences).search([sentence.shown.text for sentence in sentences], widest=True)()
    for readings, candidates in zip(short, found, strict=True):
        best = readings[0]
        known = {reading.wording: reading for reading in readings}
        for reading in (read(best.sentence, candidate) for candidate in candidates):
            if len(known) < wanted and not reading.fault and reading.candidate.score <= best.candidate.score:
                known.setdefault(reading.wording, reading)
        readings[1:] = sorted(list(known.values())[1:], key=lambda reading: -reading.candidate.score)


def _remedy(reading: Reading, may_split: bool) -> tuple[str | None, list[Sentence]] | None:
    """A warning and what to translate instead. Each remedy leaves less to go wrong, so retrying ends."""
    sentence, fault = reading.sentence, reading.fault
    plain, passage = sentence.plain, sentence.passage
    if fault in (Fault.CHANGED_NUMBER, Fault.CHANGED_ACRONYM):
        code = "number_repaired" if fault is Fault.CHANGED_NUMBER else None
        return code, list(prepare(plain, passage, sentence.is_part, hold=True))
    if fault in (Fault.INVENTED_NUMBER, Fault.LOST_QUOTES):  # another search would do no better
        reading.warnings += ["doubtful"] * (fault is Fault.INVENTED_NUMBER)
        return None
    if fault is Fault.LOST_SPAN:
        code, parts = "span_repaired", between(plain, [mark.span for mark in sentence.marks], passage)
    elif fault is Fault.WRONG_ORDER:
        cuts = [(mark.span[0], mark.span[0]) for mark in sentence.marks if mark.ordered]
        code, parts = "span_repaired", between(plain, cuts[1:], passage)
    elif may_split and len(plain.text) >= _SHORTEST_TO_SPLIT:
        code, parts = "sentence_split", segment.clauses(plain, passage, len(plain.text) * 3 // 4)
    elif fault in (Fault.UNUSABLE, Fault.TOO_LONG) and (
        fault is Fault.UNUSABLE or len(plain.text) < _SHORTEST_TO_SPLIT
    ):
        return "untranslated", []
    else:
        reading.warnings.append("loop_stopped" if fault is Fault.LOOP else "doubtful")
        return None
    return code, [part for stretch in parts for part in prepare(stretch, passage, True)]


def _write(chosen: Sequence[list[Reading]]) -> list[Ranked]:
    aligned = [
        reading for readings in chosen if needs_alignment(readings[0].sentence) for reading in readings
    ]
    pairs = [(reading.sentence.shown.text, reading.candidate) for reading in aligned]
    alignments = _model([aligned[0].sentence]).align(pairs) if pairs else []
    by_reading = dict(zip(map(id, aligned), alignments, strict=True))
    return [[write(reading, by_reading.get(id(reading))) for reading in readings] for readings in chosen]


def _assemble(passage: Passage, extent: Span, parts: Sequence[tuple[Span, Ranked]]) -> Ranked:
    """The parts' translations, with what lay between them. The nth draft takes each part's nth best."""
    if len(parts) == 1 and parts[0][0] == extent:
        return parts[0][1]
    needs_space = passage.task.source in UNSPACED and passage.task.target not in UNSPACED
    pieces: list[Ranked] = []
    done = extent[0]
    for (start, end), ranked in parts:
        gap = Draft(" ") if needs_space and pieces and start == done else passage.copy(done, start)
        pieces += [gap], ranked
        done = end
    pieces.append([passage.copy(done, extent[1])])
    return [join(nth(ranked, rank) for ranked in pieces) for rank in range(max(map(len, pieces)))]


def _warn(ranked: Ranked, code: str | None, sentence: Sentence) -> None:
    if code:
        ranked[0].warnings.append((code, sentence.written))
