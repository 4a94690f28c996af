import dataclasses
import random
import re

import pytest

from phraseattn.model.config import Direction
from phraseattn.model.vocabulary import PLACEHOLDERS
from phraseattn.training.data import noise
from phraseattn.training.data.store import Example
from phraseattn.training.recipe import NoiseSettings


def outcomes(change, source, target, direction="en-vi"):
    example = Example(source, target, Direction.parse(direction))
    return {tuple(change(example, random.Random(seed))[:2]) for seed in range(200)}


def test_numbers_change_alike_and_keep_their_form():
    found = outcomes(noise.other_digits, "In 1998, 1 firm paid $1,500.", "Năm 1998, 1 hãng trả 1.500 đô.")
    assert len(found) > 100
    for source, target in found:
        year, thousands, rest = re.fullmatch(r"In (19\d\d), 1 firm paid \$(\d),(\d{3})\.", source).groups()
        assert target == f"Năm {year}, 1 hãng trả {thousands}.{rest} đô."


@pytest.mark.parametrize(
    "pair",
    [("On 3 May", "Ngày 3 tháng 5"), ("The 21st MP3 of %2$s ⟦2⟧ {3}", "MP3 thứ 21st của %2$s ⟦2⟧ {3}")],
)
def test_numbers_that_differ_or_are_part_of_a_word_stay(pair):
    assert outcomes(noise.other_digits, *pair) == {pair}


def test_a_person_is_the_same_on_both_sides_and_a_place_has_each_languages_name():
    for source, target in outcomes(noise.other_name, "I met John Smith.", "Tôi gặp John Smith."):
        assert "John" not in source and source.removeprefix("I met") == target.removeprefix("Tôi gặp")
    found = outcomes(noise.other_name, "Tôi ở Paris.", "I live in Paris.", "vi-en")
    assert ("Tôi ở Hà Nội.", "I live in Hanoi.") in found


def test_dollars_become_dong():
    found = outcomes(noise.other_currency, "Giá là 5 triệu đô la.", "It costs $5 million.", "vi-en")
    assert ("Giá là 5 triệu đồng.", "It costs 5 million dong.") in found
    assert outcomes(noise.other_currency, "Ten dollars.", "Mười đồng.") == {("Ten dollars.", "Mười đồng.")}


def test_code_is_hidden_in_source_order():
    def hidden(source, target, available=12):
        return noise.with_code_hidden(Example(source, target, Direction("en", "vi")), available)

    assert hidden("Copy %s to {dir}: %s", "Vào {dir} chép %s: %s") == (
        "Copy ⟦0⟧ to ⟦1⟧: ⟦2⟧",
        "Vào ⟦1⟧ chép ⟦0⟧: ⟦2⟧",
    )
    assert hidden("<b>Hi</b>!", "<b>Chào</b>!") == ("⟦0⟧ Hi ⟦1⟧!", "⟦0⟧ Chào ⟦1⟧!")
    for pair, available in ((("Open %s", "Mở %d"), 12), (("Open %s", "Mở %s"), 0), (("5% of", "5% của"), 12)):
        assert hidden(*pair, available) == pair


def test_placeholders_follow_their_words_and_are_numbered_in_source_order():
    found = outcomes(
        lambda *given: noise.with_placeholders(*given, 12), "Anna's ⟦0⟧ is Rex.", "Rex là ⟦0⟧ của Anna."
    )
    assert ("Anna's ⟦0⟧ is ⟦1⟧.", "⟦1⟧ là ⟦0⟧ của Anna.") in found
    assert ("⟦0⟧ Anna's ⟦1⟧ is ⟦2⟧.", "⟦0⟧ ⟦2⟧ là ⟦1⟧ của Anna.") in found


@pytest.mark.parametrize(
    ("change", "direction", "pair", "expected"),
    [
        (noise.with_quotes, "en-de", ('It\'s "good".', 'Es ist "gut".'), ("It’s “good”.", "Es ist „gut“.")),
        (noise.with_quotes, "en-fr", ("Yes.", "Oui."), ("“Yes.”", "«\u00a0Oui.\u00a0»")),
        (noise.in_capitals, "en-vi", ("Save it", "Lưu nó"), ("SAVE IT", "LƯU NÓ")),
        (noise.in_capitals, "en-vi", ("Save it", "Lưu nó"), ("Save It", "Lưu nó")),
        (noise.in_lower_case, "en-vi", ("I go.", "Tôi đi."), ("i go.", "Tôi đi.")),
        (noise.without_full_stop, "en-vi", ("I go.", "Tôi đi."), ("I go", "Tôi đi")),
        (noise.without_full_stop, "en-vi", ("Wait...", "Chờ..."), ("Wait...", "Chờ...")),
    ],
)
def test_quotes_case_and_full_stops(change, direction, pair, expected):
    assert expected in outcomes(change, *pair, direction)


@pytest.mark.parametrize("available", [0, 3, 12])
def test_any_mixture_keeps_the_same_placeholders_on_both_sides(available):
    rng = random.Random(0)
    words = [
        "Anna",
        "Paris",
        "in",
        "12",
        "1,5",
        "$3",
        "%s",
        "{x}",
        '"',
        "dollars",
        "USD",
        "it's",
        "\\1",
        "٣",
        ".",
    ]
    settings = NoiseSettings(*[0.5] * len(dataclasses.fields(NoiseSettings)))
    for _ in range(1000):
        chosen = rng.choices(words, k=rng.randint(1, 20))
        example = Example(" ".join(chosen), " ".join(rng.sample(chosen, len(chosen))), Direction("en", "vi"))
        source, target = (
            re.findall("⟦.*?⟧", side) for side in noise.add_noise(example, settings, available, rng)[:2]
        )
        assert tuple(source) == PLACEHOLDERS[:available][: len(source)] and sorted(target) == sorted(source)
        assert noise.add_noise(example, NoiseSettings(), available, rng) == example
