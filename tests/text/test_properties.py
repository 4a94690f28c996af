"""Seeded random texts through an identity translator, which must change nothing, and a hostile one."""

import random
import re

import pytest

from tests.text.fakes import FakeModel, hostile, translate

WORDS = re.split(" ", "the dog sees a red house and my mother reads every book because it was late tôi yêu")
SPANS = [
    "https://example.org/a_(b)?c=1&d=%20",
    "ana.b+c@example.com",
    "/etc/app/conf.d",
    "C:\\Temp\\notes.txt",
    "@someone",
    "#topic",
    "ZX0099917",
    "v1.22.3",
    "123456789012",
    "👨‍👩‍👧",
    "🇻🇳",
    "漢字",
    "%1$s",
    "%(name)d",
    "{count}",
    "{{ user.name }}",
    "${HOME}",
    "⟦7⟧",
    "X1",
    "`a b`",
]
UNNUMBERED = ["%s", "%d", "{}", "%.2f"]
GAPS = ["\n", "\r\n", "\n\n", "\t", "\n  - ", "\n1. ", "\n\t• ", "  \n", " ", " ", " ", "  ", "\u2028"]
MODELS = {
    "placeholders": {},
    "two placeholders": {"placeholders": ("⟦0⟧", "⟦1⟧")},
    "stand-ins": {"placeholders": ()},
    "no marks at all": {"placeholders": (), "unknown": "X"},
    "no parentheses, short": {"unknown": "()", "max_tokens": 12},
}


def sentence(generator):
    density = generator.choice([0, 0.1, 0.3, 0.7])
    words = [
        generator.choice(SPANS + UNNUMBERED) if generator.random() < density else word
        for word in generator.choices(WORDS, k=generator.choice([1, 3, 8, 20, 90]))
    ]
    for index in range(1, len(words) - 1):
        if words[index] in WORDS:
            forms = ["{},", "{};", "({})", "*{}*", "{}™", "{} 4821", '"{}"', "[{}]"]
            words[index] = generator.choice(forms + ["{}"] * 30).format(words[index])
    return (
        generator.choice(["The ", "My ", ""])
        + " ".join(words)
        + generator.choice([".", ".", "?", "!", "", ":"])
    )


def document(seed):
    generator = random.Random(seed)
    return "".join(generator.choice(GAPS) + sentence(generator) for _ in range(generator.randint(1, 5)))


def layout(text):
    return re.findall(r" *[\n\r\t\u2028][\s•]*", text)


def check_alignment(text, result):
    for link in result.alignment:
        assert text[slice(*link.source)].strip(), link
        assert result.text[slice(*link.target)].strip(), link
        assert link.source[1] <= len(text) and link.target[1] <= len(result.text)


@pytest.mark.parametrize("kind", MODELS)
def test_an_identity_translator_changes_nothing(kind):
    for seed in range(40):
        text = document(seed)
        result = translate(text, FakeModel(**MODELS[kind]), alignment=seed % 2 == 0, window=1 + seed % 7)
        assert re.sub(" +", " ", result.text) == re.sub(" +", " ", text), seed
        assert layout(result.text) == layout(text), seed
        assert {warning.code for warning in result.warnings} <= {"sentence_split", "mixed_languages"}, seed
        for link in result.alignment or ():
            assert text[slice(*link.source)] == result.text[slice(*link.target)], seed


@pytest.mark.parametrize("kind", MODELS)
@pytest.mark.parametrize("through_english", [False, True])
def test_a_hostile_translator_loses_no_span_number_or_line(kind, through_english):
    for seed in range(15):
        text = document(seed)
        first, second = (FakeModel(hostile(seed), **MODELS[kind]) for _ in range(2))
        result = translate(
            text, first, "fr" if through_english else "en", through=through_english and second, alignment=True
        )
        for span in [*SPANS, "™", "*"]:
            assert result.text.count(span) == text.count(span), (seed, span)
        assert result.text.count("4821") == text.count("4821"), seed
        unnumbered = "|".join(map(re.escape, UNNUMBERED))
        assert re.findall(unnumbered, result.text) == re.findall(unnumbered, text), seed
        assert layout(result.text) == layout(text), seed
        assert result.text.count("⟦") == text.count("⟦") and not set("\ufffc\ufffd") & set(result.text), seed
        check_alignment(text, result)


@pytest.mark.parametrize("kind", MODELS)
def test_any_characters_give_a_translation(kind):
    pieces = [
        *"aAbé1 0.,-%${}()[]<>\\/:@#*\"'\n\t…ﬁß—’“İ\u0301\u200b\u200d\xa0\ufffc⟦⟧😀\ufe0f漢Ðǆ\0",
        "The ",
        " dog",
        "%s",
        "HOÀ",
    ]
    for seed in range(150):
        generator = random.Random(seed)
        text = "".join(generator.choices(pieces, k=generator.choice([1, 3, 8, 40, 200])))
        model = FakeModel(hostile(seed) if seed % 2 else str, **MODELS[kind])
        source, target = generator.choice([("en", "vi"), ("vi", "en"), ("zh", "en"), ("en", "zh")])
        result = translate(text, model, source, target, {"dog": "chó", "a": "một"}, alignment=True)
        assert bool(result.text.strip()) == bool(text.strip()), seed
        for kept in "😀\n\t⟦\ufffc":
            assert result.text.count(kept) == text.count(kept), (seed, kept)
        assert all(
            link.source[1] <= len(text) and link.target[1] <= len(result.text) for link in result.alignment
        )
