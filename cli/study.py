"""`phraseattn study`."""

from pathlib import Path
from typing import Annotated

import typer


def command(
    file: Annotated[Path, typer.Argument(help="A TOML file of corpora, systems and seeds.")],
    out: Annotated[Path, typer.Option(metavar="DIR", help="For the models and the report. It is resumed.")],
    set_: Annotated[
        list[str] | None,
        typer.Option("--set", metavar="KEY=VALUE", help="Changes a setting that the systems share."),
    ] = None,
    device: Annotated[str, typer.Option(help="auto, cpu, cuda or cuda:N.")] = "auto",
) -> None:
    """Train and compare systems over seeds, and write the paper's Table 2 and Figure 2 for them."""
    from phraseattn.training.evaluation.runner import run_study

    try:
        report = run_study(
            file, out.expanduser(), set_ or (), device, lambda line: typer.echo(line, err=True)
        )
    except KeyboardInterrupt:
        typer.echo("Stopped. The same command goes on from the last checkpoint.", err=True)
        raise typer.Exit(130) from None
    typer.echo(report, nl=False)
