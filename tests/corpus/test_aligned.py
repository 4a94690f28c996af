"""Two files are never paired out of step."""

import random
import re

import pytest

from phraseattn.model.errors import InputError
from phraseattn.training.corpus import read_pairs
from phraseattn.training.corpus.sentences import detokenise
from tests.corpus.samples import FORMATS, PAIRS, lines, many_pairs, write

MANY = many_pairs(1000)
ENGLISH, VIETNAMESE = (list(side) for side in zip(*MANY, strict=True))


def read(folder, english, vietnamese):
    return list(read_pairs(write(folder, {"c.en": lines(english), "c.vi": lines(vietnamese)}), "en-vi"))


def spliced(items, index, removed, *added):
    return [*items[:index], *added, *items[index + removed :]]


@pytest.mark.parametrize("name", ["c", "c.", "c.en", "c.vi"])
def test_either_file_or_their_prefix_names_the_corpus(name, tmp_path):
    write(tmp_path, FORMATS["aligned"](PAIRS))
    assert list(read_pairs(f"{tmp_path}/{name}", "en-vi")) == PAIRS


def test_a_wrong_name_says_what_is_there(tmp_path):
    write(tmp_path, {"train.tok.en": "a\n", "train.tok.vi": "b\n", "lone.en": "a\n"})
    with pytest.raises(InputError, match=r"there are train\.tok\.en, train\.tok\.vi"):
        read_pairs(tmp_path / "train", "en-vi")
    with pytest.raises(InputError, match=r"lone\.en has no partner such as .*lone\.vi"):
        read_pairs(tmp_path / "lone.en", "en-vi")


def test_a_header_and_a_talks_metadata_are_no_pairs(tmp_path):
    assert read(tmp_path, ["English", "Yes."], ["Vietnamese", "Vâng."]) == [("Yes.", "Vâng.")]
    talk = ["<url>x</url>", "<talkid>1</talkid>", "<title>A title</title>"]
    assert read(tmp_path, [*talk, "Yes.", *talk, "No."], [*talk, "Vâng.", *talk, "Không."]) == [
        ("Yes.", "Vâng."),
        ("No.", "Không."),
    ]


def test_different_lengths_name_both_files_their_lengths_and_where_they_part(tmp_path):
    with pytest.raises(InputError, match=r"c\.en, line 1000: .* 1000 lines and .*c\.vi has 999") as refusal:
        read(tmp_path, ENGLISH, spliced(VIETNAMESE, 400, 1))
    assert abs(int(re.search(r"near line (\d+)", str(refusal.value))[1]) - 401) <= 3


def test_a_line_lost_from_each_file_is_found_though_the_lengths_agree(tmp_path):
    with pytest.raises(InputError, match="a line was lost or split") as refusal:
        read(tmp_path, spliced(ENGLISH, 250, 1), spliced(VIETNAMESE, 800, 1))
    assert abs(int(re.search(r"c\.en, line (\d+)", str(refusal.value))[1]) - 251) <= 5


def test_unrelated_lengths_are_not_taken_for_a_slip(tmp_path):
    english = [text for text, _ in many_pairs(20_000)]
    assert len(read(tmp_path, english, random.Random(0).sample(english, len(english)))) == 20_000


def test_stray_blank_lines_are_told_from_missing_translations(tmp_path):
    assert read(tmp_path, [*ENGLISH, "", ""], VIETNAMESE) == MANY
    assert read(tmp_path, spliced(ENGLISH, 10, 0, ""), VIETNAMESE) == MANY
    assert read(tmp_path, spliced(ENGLISH, 10, 0, ""), spliced(VIETNAMESE, 40, 0, "")) == MANY
    assert read(tmp_path, spliced(ENGLISH, 10, 1, ""), VIETNAMESE) == spliced(MANY, 10, 1)
    both_missing = read(tmp_path, spliced(ENGLISH, 10, 1, ""), spliced(VIETNAMESE, 40, 1, ""))
    assert both_missing == spliced(spliced(MANY, 40, 1), 10, 1)


def test_blank_lines_that_could_be_either_are_refused(tmp_path):
    with pytest.raises(InputError, match=r"c\.vi, line 2: it is blank here and .*c\.en is blank elsewhere"):
        read(tmp_path, ["One", "Two", "Six", "", "Ten"], ["Một", "", "Hai", "Sáu", "Bảy"])


@pytest.mark.parametrize(
    ("language", "tokenised", "raw"),
    [
        ("en", "It &apos;s late , isn &apos;t it ?", "It's late, isn't it?"),
        ("en", "I do n't ( really ) have $ 5 or 10 % .", "I don't (really) have $5 or 10%."),
        ("en", "&quot; Go , &quot; he said : &quot; at 9 : 30 .", '"Go," he said: "at 9:30.'),
        (
            "en",
            "Stop . &quot; The girls &apos; well @-@ known &#91; sic &#93;",
            "Stop.\" The girls' well-known [sic]",
        ),
        ("en", "R &amp; amp ; D is &apos; fun &apos; ...", "R & D is 'fun'..."),
        ("fr", "C&apos; est l&apos; heure , non ?", "C'est l'heure, non ?"),
        ("vi", "Xin chào , các bạn !", "Xin chào, các bạn!"),
    ],
)
def test_moses_tokenisation_is_undone(language, tokenised, raw):
    assert detokenise(tokenised, language) == raw


def test_only_a_tokenised_side_is_detokenised(tmp_path):
    raw = ["Use &amp; here, then.", "Files ending in . stay.", "Fine."]
    assert read(tmp_path, ["It &apos;s me .", "Yes , sir .", "Go"], raw) == list(
        zip(["It's me.", "Yes, sir.", "Go"], raw, strict=True)
    )


def test_the_real_tokenised_test_set_comes_back_to_the_raw_one(shared):
    folder = shared / "corpora" / "iwslt15-en-vi"
    raw, restored = (read_pairs(folder / name, "en-vi") for name in ("tst2013", "tst2013.tok"))
    assert sum(a[0] != b[0] for a, b in zip(raw, restored, strict=True)) <= 10
