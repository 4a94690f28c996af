"""`phraseattn evaluate`."""

import dataclasses
import json
from pathlib import Path
from typing import Annotated

import typer


def command(
    direction: Annotated[str, typer.Option(help="Such as en-vi.")],
    test: Annotated[
        str, typer.Option(metavar="CORPUS", help="A file with both languages, or the prefix of two.")
    ],
    model: Annotated[
        str | None, typer.Option(metavar="DIR", help="A model folder. The shipped model if left out.")
    ] = None,
    translations: Annotated[
        Path | None, typer.Option(metavar="FILE", help="Scores these lines in place of a model's.")
    ] = None,
    output: Annotated[
        Path | None, typer.Option("--output", "-o", metavar="FILE", help="Keeps the translations.")
    ] = None,
    moses: Annotated[
        bool, typer.Option("--moses", help="Adds Moses-tokenised BLEU, as published En-Vi scores use.")
    ] = False,
    as_json: Annotated[bool, typer.Option("--json", help="Prints JSON.")] = False,
    beam_size: Annotated[int, typer.Option(min=1, max=64)] = 5,
    device: Annotated[str, typer.Option(help="auto, cpu, cuda or cuda:N.")] = "auto",
) -> None:
    """Score a model, or a file of translations, with BLEU and chrF."""
    if model and translations:
        raise typer.BadParameter("give --model or --translations, not both.")
    if output and (output.is_dir() or not output.parent.is_dir()):
        raise typer.BadParameter(f"{output} must be a file in a folder that exists.", param_hint="--output")

    from phraseattn.model.config import Direction
    from phraseattn.training.evaluation import systems
    from phraseattn.training.evaluation.scores import TITLES, score_systems

    benchmark = systems.Benchmark.read(test, Direction.parse(direction))
    if translations:
        lines = systems.read_translations(translations, benchmark)
    else:
        lines, _ = systems.translate(model, benchmark, device, systems.search_settings(beam_size))
    if output:
        systems.write_translations(output, lines)
    (scores,) = score_systems([lines], benchmark.references, benchmark.direction.target, moses=moses)
    if as_json:
        found = {name: dataclasses.asdict(score) for name, score in scores.items()}
        typer.echo(json.dumps(benchmark.description | found, indent=2))
        return
    typer.echo(f"{benchmark}. The margins are 95% confidence intervals.")
    width = max(len(TITLES[name]) for name in scores)
    for name, score in scores.items():
        typer.echo(f"{TITLES[name]:{width}} {score.score:6.2f} ± {score.margin:.2f}  {score.signature}")
