import itertools
import random

import pytest

from phraseattn.training.toy import ADJECTIVES, ANIMALS, NUMBERS, toy_pairs, write_toy_corpus
from tests.training.runs import write_corpus


@pytest.fixture(scope="session")
def toy(tmp_path_factory):
    folder = tmp_path_factory.mktemp("toy")
    write_toy_corpus(folder)
    return folder


@pytest.fixture(scope="session")
def few(tmp_path_factory):
    """So few pairs that a short run makes several passes."""
    return write_corpus(tmp_path_factory.mktemp("few"), toy_pairs(154), held_out=4)


@pytest.fixture(scope="session")
def easy(tmp_path_factory):
    """Noun phrases alone, whose adjective and noun change places: learnt in a second or two."""
    words = list(itertools.product(NUMBERS.items(), ADJECTIVES.items(), ANIMALS.items()))
    random.Random(0).shuffle(words)
    pairs = [(f"{n[0]} {a[0]} {x[0]}", f"{n[1]} con {x[1]} {a[1]}") for n, a, x in words]
    return write_corpus(tmp_path_factory.mktemp("easy"), pairs, held_out=20)
