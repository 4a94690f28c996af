"""Legal requests of shapes that invite more than linear work. Each is made for a number of characters."""

import random
from contextlib import suppress

from phraseattn.model.errors import InputError
from tests.text.fakes import translate

PIECES = [
    *"a1.,()[]{}<>*_`\"'/\\-|#&%$@:~🇻漢…\u0301\u200d\n\t",
    *(
        " ",
        "  ",
        "word ",
        "No. ",
        "không ",
        "toi ",
        "two ",
        "1,000 ",
        "AB ",
        "<b>",
        "</b>",
        "{a}",
        "%s",
        "\n\n",
    ),
]


def repeated(unit, before="", **options):
    return lambda size: (before + unit * (size // len(unit)), options)


def with_terms(term, text):
    """As many characters in the glossary as in the text."""

    def make(size):
        glossary = {term(number): "x" for number in range(min(5000, size // len(term(0))))}
        return text * (size // len(text)), {"glossary": glossary}

    return make


def in_any_case(number):
    return "".join(c.upper() if number >> at & 1 else c for at, c in enumerate("internationalisation" * 5))


def sparse_tables(size):
    columns = min(256, size // 12)
    table = "a|" * columns + "\n" + "-|" * columns + "\n" + "b\n" * (columns - 1) + "\n"
    return table * max(1, size // len(table)), {"format": "markdown"}


SHAPES = {
    "accents on one letter": repeated("\u0301\u0323", "a"),
    "flags": repeated("🇻🇳"),
    "asterisks": repeated("*"),
    "asterisks in Markdown": repeated("*", "a", format="markdown"),
    "open brackets in Markdown": repeated("[a](", format="markdown"),
    "sparse Markdown tables": sparse_tables,
    "unclosed HTML": repeated("<a b='", format="html"),
    "one long word": repeated("a"),
    "digits": repeated("1"),
    "numbers in words": repeated("two hundred and "),
    "words without diacritics": repeated("toi ban ", source="vi", target="en"),
    "placeholders": repeated("a {b} "),
    "wrapped lines": repeated("and so the line goes on without any end in sight\n"),
    "terms of ellipses": with_terms(lambda number: f"{'…' * 195}{number:05}", "… a "),
    "overlapping terms": with_terms(
        lambda number: f"{'a ' * (1 + number % 90)}{number}".ljust(100, "b"), "a "
    ),
    "terms in every case": with_terms(in_any_case, "internationalisation" * 5 + " "),
}


def random_shape(seed):
    rng = random.Random(seed)
    options = rng.choice([{}, {"source": "vi", "target": "en"}]) | {
        "format": rng.choice(["text", "text", "markdown", "html"])
    }
    return repeated("".join(rng.choices(PIECES, k=rng.randint(1, 4))), "Go ", **options)


def work_on(shape, size):
    """`shape` is a name or a seed. A refusal counts as an answer, since it too must come quickly."""
    text, options = (SHAPES[shape] if shape in SHAPES else random_shape(shape))(size)

    def work():
        with suppress(InputError):
            translate(text, **options)

    return work
