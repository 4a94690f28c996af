import pytest

from phraseattn.inference import documents as formats
from phraseattn.inference.segments import TranslatedSegment
from tests.documents.translators import assemble, reversing, texts, translate


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("---\ntitle: one\n---\n# two #\n\nthree\n---\n", ["two", "three"]),
        ("+++\ntitle = 'one'\n+++\ntwo", ["two"]),
        ("---\n\none\n\n---\n", ["one"]),
        ("```\none\n```\n\n    two\n\n~~~\nthree", []),
        ("> one\n> two\nthree\n\n1. four\n\tfive", ["one two three", "four five"]),
        ("one  \ntwo\\\nthree", ["one", "two", "three"]),
        (
            "a `b` <http://c> http://d/e_f_g $x_1$ {{ y_1 }} :smile: for $5 or $6",
            ["a @ @ @ @ @ @ for $5 or $6"],
        ),
        ("see [one](two 'three') and ![four](five) now", ["see one and @ now", "four"]),
        ("| one | two \\| `a\\|b` |\n|-|-|\n| three |", ["one", "two | @", "three"]),
        ("- [ ] one\n- [x] two\n\n> [!NOTE]\n> three", ["one", "two", "three"]),
        ("one[^a] two\n\n[^a]: three four\n[^b]: five six", ["one two", "three four", "five six"]),
        ("## one {#id}\n\n:::tip\ntwo\n:::\n\n$$\nx = y\n$$", ["one", "two"]),
        ("<div>\none <b>two</b>\n</div>\n\n<!-- three -->\n\nfour <code>five</code>", ["one two", "four @"]),
        ('<div translate="no">\n\none\n\n</div>\n\nuse <var> two\n\nthree', ["use @", "three"]),
        ("run git <branch> on *.py and snake_case", ["run git @ on @ and snake_case"]),
    ],
)
def test_what_is_translated(text, expected):
    assert texts(text, "markdown") == expected


def test_a_wrapped_paragraph_is_wrapped_again_inside_its_quote_and_list():
    text = "> - one two three\n>   four **five** six\n"
    assert translate(text, "markdown", reversing) == "> - SIX **FIVE** FOUR\n>   THREE TWO ONE\n"


@pytest.mark.parametrize("link", ["[my dog]", "[my dog][]", "[my dog][my dog]"])
def test_a_link_that_is_named_by_its_words_keeps_its_target(link):
    assert translate(f"{link}\n\n[my dog]: a", "markdown") == "[MY DOG][my dog]\n\n[my dog]: a"


def test_a_link_whose_target_is_a_template_or_is_defined_elsewhere_keeps_it():
    assert (
        translate("a [b]({{< ref c >}}{{< d >}}) [d][e]", "markdown")
        == "A [B]({{< ref c >}}{{< d >}}) [D][e]"
    )


@pytest.mark.parametrize(
    ("answer", "expected"),
    [
        ("Hi! (2 * 3 < 7), a_b & C#.", "Hi! (2 * 3 < 7), a_b & C#."),
        ("*a* [b](c) <d> `e` &amp;", r"\*a\* \[b\](c) \<d> \`e\` \&amp;"),
        ("- a", r"\- a"),
        ("    1. a", r"1\. a"),
        ("# a\n\nb", r"\# a  b"),
    ],
)
def test_only_what_would_be_read_as_markup_is_escaped(answer, expected):
    assert translate("word", "markdown", lambda _: TranslatedSegment(answer)) == expected


def test_emphasis_that_delimiters_cannot_express_is_written_as_html():
    translator = lambda segment: assemble(segment, [("红", (0, 3)), ("车", (4, 7))])  # noqa: E731
    assert translate("_red_ car", "markdown", translator) == "<em>红</em>车"


@pytest.mark.parametrize("marker", ["> ", "- "])
def test_nesting_is_limited_and_nothing_within_the_limit_is_lost(marker):
    assert translate(marker * 256 + "a", "markdown") == marker * 256 + "A"
    with pytest.raises(formats.LimitError):
        formats.parse(marker * 5000 + "a", "markdown", "vi")
