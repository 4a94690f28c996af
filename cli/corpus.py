from pathlib import Path
from typing import Annotated

import typer

app = typer.Typer(help="Get public corpora.", no_args_is_help=True)


@app.command()
def fetch(
    name: Annotated[str | None, typer.Argument(help="The corpus. Without it, all are listed.")] = None,
    data: Annotated[Path, typer.Option(metavar="DIR", help="The corpus goes into DIR/NAME.")] = Path("data"),
    mirror: Annotated[
        str | None, typer.Option(metavar="URL", help="Stands in for https://raw.githubusercontent.com.")
    ] = None,
) -> None:
    """Show a public corpus's terms, download it and check it."""
    from phraseattn.training.corpus import fetching

    for listed in [name] if name else fetching.CORPORA:
        corpus = fetching.find_corpus(listed)
        typer.echo(f"{listed}: {corpus.description}\nTerms: {corpus.terms}\n")
    if name:
        for path in fetching.fetch(corpus, data.expanduser() / name, mirror or fetching.GITHUB):
            typer.echo(f"Checked {path}")
