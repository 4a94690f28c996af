"""Imported T5 models against transformers' T5ForConditionalGeneration: a published one, and built ones."""

import pickle
import shutil

import pytest
import torch
import transformers
from typer.testing import CliRunner

from phraseattn.cli.main import app
from phraseattn.inference import Translator
from phraseattn.model.config import Direction
from phraseattn.model.errors import InputError, ModelFolderError
from phraseattn.model.folder import load_model
from phraseattn.model.importers.importing import import_model
from tests.importers.building import SENTENCES, our_greedy, save_t5

PUBLISHED = "google-t5/t5-small"
EN_DE, EN_VI = Direction("en", "de"), Direction("en", "vi")
KINDS = {
    "first": {"relative_attention_num_buckets": 8, "relative_attention_max_distance": 20},
    "version 1.1": {"untied": True, "feed_forward_proj": "gated-gelu", "num_decoder_layers": 3},
    "swish": {"untied": True, "feed_forward_proj": "gated-silu"},
}


def assert_equal_logits(ours, theirs, sources, tolerance):
    source = torch.nn.utils.rnn.pad_sequence([torch.tensor(ids) for ids in sources], batch_first=True)
    lengths = torch.tensor([len(ids) for ids in sources])
    target = torch.randint(3, 60, (len(sources), 40), generator=torch.Generator().manual_seed(0))
    mask = torch.arange(source.shape[1]) < lengths[:, None]
    with torch.no_grad():
        expected = theirs(input_ids=source, attention_mask=mask, decoder_input_ids=target).logits
        torch.testing.assert_close(ours.network(source, lengths, target), expected, atol=tolerance, rtol=0)
    assert expected.std() > 0.3


@pytest.fixture(scope="module")
def published(tmp_path_factory):
    out = tmp_path_factory.mktemp("published") / "t5-small"
    result = CliRunner().invoke(app, ["import", PUBLISHED, "--out", str(out)])
    if "could not be downloaded" in str(result.exception):
        pytest.skip(f"needs {PUBLISHED} from the Hugging Face hub")
    assert "for en-de, en-fr, en-ro. Its card gives the licence `apache-2.0`." in result.output
    model = load_model(out)
    shutil.rmtree(out)
    return model


def test_the_published_model_has_transformers_tokens_and_logits(published):
    tokenizer = transformers.AutoTokenizer.from_pretrained(PUBLISHED)
    vocabulary = pickle.loads(pickle.dumps(published.vocabulary))
    texts = ["Zürich's  café costs €3.50 — “too much”…", "a ☃ in Hà Nội"]
    sources = [vocabulary.encode_source(text, EN_DE) for text in texts]
    assert sources == tokenizer([f"translate English to German: {text}" for text in texts]).input_ids
    assert set(tokenizer.all_special_ids) - vocabulary.reserved_ids == {vocabulary.end_id}
    theirs = transformers.T5ForConditionalGeneration.from_pretrained(PUBLISHED).eval()
    assert_equal_logits(published, theirs, sources, 1e-3)


def test_the_published_model_gives_german_and_french_with_markup(published):
    with Translator([published], device="cpu") as translator:
        (german,) = translator.translate("The <b>house</b> is wonderful.", "en", "de", format="html")
        (french,) = translator.translate("The book is <i>red</i>.", "en", "fr", format="html")
    assert german.text == "Das <b>Haus</b> ist wunderbar."
    assert french.text == "Le livre est <i>rouge</i>."


@pytest.mark.parametrize("kind", KINDS)
def test_logits_and_greedy_output_are_equal(kind, tmp_path):
    theirs = save_t5(tmp_path / "theirs", **KINDS[kind])
    import_model(tmp_path / "theirs", tmp_path / "ours", directions=["en-de"], prefix="the dog:")
    ours = load_model(tmp_path / "ours")
    assert ours.config.model.t5.tied_output == (kind == "first")
    sources = [ours.vocabulary.encode_source(text, EN_DE) for text in SENTENCES]
    assert_equal_logits(ours, theirs, sources, 1e-4)
    expected = [
        theirs.generate(
            torch.tensor([source]),
            use_cache=False,
            min_new_tokens=1,
            max_new_tokens=2 * len(source) + 10,
            forced_eos_token_id=1,
            suppress_tokens=list(ours.vocabulary.reserved_ids),
        )[0, 1:-1].tolist()
        for source in sources[2:]
    ]
    assert our_greedy(ours, SENTENCES[2:], EN_DE) == expected


@pytest.fixture(scope="module")
def plain(tmp_path_factory):
    folder = tmp_path_factory.mktemp("t5") / "envit5-translation"
    save_t5(folder)
    return folder


def source_text(model, direction):
    return "".join(map(model.vocabulary.source_piece, model.vocabulary.encode_source("a cat", direction)))


def test_envit5_reads_and_writes_a_language_code(plain, tmp_path):
    model = import_model(plain, tmp_path / "ours")
    assert model.config.directions == ("en-vi", "vi-en")
    assert source_text(model, EN_VI) == "▁en:▁a▁cat</s>"
    assert model.vocabulary.decode(model.vocabulary.encode_target("vi: ein Haus")) == "ein Haus"


def test_madlads_tags_give_its_languages_and_varieties(tmp_path):
    save_t5(tmp_path / "theirs", tags=("<2en>", "<2zh>", "<2zh_Hant>", "<2Hans>", "<2NL>", "<2translate>"))
    model = import_model(tmp_path / "theirs", tmp_path / "ours")
    assert model.config.directions == ("en-zh", "zh-en")
    assert source_text(model, Direction("en", "zh-Hant")) == "▁<2zh_Hant>▁a▁cat</s>"
    assert (model.vocabulary.start_id("zh"), model.vocabulary.end_id) == (0, 2)


def test_a_prefix_may_name_the_languages(plain, tmp_path):
    template = "{source_name} into {target_name} ({target}): "
    model = import_model(plain, tmp_path / "ours", directions=["en-de", "en-vi"], prefix=template)
    assert model.config.vocabulary.prefixes == {
        "en-de": "English into German (de):",
        "en-vi": "English into Vietnamese (vi):",
    }


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({}, "does not say which languages"),
        ({"directions": ["en-de"]}, "no task prefix for en-de; add --prefix"),
        ({"directions": ["en-de", "en-fr"], "prefix": "translate:"}, "same for two targets"),
        ({"directions": ["en-de"], "prefix": "{language}:"}, r"has \{language\}; choose from \{source\}"),
        ({"directions": ["en-de"], "prefix": "a cat " * 99}, "raise --max-length"),
    ],
)
def test_a_missing_or_unusable_prefix_is_explained(plain, tmp_path, options, message):
    with pytest.raises(InputError, match=message):
        import_model(shutil.copytree(plain, tmp_path / "mine"), tmp_path / "ours", **options)


def test_a_missing_sentencepiece_model_says_where_to_find_it(plain, tmp_path):
    folder = shutil.copytree(plain, tmp_path / "mine", ignore=shutil.ignore_patterns("spiece.model"))
    with pytest.raises(ModelFolderError, match="copy it from the model that this one was trained from"):
        import_model(folder, tmp_path / "ours")
