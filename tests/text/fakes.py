"""The text stage over a model that is any function of a string, for tests that need no network."""

import contextlib
import random
import re

import numpy

from phraseattn.inference.routing import Leg
from phraseattn.inference.sentences.glossary import Glossary
from phraseattn.inference.sentences.request import Request
from phraseattn.inference.sentences.sentence_model import Candidate, TokenAlignment
from phraseattn.model.vocabulary import PLACEHOLDERS


class FakeModel:
    """`write` gives one translation or a list of them. Every word is one token, and aligns with its place."""

    def __init__(self, write=lambda text: text, placeholders=PLACEHOLDERS, max_tokens=60, unknown=""):
        self.write, self.placeholders, self.max_tokens, self.unknown = (
            write,
            placeholders,
            max_tokens,
            unknown,
        )
        self.read, self.readable = [], set()

    def knows(self, character):
        return (character < "\u0250" or "\u1ea0" <= character <= "\u1ef9") and character not in self.unknown

    def count(self, text):
        return sum(1 + len(word) // 12 + 2 * word.isupper() + word.istitle() for word in text.split())

    def search(self, texts, widest=False):
        assert all(0 < self.count(text) <= self.max_tokens for text in texts)
        self.read += texts
        written = [[one] if isinstance(one := self.write(text), str) else one for text in texts]
        return lambda: [
            [Candidate(text, -1.0 - rank, (0,) * len(text.split())) for rank, text in enumerate(ranked)]
            for ranked in written
        ]

    def align(self, pairs):
        alignments = []
        for text, candidate in pairs:
            source, target = (
                [word.start() for word in re.finditer(r"\w+", side)] for side in (text, candidate.text)
            )
            alignments.append(TokenAlignment(source, target, numpy.eye(len(target), len(source))))
        return alignments


def translate(text, model=None, source="en", target="vi", glossary=None, through=None, **options):
    """`through` is the model from English onward, where `model` is the one into English."""
    models = {"first": model or FakeModel(), "second": through}
    route = (
        (Leg("first", source, "en"), Leg("second", "en", target))
        if through
        else (Leg("first", source, target),)
    )
    request = Request(
        lambda leg: contextlib.nullcontext(models[leg.model]),
        {source: route},
        source,
        target,
        glossary=Glossary(glossary) if glossary else None,
        **options,
    )
    return request.run([text])[0]


def hostile(seed):
    """A translator that drops, repeats, reorders and invents marks and numbers, and writes markup."""
    generator = random.Random(seed)
    inventions = [
        "<",
        "&",
        "<b>",
        "⟦3⟧",
        "⟦11⟧",
        "⟦",
        "X2",
        "\n",
        "\t",
        "\ufffc",
        "\ufffd",
        "(Applause)",
        "\u2028",
    ]

    def write(text):
        words = []
        for word in text.split():
            words += [word] * generator.choice([0, 1, 1, 1, 1, 1, 2, 9 * (generator.random() < 0.1)])
        words += generator.choices(inventions, k=generator.randrange(3))
        generator.shuffle(words)
        return generator.choice([" ", " ", " ", " "]).join(words) if generator.random() < 0.95 else ""

    return write
