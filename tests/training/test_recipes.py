import dataclasses
import re
from pathlib import Path

import pytest
import torch

from phraseattn.model.config import NetworkConfig
from phraseattn.model.errors import ConfigError
from phraseattn.model.folder import build_network, load_config
from phraseattn.training.recipe import load_recipe, shipped_recipes


def network_config(name):
    recipe = load_recipe(name)
    return NetworkConfig(vocabulary_size=recipe.vocabulary.size, **recipe.model)


def parameters(name):
    with torch.device("meta"):
        return sum(parameter.numel() for parameter in build_network(network_config(name)).parameters())


def test_small_has_the_shipped_models_shape():
    shipped = load_config("en-vi").model
    unrelated = {name: getattr(shipped, name) for name in ("dropout", "alignment_layer", "alignment_heads")}
    assert dataclasses.replace(network_config("small"), **unrelated) == shipped


def test_dsa_adds_as_many_parameters_as_in_the_paper():
    assert (parameters("phraseattn") - parameters("ppc")) / 1e6 == pytest.approx(147.00 - 120.20, abs=0.02)


@pytest.mark.parametrize("name", ["en-vi", "en-fr-de"])
def test_models_to_ship_fit_in_20_megabytes_as_int8(name):
    assert parameters(name) < 19e6


def test_the_docs_name_every_recipe_and_setting():
    page, recipe = (Path(__file__).parents[2] / "docs/training.md").read_text("utf-8"), load_recipe("tiny")
    tables = recipe.vocabulary, recipe.training, recipe.noise
    names = [*shipped_recipes(), *(field.name for table in tables for field in dataclasses.fields(table))]
    assert not [name for name in names if not re.search(rf"`(\w+\.)?{name}`", page)]
    assert all(load_recipe(name).name == name for name in shipped_recipes())


def test_overrides_are_typed_and_a_new_budget_replaces_the_old():
    changes = [
        "training.steps=1_000",
        "training.optimiser=adam",
        "training.compile = true",
        "model.dropout=0",
    ]
    recipe = load_recipe("small", changes)
    assert (recipe.training.steps, recipe.training.minutes, recipe.training.compile) == (1000, None, True)
    assert (recipe.training.optimiser, recipe.model["dropout"], recipe.model["width"]) == ("adam", 0, 256)
    assert load_recipe("small", ["training.steps=5", "training.minutes=2"]).training.steps == 5


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16"])
def test_a_file_extends_a_file_beside_it_and_a_shipped_recipe(encoding, tmp_path):
    (tmp_path / "base.toml").write_text('extends = "tiny"\r\n[model]\r\nwidth = 96 # é\r\n', encoding)
    (tmp_path / "mine.toml").write_text('extends = "base.toml"\ntraining.passes = 2\n', encoding)
    recipe = load_recipe(tmp_path / "mine.toml")
    assert (recipe.model["width"], recipe.model["heads"]) == (96, 4)
    assert (recipe.training.passes, recipe.training.steps) == (2, None)


@pytest.mark.parametrize(
    ("override", "message"),
    [
        ("model.widht=64", "did you mean model.width"),
        ("training.step=5", "did you mean training.steps"),
        ("steps=5", "as in training.steps=1000"),
        ("training.steps", "as in training.steps=1000"),
        ("train.steps=5", "train is not a table"),
        ("training.steps=many", "must be a whole number"),
        ("training.steps=0", "must be above 0"),
        ("training.minutes=nan", "must be a finite number"),
        ("training.optimiser=sgd", "one of muon, adam"),
        ("model.width=30", "multiple of model.heads"),
        ("model.vocabulary_size=30", "set vocabulary.size"),
        ("noise.digits=2", "between 0 and 1"),
    ],
)
def test_a_bad_override_is_named(override, message):
    with pytest.raises(ConfigError, match=message):
        load_recipe("tiny", [override])


@pytest.mark.parametrize(
    ("content", "message"),
    [
        ("", "no budget"),
        ("[model", "not valid TOML"),
        ('extends = "a.toml"', "extends itself"),
        ("extends = 3", "neither"),
    ],
)
def test_a_bad_file_is_explained(content, message, tmp_path):
    (tmp_path / "a.toml").write_text(content)
    with pytest.raises(ConfigError, match=message):
        load_recipe(tmp_path / "a.toml")
