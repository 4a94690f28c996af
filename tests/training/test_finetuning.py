import itertools

import pytest
import torch

from phraseattn.model.config import Direction
from phraseattn.model.errors import InputError
from phraseattn.model.folder import load_model, save_model
from phraseattn.training.loop.initial import adapted_model
from phraseattn.training.recipe import load_recipe
from tests.toy import toy_model
from tests.training.runs import log, run, write_corpus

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
