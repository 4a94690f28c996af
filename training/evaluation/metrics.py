"""BLEU and chrF, as sacreBLEU computes them, on detokenised text."""

from collections.abc import Sequence

from sacrebleu.metrics import BLEU, CHRF

from phraseattn.model.errors import InputError

# These are written without spaces. sacreBLEU's own choice for Japanese needs MeCab, so it gets characters.
_TOKENISERS = {"zh": "zh", "ja": "char", "th": "char", "lo": "char", "km": "char", "my": "char"}


def bleu_metric(language: str = "", *, lowercase: bool = False) -> BLEU:
    """`language` is the target's."""
    return BLEU(lowercase=lowercase, tokenize=_TOKENISERS.get(language, "13a"), force=True)


def bleu(
    hypotheses: Sequence[str], references: Sequence[str], language: str = "", *, lowercase: bool = False
) -> float:
    check_aligned(hypotheses, references)
    return bleu_metric(language, lowercase=lowercase).corpus_score(hypotheses, [references]).score


def chrf(hypotheses: Sequence[str], references: Sequence[str]) -> float:
    check_aligned(hypotheses, references)
    return CHRF().corpus_score(hypotheses, [references]).score


def check_aligned(hypotheses: Sequence[str], references: Sequence[str]) -> None:
    if not references:
        raise InputError("There are no sentences to score; give at least one reference.")
    if len(hypotheses) != len(references):
        raise InputError(
            f"There are {len(hypotheses)} translations and {len(references)} references; give one for each."
        )
