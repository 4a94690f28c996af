import unicodedata

import pytest

from phraseattn.model.errors import InputError
from tests.text.fakes import FakeModel, translate

TERMS = {
    "cloud": "mây",
    "cloud storage": "kho mây",
    "storage unit price": "đơn giá",
    "can": "lon",
    "C++": "xi",
    "S3 bucket": "thùng",
    "Apple": "Apple",
    "apple": "táo",
    "phone": "iPhone",
}


@pytest.mark.parametrize(
    ("text", "result"),
    [
        ("the cloud is cloudy", "the mây is cloudy"),
        ("the CLOUD and the Cloud", "the mây and the mây"),
        ("my cloud\xa0 storage is here", "my kho mây is here"),
        ("the cloud storage unit price rose", "the mây đơn giá rose"),
        ("i can't open the can", "i can't open the lon"),
        ("write C++ to the S3 bucket", "write xi to the thùng"),
        ("an apple from Apple is here", "an táo from Apple is here"),
        ("see https://cloud.example/cloud or {cloud}", "see https://cloud.example/cloud or {cloud}"),
        ("Cloud is here.", "Mây is here."),
        ("Phone is here.", "iPhone is here."),
        ("THE CLOUD IS HERE", "THE MÂY IS HERE"),
        ("Cloud", "Mây"),
    ],
)
def test_terms_are_whole_words_longest_first_in_any_case(text, result):
    assert translate(text, glossary=TERMS).text == result


def test_the_sentence_around_a_term_is_translated_whole():
    model = FakeModel()
    translate("we moved the project to the cloud last year", model, glossary=TERMS)
    assert model.read == ["we moved the project to the ⟦0⟧ last year"]


def test_a_term_matches_in_any_spelling():
    glossary = {unicodedata.normalize("NFD", "Hòa Bình"): "harmony"}
    assert translate("yêu hoà bình lắm", None, "vi", "en", glossary).text == "yêu harmony lắm"


def test_a_term_passes_the_second_model_untouched():
    result = translate(
        "le nuage est ici", FakeModel(), "fr", "vi", {"nuage": "mây"}, through=FakeModel(str.upper)
    )
    assert result.text == "LE mây EST ICI"


@pytest.mark.parametrize(
    "entries", [{"": "a"}, {"a": " "}, {"a": 1}, {"a": "b\nc"}, {"a" * 201: "b"}, ["a"], {"a": "\ud800"}]
)
def test_a_bad_entry_is_refused(entries):
    with pytest.raises(InputError, match="glossary"):
        translate("", glossary=entries)
