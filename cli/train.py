from pathlib import Path
from typing import Annotated

import typer


def command(
    recipe: Annotated[str, typer.Argument(help="A shipped recipe, such as tiny or small, or a TOML file.")],
    direction: Annotated[list[str], typer.Option(help="Such as en-vi. Repeat it for several.")],
    train: Annotated[
        list[str],
        typer.Option(metavar="CORPUS", help="A file with both languages, or the prefix of two. May repeat."),
    ],
    valid: Annotated[
        list[str] | None,
        typer.Option(
            metavar="CORPUS",
            help="Pairs that choose the best weights; a part of --train if absent. May repeat.",
        ),
    ] = None,
    out: Annotated[
        Path | None, typer.Option(metavar="DIR", help="The model folder. A run that it holds is resumed.")
    ] = None,
    set_: Annotated[
        list[str] | None,
        typer.Option("--set", metavar="KEY=VALUE", help="Changes a setting, as in training.steps=1000."),
    ] = None,
    init: Annotated[
        str | None, typer.Option(metavar="MODEL", help="A model folder or a shipped model to start from.")
    ] = None,
    device: Annotated[str, typer.Option(help="auto, cpu, cuda or cuda:N.")] = "auto",
    dry_run: Annotated[bool, typer.Option("--dry-run", help="Report on the corpora, and stop.")] = False,
) -> None:
    """Train a model from parallel text, or go on with a run that was stopped."""
    if out is None and not dry_run:
        raise typer.BadParameter("it is missing, and only --dry-run can do without it.", param_hint="--out")

    from phraseattn.training import run
    from phraseattn.training.recipe import load_recipe

    settings = load_recipe(recipe, set_ or ())
    if out is None or dry_run:
        run.load_initial(init, settings, direction)
        typer.echo(run.describe_corpora(direction, train, valid or ()))
        return
    try:
        run.train(settings, direction, train, valid or (), out, init=init, device=device)
    except KeyboardInterrupt:
        typer.echo("Stopped. The same command goes on from the last checkpoint.", err=True)
        raise typer.Exit(130) from None
