"""From the network's token weights to links between words."""

from collections.abc import Sequence

import numpy

from phraseattn.inference.mapped import Mapped
from phraseattn.inference.segments import Link, Span
from phraseattn.inference.sentences.passage import WORD
from phraseattn.inference.sentences.sentence import Sentence
from phraseattn.inference.sentences.sentence_model import TokenAlignment

SECOND_LINK = 0.25
"""The share of a target word's weight that links it to a source word which would otherwise have no link."""


def link_words(sentence: Sentence, output: Mapped, alignment: TokenAlignment) -> list[Link]:
    """Words of the block and of `output`. Each target word has a link. Marks get theirs when copied."""
    shown = sentence.shown
    sources = [
        word.span()
        for word in WORD.finditer(shown.text)
        if not any(mark.span[0] <= shown.origins[word.start()] < mark.span[1] for mark in sentence.marks)
    ]
    targets = [word.span() for word in WORD.finditer(output.text)]
    if not sources or not targets:
        return []
    in_target = _members([output.origin(*word) for word in targets], alignment.target_offsets)
    weights = (
        in_target @ alignment.weights @ _members(sources, alignment.source_offsets).T
    )  # [targets, sources]
    weights /= weights.sum(1, keepdims=True) + 1e-9
    pairs = {(int(source), target) for target, source in enumerate(weights.argmax(1))}
    linked = {source for source, _ in pairs}
    for source, target in enumerate(weights.argmax(0)):
        if source not in linked and weights[target, source] >= SECOND_LINK:
            pairs.add((source, int(target)))
    # An attachment was cut out of the text shown, which left it within the span of the word before it.
    cuts = [attachment.span[0] for attachment in sentence.attachments]
    origins = [shown.origin(*word) for word in sources]
    origins = [(start, min([end, *(cut for cut in cuts if cut > start)])) for start, end in origins]
    return [
        (origins[source], targets[target])
        for source, target in sorted(pairs)
        if origins[source][0] < origins[source][1]
    ]


def token_offsets(text: str, pieces: Sequence[str]) -> list[int]:
    """Where each piece begins in the text; -1 for spaces, tags and pieces that the tokeniser changed."""
    offsets, done = [], 0
    for piece in pieces:
        letters = piece.replace("▁", " ").strip()
        found = text.find(letters, done, done + len(letters) + 8) if letters else -1
        offsets.append(found)
        done = found + len(letters) if found >= 0 else done
    return offsets


def _members(words: Sequence[Span], offsets: Sequence[int]) -> numpy.ndarray:
    """[words, tokens], 1 where a token begins in a word."""
    bounds, places = numpy.array(words), numpy.array(offsets)
    return ((bounds[:, :1] <= places) & (places < bounds[:, 1:])).astype(numpy.float32)
