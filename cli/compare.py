"""`phraseattn compare`."""

import dataclasses
import json
from pathlib import Path
from typing import Annotated

import typer


def command(
    systems: Annotated[
        list[str],
        typer.Argument(help="Two or more model folders or files of translations. The first is the baseline."),
    ],
    direction: Annotated[str, typer.Option(help="Such as en-vi.")],
    test: Annotated[
        str, typer.Option(metavar="CORPUS", help="A file with both languages, or the prefix of two.")
    ],
    figure: Annotated[
        Path | None, typer.Option(metavar="FILE", help="Draws BLEU by sentence length: .png, .svg or .pdf.")
    ] = None,
    moses: Annotated[
        bool, typer.Option("--moses", help="Adds Moses-tokenised BLEU, as published En-Vi scores use.")
    ] = False,
    as_json: Annotated[bool, typer.Option("--json", help="Prints JSON.")] = False,
    beam_size: Annotated[int, typer.Option(min=1, max=64)] = 5,
    device: Annotated[str, typer.Option(help="auto, cpu, cuda or cuda:N.")] = "auto",
) -> None:
    """Test whether systems differ, by paired bootstrap, and show their BLEU by sentence length."""
    if len(systems) < 2:
        raise typer.BadParameter("give two or more models or files.", param_hint="SYSTEMS")

    from phraseattn.model.config import Direction
    from phraseattn.training.evaluation import lengths
    from phraseattn.training.evaluation.scores import score_systems, score_table
    from phraseattn.training.evaluation.systems import Benchmark, translations_of

    if figure:
        lengths.check_figure(figure)
    benchmark = Benchmark.read(test, Direction.parse(direction))
    references, language = benchmark.references, benchmark.direction.target
    outputs = translations_of(systems, benchmark, device, beam_size)
    names = [f"{name} ({n})" if systems.count(name) > 1 else name for n, name in enumerate(systems, 1)]
    scores = dict(zip(names, score_systems(outputs, references, language, moses=moses), strict=True))
    runs = {name: [lines] for name, lines in zip(names, outputs, strict=True)}
    groups = lengths.bleu_by_length(runs, benchmark.sources, references, language)
    if as_json:
        found = {"systems": [{"system": name, **scores[name]} for name in names], "lengths": groups}
        typer.echo(json.dumps(benchmark.description | found, indent=2, default=dataclasses.asdict))
    else:
        typer.echo(f"{benchmark}. The margins are 95% confidence intervals; p is against {names[0]}.\n")
        typer.echo(
            f"{score_table(scores)}\n\nBLEU, lower-cased, by length:\n\n{lengths.length_table(groups)}\n"
        )
        typer.echo("\n".join(score.signature for score in scores[names[0]].values()))
    if figure:
        lengths.write_figure(groups, f"{Path(test).name}, {benchmark.direction}", figure)
