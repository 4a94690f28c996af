"""An English-Vietnamese model that knows software strings too, to replace the shipped one."""

from collections.abc import Mapping
from pathlib import Path

from phraseattn.inference import Translator
from phraseattn.model.config import Direction
from phraseattn.training.evaluation.metrics import bleu, chrf
from phraseattn.training.evaluation.tables import markdown_table
from scripts.building import Build, command_line

NAME = "en-vi"
EN_VI, VI_EN, EN_FR = Direction("en", "vi"), Direction("vi", "en"), Direction("en", "fr")
LABELS = ("Settings", "Cancel", "Save changes")
WEAKNESSES = (
    "It knows talks, everyday sentences and software strings, and has seen no news, law or medicine. "
    "Part of its data was translated by a model, whose mistakes it may repeat."
)

Scores = Mapping[tuple[str, Direction], float]


def is_better(new: Scores, shipped: Scores) -> bool:
    """In both directions, as good on tst2012 and better on held-out software strings. tst2013 has no say."""
    return all(
        new["tst2012", way] >= shipped["tst2012", way] and new["software", way] > shipped["software", way]
        for way in (EN_VI, VI_EN)
    )


def build_en_vi(build: Build) -> None:
    """Prepare the data for, train and score an English-Vietnamese model."""
    talks, valid, test = (
        build.corpus(f"iwslt15-en-vi/{name}", EN_VI) for name in ("train.tok", "tst2012", "tst2013")
    )
    tatoeba = build.corpus("tatoeba/en-vi.tsv.xz", EN_VI)
    other_talks = build.corpus("iwslt17-en-fr/ted-sample", EN_FR)
    software, software_valid, software_test = build.software(EN_VI)
    # A teacher's sentences are only ever sources here, so the model still learns to write as people do.
    back_translations = [
        f"vi-en:{build.translated(talks, EN_VI, 'talks')}",
        f"en-vi:{build.translated(talks, VI_EN, 'talks')}",
        f"vi-en:{build.translated(other_talks, EN_VI, 'other-talks')}",
    ]
    corpora: list[str | Path] = [talks, talks, tatoeba, tatoeba, software, software, *back_translations]
    model = build.train(NAME, "en-vi vi-en", corpora, [valid, software_valid])

    rows, shipped, new = [], {}, {}
    for name, corpus in (("tst2012", valid), ("software", software_test), ("tst2013", test)):
        for way in (EN_VI, VI_EN):
            before, after = (build.translations(system, corpus, way) for system in (NAME, model))
            shipped[name, way], new[name, way] = bleu(*before, lowercase=True), bleu(*after, lowercase=True)
            figures = shipped[name, way], new[name, way], chrf(*before), chrf(*after)
            rows.append([name, str(way), *(f"{figure:.2f}" for figure in figures)])
    with Translator.load(model, device=build.device) as translator:
        labels = zip(LABELS, translator.translate(LABELS, *EN_VI), strict=True)
    scores = [
        "sacreBLEU (13a, lower-cased) and chrF at beam 5, beside those of the model shipped before.",
        markdown_table(["Test", "Direction", "BLEU before", "BLEU", "chrF before", "chrF"], rows),
        "The aim on tst2013 is 33.5 for en-vi and 31.0 for vi-en. The condition for shipping is to be as "
        "good on tst2012 and better on the held-out software strings.",
        markdown_table(["Label", "Translation"], [[label, found.text] for label, found in labels]),
    ]
    build.finish(model, "\n\n".join(scores), WEAKNESSES, is_better(new, shipped))


if __name__ == "__main__":
    command_line(build_en_vi, NAME, usual_teacher=NAME)
