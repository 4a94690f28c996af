"""The `phraseattn` command. Each command imports what it needs only when it runs."""

import importlib
import pkgutil
import sys
from pathlib import Path

import typer

from phraseattn.model.errors import PhraseAttnError

app = typer.Typer(
    help="Train, serve and inspect translation models.",
    no_args_is_help=True,
    add_completion=False,
    pretty_exceptions_enable=False,
)
app.callback()(lambda: None)
for module in pkgutil.iter_modules([str(Path(__file__).parent)]):
    if module.name not in ("main", "__main__"):
        command = getattr(importlib.import_module(f"phraseattn.cli.{module.name}"), "command", None)
        if command:
            app.command(module.name.removesuffix("_model"))(command)


def main() -> None:
    try:
        app(prog_name="phraseattn")
    except PhraseAttnError as error:
        sys.exit(f"Error: {error}")
    except OSError as error:
        sys.exit(f"Error: {error.filename}: {error.strerror}." if error.filename else f"Error: {error}.")
