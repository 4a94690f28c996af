from pathlib import Path
from typing import Annotated

import typer

from phraseattn.cli.export import Precision


def command(
    name_or_dir: Annotated[
        str, typer.Argument(help="A name on the hub, such as Helsinki-NLP/opus-mt-en-de, or a folder.")
    ],
    out: Annotated[
        Path | None,
        typer.Option("--out", "-o", metavar="DIR", help="The folder to write.", show_default="models/NAME"),
    ] = None,
    direction: Annotated[
        list[str] | None,
        typer.Option(help="Such as en-de. May repeat.", show_default="all that the model claims"),
    ] = None,
    tag: Annotated[
        list[str] | None,
        typer.Option(help="The variety to write where a language has several, such as pt_BR. May repeat."),
    ] = None,
    max_length: Annotated[
        int, typer.Option(min=8, max=1024, help="Longer sentences are split, in tokens.")
    ] = 128,
    precision: Annotated[Precision, typer.Option(help="Of the stored matrices.")] = Precision.float32,
    overwrite: Annotated[bool, typer.Option("--overwrite", help="Replace a model that DIR holds.")] = False,
) -> None:
    """Convert an OPUS-MT model, or any Hugging Face Marian model, to a model folder."""
    from phraseattn.model.importers.importing import import_model

    out = out or Path("models") / Path(name_or_dir).resolve().name
    model = import_model(
        name_or_dir,
        out,
        directions=direction or (),
        tags=tag or (),
        max_length=max_length,
        precision=precision.value,
        overwrite=overwrite,
    )
    directions = model.config.directions
    more = f" and {len(directions) - 8:,} more" if len(directions) > 8 else ""
    typer.echo(f"Wrote {out}, for {', '.join(directions[:8])}{more}. Its README.md gives the terms of use.")
    typer.echo(f"Serve it with: phraseattn serve --model {out}")
