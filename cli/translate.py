"""`phraseattn translate`."""

import sys
from contextlib import ExitStack
from functools import partial
from io import BufferedIOBase
from pathlib import Path
from typing import Annotated, cast

import typer


def command(
    target: Annotated[str, typer.Option("--to", help="The target language.")],
    file: Annotated[Path | None, typer.Argument(help="Without one, standard input is read.")] = None,
    source: Annotated[str, typer.Option("--from", help="The source language.")] = "auto",
    output: Annotated[
        Path | None, typer.Option("--output", "-o", help="Without one, standard output is written.")
    ] = None,
    model: Annotated[
        list[str] | None, typer.Option(help="A model folder, or a shipped model's name. It may be repeated.")
    ] = None,
    format: Annotated[
        str | None,
        typer.Option(
            help="text, html, markdown, srt, vtt, po, json or docx. The default follows the extension."
        ),
    ] = None,
    encoding: Annotated[
        str | None, typer.Option(help="The input's, where it is not UTF-8 or UTF-16. The output is UTF-8.")
    ] = None,
    glossary: Annotated[
        Path | None, typer.Option(help="Terms to force: a JSON object, or two columns of CSV or TSV.")
    ] = None,
    beam_size: Annotated[int | None, typer.Option(min=1, help="1 is fastest. The default is 5.")] = None,
    device: Annotated[str, typer.Option(help="auto, cpu or cuda.")] = "auto",
    max_nesting: Annotated[int, typer.Option(min=1, help="How deeply markup may be nested.")] = 256,
    max_unpacked_bytes: Annotated[int, typer.Option(min=1, help="What a DOCX file may unpack to.")] = 64
    << 20,
) -> None:
    """Translate a document and keep its structure, or plain text, a line for a line."""
    from rich.console import Console
    from rich.progress import Progress

    from phraseattn.cli.transfer import open_output, transfer_file, transfer_lines
    from phraseattn.inference import Translator
    from phraseattn.inference.documents import get_format
    from phraseattn.inference.documents.files import choose_format, read_file
    from phraseattn.inference.documents.glossary_file import read_glossary
    from phraseattn.model.errors import InputError

    file, output = (None if str(path) == "-" else path for path in (file, output))
    format = choose_format(file.name if file else "", format)
    on_screen = output is None and sys.stdout.isatty()
    if get_format(format).parts and on_screen:
        raise InputError("An Office document cannot be shown in a terminal: name a file with -o.")
    terms = read_glossary(glossary.read_bytes(), str(glossary), None, target) if glossary else None
    with ExitStack() as stack:
        reader = cast(BufferedIOBase, stack.enter_context(file.open("rb")) if file else sys.stdin.buffer)
        writer = stack.enter_context(open_output(output, reader))
        document = None
        if format != "text":
            document = read_file(
                reader.read(), "", format=format, encoding=encoding, max_unpacked=max_unpacked_bytes
            )
        translator = stack.enter_context(
            Translator.load(*model or [], device=device, max_nesting=max_nesting, cache_size=10_000)
        )
        translate = partial(
            translator.translate, source=source, target=target, beam_size=beam_size, glossary=terms
        )
        translate([])  # refuses bad options before any input is waited for
        # A bar would be drawn over lines that are typed or printed on the same screen.
        hidden = on_screen or reader.isatty() or not sys.stderr.isatty()
        bar = stack.enter_context(
            Progress(console=Console(stderr=True), disable=hidden, redirect_stdout=False)
        )
        task = bar.add_task("Translating", total=file.stat().st_size or None if file else None)
        if document:
            warnings = transfer_file(
                translate, document, writer, lambda done, total: bar.update(task, completed=done, total=total)
            )
        else:
            warnings = transfer_lines(
                translate, reader, writer, encoding, lambda done: bar.update(task, completed=done)
            )
    for warning in warnings:
        typer.echo(f"Warning: {warning}", err=True)
