import pytest

from phraseattn.inference.languages import language_code
from phraseattn.inference.languages.detection import choose_languages, examine
from phraseattn.model.errors import InputError
from phraseattn.training.corpus import read_pairs

ENGLISH = "My mother works in a big hospital near the river."
FRENCH = "Ma mère travaille dans un grand hôpital près de la rivière."
VIETNAMESE = "Mẹ tôi là bác sĩ ở một bệnh viện lớn."


def choose(texts, sources, target):
    return choose_languages([examine([text]) for text in texts], sources, target)


@pytest.mark.parametrize(
    ("text", "language"),
    [
        (ENGLISH, "en"),
        (ENGLISH.upper(), "en"),
        ("Nguyễn Văn An is a doctor.", "en"),
        ("I like phở and bánh mì very much.", "en"),
        ("Read https://example.fr/le/chien/est/dans/la/maison before you start.\0", "en"),
        (FRENCH, "fr"),
        ("Cảm ơn", "vi"),
        ("Tôi dùng machine learning để làm data science.", "vi"),
        ("Wie geht es dir heute?", "de"),
        ("Привет", "ru"),
        ("これは日本語の文章です。", "ja"),
    ],
)
def test_a_clear_text_has_its_own_language(text, language):
    assert [choice.language for choice in choose([text, ENGLISH], ["en"], "vi")] == [language, "en"]


def test_a_short_text_takes_the_language_of_the_rest():
    assert [choice.language for choice in choose(["OK", FRENCH, "12"], ["en", "fr"], "vi")] == ["fr"] * 3


def test_a_short_text_alone_takes_the_one_possible_source_or_is_a_guess():
    ((only,), (guess,)) = choose(["OK"], ["fr"], "vi"), choose(["Hello"], ["fr", "en"], "vi")
    assert (only.language, only.guessed, guess.language, guess.guessed) == ("fr", False, "en", True)


@pytest.mark.parametrize(("source", "target"), [("en", "vi"), ("vi", "en")])
def test_texts_of_one_to_three_words_are_told_apart(shared, source, target):
    (corpus,) = (shared / "corpora/domains-en-vi/software").glob("test.*")
    texts = [
        (text, language)
        for pair in read_pairs(corpus, "en-vi")
        for text, language in zip(pair, ("en", "vi"), strict=True)
        if pair[0].lower() != pair[1].lower() and len(text.split()) <= 3 and any(map(str.isalpha, text))
    ]
    right = sum(choose([text], [source], target)[0].language == language for text, language in texts)
    assert right >= 0.97 * len(texts) > 300


def test_other_languages_come_back_unchanged_and_fail_no_neighbour(translator):
    french, vietnamese, english, nothing = translator.translate(
        [FRENCH, VIETNAMESE, "Hello", "12"], "auto", "vi"
    )
    assert (french.text, french.source, french.models, french.score) == (FRENCH, "fr", [], None)
    assert french.warnings[0].code == "unsupported_language" and "French" in french.warnings[0].message
    assert (vietnamese.text, vietnamese.warnings[0].code) == (VIETNAMESE, "same_language")
    assert "Vietnamese" in vietnamese.warnings[0].message
    assert "chào" in english.text.lower() and english.source == "en"
    assert (nothing.text, nothing.warnings) == ("12", [])


def test_a_sentence_in_another_language_is_left_alone(translator):
    (result,) = translator.translate(f"{ENGLISH}\n{FRENCH}\n{ENGLISH}", "auto", "vi")
    first, middle, last = result.text.split("\n")
    assert "bệnh viện" in first and middle == FRENCH and last == first
    assert [warning.code for warning in result.warnings] == ["mixed_languages"]


def test_detect_gives_a_confidence(translator):
    clear, short, none = translator.detect([FRENCH, "Hello", "123"])
    assert (clear.language, short.language, none.language) == ("fr", "en", None)
    assert clear.confidence > 0.9 and 0 < short.confidence < 0.5 and none.confidence == 0


def test_codes_ignore_case_and_region():
    assert {language_code(code) for code in ("en", "EN", "en-US", "en_gb", " En-419 ")} == {"en"}
    with pytest.raises(InputError, match="not a language code"):
        language_code("English")
