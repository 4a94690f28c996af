import itertools

import pytest
import torch
from typer.testing import CliRunner

from phraseattn.cli.main import app
from phraseattn.model.config import Direction
from phraseattn.model.errors import InputError
from phraseattn.model.folder import load_model, save_model
from phraseattn.training.artifacts.export import export
from phraseattn.training.loop.initial import adapted_model
from phraseattn.training.recipe import load_recipe
from phraseattn.training.run import train
from tests.toy import toy_model
from tests.training.runs import SMALL, log, run, write_corpus

SHORT = [
    "training.steps=30",
    "training.learning_rate=0.005",
    "training.validations=1",
    "training.batch_tokens=300",
]


def adapt(model, *changes, recipe="finetune", direction="en-vi"):
    return adapted_model("new", load_recipe(recipe, changes), [Direction.parse(direction)], model)


@pytest.mark.parametrize("norm", ["pre", "post"])
@pytest.mark.parametrize(
    "changes", [["model.phrases=dsa"], ["model.phrases=ppc", "model.decoder_phrases=true"]]
)
def test_added_phrase_blocks_start_nearly_shut(norm, changes):
    plain = toy_model("transformer", norm=norm)
    adapted = adapt(plain, *changes).network.eval()
    tokens = torch.randint(67, (3, 20), generator=torch.Generator().manual_seed(0))
    before, after = (net(tokens, torch.tensor([20, 9, 3]), tokens) for net in (plain.network, adapted))
    assert 0 < (after - before).abs().max() < 0.03 * before.std()


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"recipe": "tiny"}, "model.width is 32 in the initial model"),
        ({"direction": "en-fr"}, "no tag <2fr>"),
    ],
)
def test_what_the_initial_model_cannot_become_is_refused(options, message):
    with pytest.raises(InputError, match=message):
        adapt(toy_model(), **options)


def test_a_dry_run_refuses_a_language_that_the_model_cannot_write(tmp_path):
    save_model(toy_model(), tmp_path / "model")
    (tmp_path / "pairs.tsv").write_text("Yes.\tOui.\n")
    options = f"--init {tmp_path}/model --direction en-fr --train {tmp_path}/pairs.tsv --dry-run"
    assert "no tag <2fr>" in str(CliRunner().invoke(app, ["train", "finetune", *options.split()]).exception)


def test_without_a_validation_corpus_a_twentieth_is_held_out_and_the_run_resumes(few, tmp_path, capsys):
    for steps in (1, 2):
        recipe = load_recipe("tiny", [*SMALL, f"training.steps={steps}", "training.validations=1"])
        train(recipe, ["en-vi", "vi-en"], few / "train", (), tmp_path, device="cpu")
    printed = capsys.readouterr().out
    assert "vi-en: 142 training and 8 validation pairs" in printed and "Resuming from step 1" in printed


def test_an_export_can_average_a_model_with_the_one_that_it_came_from(tmp_path):
    models = {"a": toy_model(seed=0), "b": toy_model(seed=1), "wide": toy_model(width=48)}
    for name, model in models.items():
        save_model(model, tmp_path / name)
    export(tmp_path / "a", tmp_path / "out", "float32", average_with=tmp_path / "b", share=0.25)
    a, b = (models[name].network.state_dict() for name in "ab")
    expected = {name: 0.75 * a[name] + 0.25 * b[name] for name in a}
    torch.testing.assert_close(load_model(tmp_path / "out").network.state_dict(), expected)
    with pytest.raises(InputError, match="another shape"):
        export(tmp_path / "a", tmp_path / "other", average_with=tmp_path / "wide")


def test_finetune_needs_a_model_and_never_overwrites_it(few, tmp_path):
    with pytest.raises(InputError, match="--init"):
        run(few, tmp_path, recipe="finetune")
    save_model(toy_model(), tmp_path)
    with pytest.raises(InputError, match="choose a new --out"):
        run(few, tmp_path, recipe="finetune", init=tmp_path)


@pytest.mark.parametrize("separate", [False, True])
def test_a_marian_model_gains_phrase_blocks_learns_and_resumes(separate, tmp_path):
    from phraseattn.model.importers.importing import import_model
    from tests.importers.building import save_marian

    save_marian(tmp_path / "original", separate=separate)
    import_model(tmp_path / "original", tmp_path / "marian")
    words = {"the": "der", "dog": "Hund", "sees": "sieht", "a": "ein", "house": "Haus"}
    pairs = [(" ".join(one), " ".join(map(words.get, one))) for one in itertools.permutations(words, 4)]
    write_corpus(tmp_path, pairs, held_out=4, languages=("en", "de"))
    options = {"recipe": "finetune", "directions": ["en-de"], "init": tmp_path / "marian"}
    changes = [*SHORT, "model.phrases=dsa", "noise.bpe_dropout=0.05", "noise.word_dropout=0.05"]
    for steps in (15, 30):
        run(tmp_path, tmp_path / "out", *changes, f"training.steps={steps}", **options)
    losses = {entry["step"]: entry["valid_loss"] for entry in log(tmp_path / "out") if "bleu" in entry}
    assert list(losses) == [0, 15, 30] and losses[30] < 0.6 * losses[0]
    model, initial = load_model(tmp_path / "out"), load_model(tmp_path / "marian")
    assert model.config.model.phrases == "dsa" and model.vocabulary.files == initial.vocabulary.files
    assert f"> {initial.card.splitlines()[0]}" in model.card
