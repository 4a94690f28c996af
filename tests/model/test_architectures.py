"""What must hold for every architecture."""

import pytest
import torch
from torch.nn import functional

from phraseattn.model.folder import load_model, save_model
from tests.toy import ARCHITECTURES, toy_model

LENGTHS = [1, 2, 7, 23, 24, 35, 47, 64]  # every phrase size, and the longest source


@pytest.fixture(params=ARCHITECTURES)
def model(request):
    return toy_model(request.param)


def random_batch(model, seed=0):
    """Sources, their lengths and targets. The padding is random too."""
    generator = torch.Generator().manual_seed(seed)
    source, target = (
        torch.randint(model.vocabulary.size, (len(LENGTHS), width), generator=generator) for width in (64, 6)
    )
    return source, torch.tensor(LENGTHS), target


@torch.no_grad()
def test_padding_and_neighbours_change_nothing(model):
    source, lengths, target = random_batch(model)
    logits, alignment = model.network(source, lengths, target), model.network.align(source, lengths, target)
    for row, length in enumerate(LENGTHS):
        alone = source[row, None, :length], lengths[row, None], target[row, None]
        torch.testing.assert_close(logits[row], model.network(*alone)[0], atol=1e-4, rtol=0)
        torch.testing.assert_close(
            alignment[row, :, :length], model.network.align(*alone)[0], atol=1e-5, rtol=0
        )
        assert not alignment[row, :, length:].any()
    torch.testing.assert_close(alignment.sum(-1), torch.ones(len(LENGTHS), 5))


@torch.no_grad()
def test_a_prediction_depends_on_the_source_and_on_no_later_token(model):
    source, lengths, target = random_batch(model)
    other_source, _, other_target = random_batch(model, seed=1)
    logits = model.network(source, lengths, target)
    changed = model.network(source, lengths, torch.cat([target[:, :3], other_target[:, 3:]], dim=1))
    torch.testing.assert_close(changed[:, :3], logits[:, :3])
    assert not torch.allclose(changed[:, 3:], logits[:, 3:], atol=1e-3)
    assert not torch.allclose(model.network(other_source, lengths, target), logits, atol=1e-3)


def test_every_parameter_gets_a_finite_gradient_from_a_padded_batch(model):
    source, lengths, target = random_batch(model)
    logits = model.network.train()(source, lengths, target[:, :-1])
    functional.cross_entropy(logits.transpose(1, 2), target[:, 1:]).backward()
    for name, parameter in model.network.named_parameters():
        assert parameter.grad is not None and parameter.grad.isfinite().all() and parameter.grad.any(), name


@pytest.mark.parametrize(("precision", "tolerance"), [("float32", 0), ("int8", 0.2)])
@torch.no_grad()
def test_a_saved_model_loads_and_predicts_the_same(model, tmp_path, precision, tolerance):
    save_model(model, tmp_path, precision)
    loaded = load_model(tmp_path)
    assert loaded.config == model.config
    batch = random_batch(model)
    torch.testing.assert_close(loaded.network(*batch), model.network(*batch), atol=tolerance, rtol=0)


@torch.no_grad()
def test_gaussian_slots_are_drawn_anew_in_training_and_fixed_afterwards():
    model = toy_model("slot-attention")
    network, batch = model.network, random_batch(model)
    assert torch.equal(network(*batch), network(*batch))
    assert not torch.equal(network.train()(*batch), network(*batch))
