from enum import StrEnum
from pathlib import Path
from typing import Annotated

import typer


class Precision(StrEnum):
    int8 = "int8"
    float16 = "float16"
    float32 = "float32"


def command(
    model: Annotated[str, typer.Argument(help="A model folder, or a shipped model's name.")],
    out: Annotated[Path, typer.Option("--out", "-o", metavar="DIR", help="The folder to write.")],
    precision: Annotated[Precision, typer.Option(help="Of the matrices.")] = Precision.int8,
    overwrite: Annotated[bool, typer.Option("--overwrite", help="Replace a model that DIR holds.")] = False,
    average_with: Annotated[
        str | None, typer.Option(metavar="MODEL", help="Average with the model that it was fine-tuned from.")
    ] = None,
    share: Annotated[float, typer.Option(min=0, max=1, help="That model's share of the average.")] = 0.5,
) -> None:
    """Write a model without its training files, with int8 or float weights."""
    from phraseattn.training.artifacts.export import export

    size = export(model, out, precision.value, overwrite, average_with, share)
    typer.echo(f"Wrote {out}, with {size / 1e6:.1f} MB of {precision.value} weights.")
