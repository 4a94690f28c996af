"""What an update needs of every catalogue: its entries, and chosen translations kept."""

import json
from dataclasses import replace

import polib
import pytest

from phraseattn.inference.documents import Entry, get_format, read_entries
from tests.documents.translators import texts, translate

# Each has the messages "red dog" and "my cat", in this order.
CATALOGUES = {
    "json": '{"a": "red dog", "b": {"c": "my cat"}}',
    "po": 'msgid "red dog"\nmsgstr ""\n\nmsgctxt "b"\nmsgid "my cat"\nmsgstr ""\n',
}
AWKWARD = "a \"b\" 'c' \\ <d> & é: #e\nf "


def updating(format, previous="", fixed=None):
    return replace(get_format(format), previous=previous, fixed=fixed)


def translations(text, format, previous):
    return [entry.translation for entry in read_entries(text, updating(format, previous), "vi")]


@pytest.mark.parametrize("format", CATALOGUES)
def test_an_update_translates_only_what_is_not_fixed(format):
    text = CATALOGUES[format]
    entries = read_entries(text, format, "vi")
    assert [(entry.source, entry.translation) for entry in entries] == [("red dog", None), ("my cat", None)]
    first = translate(text, format)
    assert translations(text, format, first) == ["RED DOG", "MY CAT"]
    assert texts(text, updating(format, first)) == []
    assert translate(text, updating(format, first)) == first
    corrected = updating(format, first, {entries[0].key: AWKWARD})
    assert texts(text, corrected) == ["my cat"]
    assert translations(text, format, translate(text, corrected)) == [AWKWARD, "MY CAT"]


def test_a_fuzzy_entry_that_is_translated_again_stays_fuzzy_and_keeps_its_comment():
    source, old = 'msgid "dog"\nmsgstr ""\n', '# ask Mai\n#, fuzzy\nmsgid "dog"\nmsgstr "mèo"\n'
    assert read_entries(source, updating("po", old), "vi") == [Entry("dog", "dog", "mèo", True)]
    (entry,) = polib.pofile(translate(source, updating("po", old, {})))
    assert (entry.msgstr, entry.fuzzy, entry.tcomment) == ("DOG", True, "ask Mai")


@pytest.mark.parametrize(
    ("target", "forms"),
    [("vi", ["other"]), ("en", ["one", "other"]), ("ru", ["one", "few", "many", "other"])],
)
def test_plurals_get_the_forms_that_the_target_needs(target, forms):
    text = '{"a": "{n, plural, other {# dog}}", "b_other": "{{count}} cat"}'
    assert json.loads(translate(text, "json", target=target)) == {
        "a": "{n, plural, " + " ".join(f"{form} {{# DOG}}" for form in forms) + "}",
        **{f"b_{form}": "{{count}} CAT" for form in forms},
    }
