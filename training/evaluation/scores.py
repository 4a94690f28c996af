"""Scores with confidence intervals, and paired bootstrap tests against a baseline, through sacreBLEU."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass

from sacrebleu.metrics import BLEU, CHRF
from sacrebleu.metrics.base import Metric
from sacrebleu.significance import PairedTest, Result

from phraseattn.model.errors import PhraseAttnError
from phraseattn.training.evaluation.metrics import bleu_metric, check_aligned
from phraseattn.training.evaluation.tables import markdown_table

TITLES = {
    "bleu": "BLEU",
    "bleu_lowercase": "BLEU, lower-cased",
    "chrf": "chrF",
    "moses_bleu": "Moses BLEU",
    "moses_bleu_lowercase": "Moses BLEU, lower-cased",
}


@dataclass(frozen=True)
class Score:
    score: float
    margin: float
    """Half the width of the 95% confidence interval, over resampled test sentences."""
    p_value: float | None
    """Against the first system, which has none."""
    signature: str


def score_systems(
    systems: Sequence[Sequence[str]], references: Sequence[str], language: str, *, moses: bool = False
) -> list[dict[str, Score]]:
    """Each system's scores, by the names in `TITLES`. `language` is the target's.

    `moses` adds the protocol of published IWSLT15 scores: BLEU over the tokens of Moses's tokeniser.
    """
    columns = {
        "bleu": paired_test(bleu_metric(language), systems, references),
        "bleu_lowercase": paired_test(bleu_metric(language, lowercase=True), systems, references),
        "chrf": paired_test(CHRF(), systems, references),
    }
    if moses:
        *tokenised, wanted = (_moses_tokenised(lines, language) for lines in (*systems, references))
        for name, lowercase in (("moses_bleu", False), ("moses_bleu_lowercase", True)):
            columns[name] = paired_test(BLEU(lowercase, force=True, tokenize="none"), tokenised, wanted)
    return [dict(zip(columns, row, strict=True)) for row in zip(*columns.values(), strict=True)]


def paired_test(metric: Metric, systems: Sequence[Sequence[str]], references: Sequence[str]) -> list[Score]:
    """The first system is the baseline."""
    for lines in systems:
        check_aligned(lines, references)
    named = [(str(index), lines) for index, lines in enumerate(systems)]
    signatures, columns = PairedTest(named, {"metric": metric}, [references], test_type="bs")()
    ((name, signature),) = signatures.items()
    results = [result for result in columns[name] if isinstance(result, Result)]
    for result in results[1:]:
        # sacreBLEU counts the resamples that differ by more than the real difference. Where that is zero
        # and the resamples tie too, it finds none, and would call the equal systems different.
        if result.score == results[0].score:
            result.p_value = 1.0
    return [
        Score(result.score, float(result.ci or 0), result.p_value, f"{name}|{signature.format()}")
        for result in results
    ]


def score_table(scores: Mapping[str, Mapping[str, Score]]) -> str:
    """From each system's name and scores."""
    rows = [[system, *map(_cell, found.values())] for system, found in scores.items()]
    return markdown_table(["System", *(TITLES[name] for name in next(iter(scores.values())))], rows)


def _cell(score: Score) -> str:
    p = "" if score.p_value is None else f" (p = {score.p_value:.3f})"
    return f"{score.score:.2f} ± {score.margin:.2f}{p}"


def _moses_tokenised(lines: Sequence[str], language: str) -> list[str]:
    try:
        from sacremoses import MosesTokenizer
    except ImportError as error:
        raise PhraseAttnError("Moses BLEU needs sacremoses; run `pip install sacremoses`.") from error
    tokeniser = MosesTokenizer(language)
    return [tokeniser.tokenize(line, return_str=True) for line in lines]
