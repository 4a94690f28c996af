"""Bytes to text."""

import pickle
import random

import pytest

from phraseattn.model.encoding import EncodingError, decode

TEXTS = [
    "a",
    "Hi",
    "Đi",
    "Đi đâu?\n",
    "“Hello”, he said.",
    "Привет, как дела?\n",
    "1\n2\n",
    "Ừ, được.\r\n" * 900,
]


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16", "utf-16-le", "utf-16-be", "utf-32"])
def test_unicode_needs_no_name_whatever_its_first_letter(encoding):
    assert [decode(text.encode(encoding)) for text in ["", *TEXTS]] == ["", *TEXTS]


def test_a_mark_outranks_a_name_and_a_name_needs_no_mark():
    assert decode("é".encode("utf-8-sig"), "cp1252") == "é"
    assert decode("你好".encode("utf-16-le"), "utf-16") == "你好"
    assert decode("Đi đâu".encode("utf-16-be"), "utf-16") == "Đi đâu"


def test_short_texts_are_never_taken_for_another_encoding():
    generator = random.Random(0)
    for _ in range(300):
        text = "".join(generator.choices("abc \né“”ü€.", k=generator.randrange(12))) + "é."
        assert decode(text.encode()) == text
        with pytest.raises(EncodingError, match="not valid UTF-8") as caught:
            decode(text.encode("cp1252"))
    assert str(pickle.loads(pickle.dumps(caught.value))) == str(caught.value)
