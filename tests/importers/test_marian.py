"""An imported model against transformers' MarianMTModel."""

import pytest
import safetensors.torch
import torch

from phraseattn.model.config import Direction
from phraseattn.model.folder import load_model
from phraseattn.model.importers.importing import import_model
from tests.importers.building import SENTENCES, greedy, our_greedy, save_marian

KINDS = {
    "opus-mt": {},
    "tags": {"tags": (">>deu<<", ">>nld<<"), "languages": ("eng", "gmw")},
    "separate vocabularies": {"separate": True},
    "relu, unscaled": {"activation_function": "relu", "scale_embedding": False},
    "gelu, uneven": {"activation_function": "gelu", "decoder_layers": 1, "decoder_ffn_dim": 48},
}
TARGETS = ["der Hund sieht ein großes Haus.", "ich mag grüne Bäume", "Kätzchen", "ein Hund ☃"]


@pytest.fixture(scope="module", params=KINDS)
def both(request, tmp_path_factory):
    root = tmp_path_factory.mktemp("kind")
    theirs, tokenizer = save_marian(root / "theirs", **KINDS[request.param])
    import_model(root / "theirs", root / "ours")
    return load_model(root / "ours"), theirs, tokenizer, ">>deu<<" if request.param == "tags" else ""


def test_token_ids_are_equal(both):
    ours, _, tokenizer, tag = both
    for source, target in zip(SENTENCES, TARGETS, strict=True):
        assert (
            ours.vocabulary.encode_source(source, Direction("en", "de")) == tokenizer(tag + source).input_ids
        )
        assert ours.vocabulary.encode_target(target) == tokenizer(text_target=target).input_ids


def test_logits_of_a_padded_batch_are_equal(both):
    ours, theirs, tokenizer, tag = both
    source = tokenizer([tag + text for text in SENTENCES], padding=True, return_tensors="pt")
    target = torch.randint(
        ours.vocabulary.size, (len(SENTENCES), 40), generator=torch.Generator().manual_seed(0)
    )
    target[:, 0] = ours.vocabulary.start_id("de")
    assert ours.vocabulary.start_id("de") == theirs.config.decoder_start_token_id
    with torch.no_grad():
        expected = theirs(**source, decoder_input_ids=target).logits
        actual = ours.network(source.input_ids, source.attention_mask.sum(1), target)
    assert expected.std() > 0.3
    torch.testing.assert_close(actual, expected, atol=1e-4, rtol=0)


def test_greedy_output_is_equal(both):
    ours, theirs, tokenizer, tag = both
    vocabulary = ours.vocabulary
    expected = [greedy(theirs, tokenizer, tag + text) for text in SENTENCES]
    assert len({tuple(tokens) for tokens in expected}) > 1
    assert our_greedy(ours, SENTENCES, Direction("en", "de")) == expected
    for tokens in expected:
        assert vocabulary.decode(tokens) == tokenizer.decode(tokens, use_source_tokenizer=False)


def test_a_tag_picks_the_target_language(tmp_path):
    _, tokenizer = save_marian(tmp_path / "theirs", **KINDS["tags"])
    ours = import_model(tmp_path / "theirs", tmp_path / "ours")
    assert ours.config.directions == ("en-de", "en-nl")
    assert (
        ours.vocabulary.encode_source("a cat", Direction("en", "nl")) == tokenizer(">>nld<< a cat").input_ids
    )
    typed = ours.vocabulary.encode_source(">>deu<< a cat", Direction("en", "nl"))
    assert tokenizer.encoder[">>deu<<"] not in typed


def test_an_old_checkpoint_with_every_copy_of_each_tensor_is_the_same_model(marian, original, tmp_path):
    (original / "model.safetensors").unlink()
    torch.save(marian.model.state_dict(), original / "pytorch_model.bin")
    import_model(original, tmp_path / "ours")
    found, wanted = (
        safetensors.torch.load_file(folder / "weights.safetensors")
        for folder in (tmp_path / "ours", marian.imported)
    )
    torch.testing.assert_close(found, wanted, atol=0, rtol=0)
    assert not list((tmp_path / "ours").glob("*.bin"))
