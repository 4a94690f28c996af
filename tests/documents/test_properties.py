"""What holds for every format, on seeded random documents."""

import json
import pickle
import random
import re
import sys

import pytest

from phraseattn.inference import documents as formats
from phraseattn.model.errors import InputError
from tests.documents.samples import KINDS, run, styled, word_part
from tests.documents.translators import (
    HOSTILE_WORDS,
    hostile,
    identity,
    render,
    reversing,
    shouting,
    translate,
)
from tests.text.fakes import FakeModel, translate_all

pytestmark = pytest.mark.parametrize("format", KINDS)
SEEDS = range(40)


def sample(format, seed):
    return KINDS[format][0](random.Random(seed))


def test_an_identity_translator_gives_back_every_byte(format):
    for seed in SEEDS:
        text = sample(format, seed)
        output = translate(text, format, identity)
        if format == "po":  # each empty msgstr has become its msgid, and nothing else has changed
            output = re.sub(r'(msgid(?:_plural)? ("(?:.*"\n")*.*")\nmsgstr(?:\[0\])? )\2', r'\1""', output)
        assert output == text, seed


def test_a_translation_of_the_same_shape_leaves_all_markup_where_it_was(format):
    def shape(text):
        if format == "docx":
            return [
                (letter.lower(), style)
                for words, style in styled(text)
                for letter in words
                if letter.isalpha()
            ]
        text = json.dumps(json.loads(text), ensure_ascii=False) if format == "json" else text
        return re.sub(r'[\s,]|^>|"\n"|(?<=])\[dog]', "", text.lower(), flags=re.MULTILINE)

    for seed in SEEDS:
        text = sample(format, seed)
        output = translate(text, format, shouting)
        assert output != text
        assert shape(output) == shape(translate(text, format, identity)), seed


def test_structure_survives_reordering_and_a_hostile_translator(format):
    structure = KINDS[format][1]
    for seed in SEEDS:
        text = sample(format, seed)
        for translator in (reversing, hostile(seed)):
            assert structure(translate(text, format, translator)) == structure(text), seed


@pytest.mark.parametrize("behaviour", ["identity", "hostile"])
def test_structure_survives_any_model_behind_the_whole_pipeline(format, behaviour):
    generator = random.Random(0)

    def answer(text):
        if behaviour == "hostile":
            words = [word for word in text.split() for _ in range(generator.choice([0, 1, 1, 2]))]
            words += generator.choices([*HOSTILE_WORDS, "⟦0⟧", "⟦7⟧"], k=2)
            text = " ".join(generator.sample(words, len(words)))
        return text

    texts = [sample(format, seed) for seed in range(10)]
    for text, translation in zip(
        texts, translate_all(texts, FakeModel(answer, unknown="()"), format=format), strict=True
    ):
        assert KINDS[format][1](translation.text) == KINDS[format][1](text)
        assert translation.text != text or behaviour == "identity"


def test_windows_line_ends_and_a_byte_order_mark_change_nothing_else(format):
    for seed in SEEDS[:15]:
        text = sample(format, seed)
        windows = translate("\ufeff" + text.replace("\n", "\r\n"), format, reversing)
        assert windows == "\ufeff" + translate(text, format, reversing).replace("\n", "\r\n"), seed


def test_alignment_counts_in_the_document_as_read_and_as_written(format):
    text = sample(format, 1)
    rendered = render(text, format, reversing, alignment=True)
    assert rendered.text == translate(text, format, reversing)
    words = [(text[slice(*a)], rendered.text[slice(*b)]) for a, b in rendered.alignment]
    plain = [(source, target) for source, target in words if source.isalpha()]
    assert len(plain) > 10 or format == "docx"
    assert all(source.upper() == target for source, target in plain)


def test_damaged_documents_are_translated_or_refused_with_a_message(format):
    generator = random.Random(0)
    for seed in range(80):
        text = sample(format, seed)
        for _ in range(generator.randint(1, 4)):
            at = generator.randrange(len(text))
            text = (
                text[:at]
                + generator.choice(["", "\0", "\t", *HOSTILE_WORDS])
                + text[at + generator.randrange(9) :]
            )
        try:
            unchanged = translate(text, format, identity)
        except InputError as error:
            assert format in ("po", "json", "docx"), error
        else:
            assert unchanged == text or format == "po"
            assert render(text, format, hostile(seed), alignment=True).text


def test_a_document_can_be_parsed_in_one_process_and_rendered_in_another(format):
    text = sample(format, 0)
    document = pickle.loads(pickle.dumps(formats.parse(text, format, "vi")))  # as a process pool does
    assert document.render([reversing(segment) for segment in document.segments]).text == translate(
        text, format, reversing
    )


def one_long_passage(format, size):
    if format == "docx":
        return word_part((run("a ") + run("b ", "<w:i/>")) * size)
    frames = {"po": 'msgid "@"\nmsgstr ""', "json": '["@"]', "html": "@", "markdown": "@"}
    return frames.get(format, "00:01.000 --> 00:02.000\n@").replace("@", "a <i>b</i> c " * size)


def test_the_work_grows_linearly(format):
    """Counted in calls, which unlike seconds do not depend on what else the machine does."""

    def calls(size):
        count = 0

        def tally(*_):
            nonlocal count
            count += 1

        text = one_long_passage(format, size)
        sys.setprofile(tally)
        try:
            translate(text, format, hostile(0))
        finally:
            sys.setprofile(None)
        return count

    calls(1)
    assert calls(400) < 4.6 * calls(100)
