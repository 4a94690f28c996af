"""The stages that took the shipped English-Vietnamese model beyond talks, on a CPU."""

import random
import sys
from enum import StrEnum
from pathlib import Path
from typing import Annotated

import typer

from phraseattn.model.config import Direction
from phraseattn.model.errors import PhraseAttnError
from phraseattn.training.corpus import read_pairs
from phraseattn.training.corpus.opening import write_pairs
from phraseattn.training.recipe import load_recipe
from phraseattn.training.run import train
from scripts.en_vi_corpora import PUBLIC, VALID, WRITTEN, as_argument, locate, written_corpora

EN_VI = Direction("en", "vi")


class Stage(StrEnum):
    general = "general"
    commerce = "commerce"


def mix(stage: Stage, data: Path, samples: Path) -> list[str]:
    """Each corpus as often as the stage uses it, or a sample of it in the folder `samples`."""
    corpora = []
    public = [(locate(data, name), corpus.uses) for name, corpus in PUBLIC.items()]
    for path, uses in [*public, *written_corpora()]:
        count = getattr(uses, stage)
        if 0 < count < 1:
            sample, rng = samples / f"{path.parent.name}-{path.name.split('.')[0]}.tsv", random.Random(0)
            samples.mkdir(parents=True, exist_ok=True)
            write_pairs(sample, EN_VI, (pair for pair in read_pairs(path, EN_VI) if rng.random() < count))
            path, count = sample, 1
        corpora += [as_argument(path)] * count
    return corpora


def main(
    stage: Stage,
    init: Annotated[str, typer.Option(metavar="MODEL", help="The result of the stage before.")],
    out: Annotated[Path, typer.Option(metavar="DIR")],
    data: Annotated[Path, typer.Option(metavar="DIR", help="Holds the corpora.")] = Path("data"),
    set_: Annotated[list[str] | None, typer.Option("--set", metavar="KEY=VALUE")] = None,
) -> None:
    """Run one stage of the shipped model's training."""
    try:
        recipe = load_recipe(Path(__file__).with_name(f"en_vi_{stage}.toml"), set_ or ())
        valid = [
            *(str(locate(data, name)) for name in VALID),
            *map(as_argument, sorted(WRITTEN.glob("valid*.tsv"))),
        ]
        train(recipe, ["en-vi", "vi-en"], mix(stage, data, out / "samples"), valid, out, init=init)
    except PhraseAttnError as error:
        sys.exit(f"Error: {error}")


if __name__ == "__main__":
    typer.run(main)
