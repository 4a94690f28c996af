"""Learning a vocabulary, and BPE-dropout over any vocabulary."""

import io
import re
from collections.abc import Callable, Iterable

import numpy
import sentencepiece
from numpy.typing import NDArray

from phraseattn.model.errors import ConfigError
from phraseattn.model.vocabulary import PLACEHOLDERS, JointVocabulary, language_tag

Integers = NDArray[numpy.int64]

SMALLEST_WITH_BYTES = 1000
"""In a smaller vocabulary, 256 pieces for bytes would leave too few for words."""


def learn_vocabulary(
    sentences: Iterable[str], languages: Iterable[str], size: int, characters: str = ""
) -> JointVocabulary:
    """BPE with single digits and no normalisation. Ids: padding, unknown, end, tags, placeholders."""
    with_bytes = size >= SMALLEST_WITH_BYTES
    stored = io.BytesIO()
    try:
        sentencepiece.SentencePieceTrainer.train(
            sentence_iterator=iter(sentences),
            model_writer=stored,
            model_type="bpe",
            vocab_size=size,
            hard_vocab_limit=False,
            byte_fallback=with_bytes,
            character_coverage=0.99995 if with_bytes else 1.0,
            required_chars=characters,
            split_digits=True,
            normalization_rule_name="identity",
            pad_id=0,
            unk_id=1,
            eos_id=2,
            bos_id=-1,
            control_symbols=[language_tag(language) for language in sorted(set(languages))],
            user_defined_symbols=list(PLACEHOLDERS),
            minloglevel=2,
        )
    except (RuntimeError, ValueError) as error:
        needed = re.search(r"required_chars\. \d+ vs (\d+)", str(error))
        remedy = f"at least {needed[1]}" if needed else "more, and check that the corpus holds sentences"
        raise ConfigError(
            f"A vocabulary of {size} pieces cannot hold the corpus's characters; "
            f"set vocabulary.size to {remedy}."
        ) from error
    return JointVocabulary(stored.getvalue())


class PieceSplitter:
    """BPE-dropout (Provilkov et al., 2020), done by undoing merges in text that is already encoded.

    SentencePiece's own sampling cannot be seeded again, so a resumed run would see other data.
    """

    def __init__(self, piece_of: Callable[[int], str], size: int, rate: float) -> None:
        ids = {piece_of(token): token for token in range(size)}
        self._halves = numpy.zeros((size, 2), numpy.int64)
        self._chance = numpy.zeros(size)
        for piece, token in ids.items():
            cuts = ((piece[:cut], piece[cut:]) for cut in range(1, len(piece)))
            halves = [(ids[left], ids[right]) for left, right in cuts if left in ids and right in ids]
            if halves and piece.lstrip("▁").isalpha():
                self._halves[token] = min(halves, key=max)  # low ids were merged first
                self._chance[token] = 1 - (1 - rate) ** (len(piece) - 1)  # any of its merges may be dropped

    def split(self, tokens: Integers, lengths: Integers, rng: numpy.random.Generator) -> tuple[Integers, ...]:
        """`tokens` are sentences of `lengths`, end to end. Returns the same two, with some pieces halved."""
        chosen = rng.random(len(tokens)) < self._chance[tokens]
        ends = numpy.cumsum(1 + chosen)
        result = numpy.repeat(tokens, 1 + chosen)
        result[ends[chosen] - 2], result[ends[chosen] - 1] = self._halves[tokens[chosen]].T
        return result, numpy.diff(ends[numpy.cumsum(lengths) - 1], prepend=0)
