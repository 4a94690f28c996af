import pytest

from phraseattn.inference.segments import TranslatedSegment
from phraseattn.model.errors import InputError
from tests.documents.translators import reversing, texts, translate

CUE = "1\n00:00:01,000 --> 00:00:02,000\n"


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        (CUE + "one\ntwo\n", ["one two"]),
        (CUE + "- one\n- <i>two</i>\n<i>- three</i>", ["one", "two", "three"]),
        (CUE + "[door slams]\nJOHN: one\nMARY: two", ["[door slams]", "JOHN: one", "MARY: two"]),
        (CUE + "{\\an8}♪ one ♪", ["one"]),
        (CUE + "one\n" + CUE + "two\n\nthree\n\n" + CUE + "\n" + CUE + "1984", ["one", "two", "three"]),
        ("1 \r0:00:01.5->0:00:02 X1:1\rone\r", ["one"]),
        ("", []),
    ],
)
def test_what_is_translated_in_srt(text, expected):
    assert texts(text, "srt") == expected


def test_webvtt_keeps_its_header_notes_styles_names_and_voices():
    text = (
        "WEBVTT the title\nKind: captions\n\nSTYLE\n::cue { color: red }\n\nNOTE the\nnote\n\n"
        "the name\n00:01.000 --> 00:03.000 align:start\n"
        "<v Mary Ann>{} <00:02.000><c.loud>{}</c> &amp; {}\n\nNOTE a\n"
    )
    assert translate(text.replace("{}", "dog"), "vtt") == text.replace("{}", "DOG")


@pytest.mark.parametrize(
    ("answer", "expected"),
    [
        ("một hai ba bốn năm sáu", "một hai ba\nbốn năm sáu"),
        ("một", "một"),
        ("một 2", "một 2"),
        ("a\n\n<b> --> c", "a  ‹b> →\nc"),
    ],
)
def test_a_wrapped_cue_is_wrapped_again_and_stays_one_cue(answer, expected):
    assert (
        translate(CUE + "one two\nthree four\n", "srt", lambda _: TranslatedSegment(answer))
        == f"{CUE}{expected}\n"
    )


def test_styling_follows_its_words_and_a_line_ends_with_its_tag():
    assert translate(CUE + "one <b>red</b>\ncar too", "srt", reversing) == CUE + "TOO CAR\n<b>RED</b> ONE"
    text = CUE + "<i>aa bb cc</i>\n<i>dd ee</i>"
    assert translate(text, "srt") == CUE + "<i>AA BB CC</i>\n<i>DD EE</i>"


@pytest.mark.parametrize("format", ["srt", "vtt"])
def test_text_without_times_is_refused(format):
    with pytest.raises(InputError, match="no line of times"):
        texts("Hello.\n", format)
