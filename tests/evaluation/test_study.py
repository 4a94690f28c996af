import json
from pathlib import Path

import pytest
import torch
from typer.testing import CliRunner

from phraseattn.cli.main import app
from phraseattn.model.config import NetworkConfig
from phraseattn.model.errors import InputError
from phraseattn.model.folder import build_network
from phraseattn.training.evaluation import runner
from phraseattn.training.evaluation.study import load_study
from phraseattn.training.toy import toy_pairs

STUDIES = Path(__file__).parents[2] / "studies"
STUDY = """
title = "Toy"
directions = ["en-vi"]
train = ["train.tsv"]
valid = "valid.tsv"
test = "test.tsv"
seeds = [1, 2]
beam_size = 2
set = ["model.width=16", "model.feed_forward=16", "model.heads=1", "model.encoder_layers=1",
       "model.decoder_layers=1", "model.max_length=32", "vocabulary.size=400", "training.steps=4",
       "training.batch_tokens=200", "training.validations=1"]

[[systems]]
name = "Plain"
recipe = "transformer-base"

[[systems]]
name = "T = 2"
recipe = "phraseattn"
set = ["model.iterations=2"]
"""


@pytest.fixture
def file(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    pairs = toy_pairs(120)
    for name, part in {"train": pairs[20:], "valid": pairs[:10], "test": pairs[10:20]}.items():
        Path(f"{name}.tsv").write_text("en\tvi\n" + "".join(f"{en}\t{vi}\n" for en, vi in part), "utf-8")
    Path("study.toml").write_text(STUDY)
    return Path("study.toml")


def study(*options):
    arguments = ["study", "study.toml", "--out", "out", "--device", "cpu", *options]
    return CliRunner().invoke(app, arguments, catch_exceptions=False)


def results():
    return json.loads(Path("out/results.json").read_bytes())["runs"]


def test_an_interrupted_study_reports_what_it_has_and_goes_on_without_repeating_work(file, monkeypatch):
    real, decoded = runner.translate, []

    def translate(folder, *arguments):
        decoded.append(folder.name)
        if len(decoded) == 3:
            raise KeyboardInterrupt
        return real(folder, *arguments)

    monkeypatch.setattr(runner, "translate", translate)
    assert study().exit_code == 130
    assert "Unfinished: 2 of 4 runs" in Path("out/report.md").read_text("utf-8")
    first = results()

    printed = study().stdout
    assert decoded == ["plain-seed-1", "t-2-seed-1", "plain-seed-2", "plain-seed-2", "t-2-seed-2"]
    runs = results()
    assert runs[:2] == first
    assert [run["bleu_lowercase"]["p_value"] is None for run in runs] == [True, False, True, False]
    assert runs[0]["training"]["target_tokens"] == runs[1]["training"]["target_tokens"]
    assert runs[0]["training"]["parameters"] < runs[1]["training"]["parameters"]
    assert printed.endswith(report := Path("out/report.md").read_text("utf-8"))
    assert "Unfinished" not in report
    assert f"{(runs[1]['chrf'] + runs[3]['chrf']) / 2:.2f} ± " in report
    assert Path("out/length-en-vi.png").read_bytes().startswith(b"\x89PNG")


def test_results_never_outlive_the_settings_that_made_them(file):
    file.write_text(STUDY.replace("[1, 2]", "[1]").split('[[systems]]\nname = "T')[0])
    study()
    (before,) = results()
    with pytest.raises(InputError, match=r"model\.width"):
        study("--set", "model.width=32")
    Path("test.tsv").write_text("en\tvi\nOne cat saw two dogs.\tMột con mèo đã thấy hai con chó.\n", "utf-8")
    study()
    (after,) = results()
    assert after["training"] == before["training"]
    assert after["decoding"]["target_tokens"] < before["decoding"]["target_tokens"]


def test_a_systems_own_settings_come_after_the_shared_ones(file):
    _, runs = load_study(file, ["model.iterations=4", "training.steps=9"])
    found = [(r.recipe.model["iterations"], r.recipe.training.steps, r.recipe.training.seed) for r in runs]
    assert found == [(4, 9, 1), (2, 9, 1), (4, 9, 2), (2, 9, 2)]


@pytest.mark.parametrize(
    ("old", "new", "message"),
    [
        ("seeds", "seed", "did you mean seeds"),
        ("[1, 2]", "[1, 1]", "seeds must have one or more, all different"),
        ("T = 2", "plain!", "systems must have one or more, all different"),
        ("T = 2", "..", "must have a letter or a digit"),
        ('"phraseattn"', '"phrases"', "neither a TOML file nor a shipped recipe"),
        ("iterations=2", "iteration=2", r"did you mean model\.iterations"),
        ("model.iterations=2", "training.seed=2", "list the seeds"),
        ('"Toy"', "Toy", "not valid TOML"),
    ],
)
def test_a_mistake_anywhere_in_the_file_is_found_before_any_training(file, old, new, message):
    file.write_text(STUDY.replace(old, new))
    with pytest.raises(InputError, match=rf"study\.toml.*{message}"):
        study()
    assert not Path("out").exists()


@pytest.mark.parametrize("path", sorted(STUDIES.glob("*.toml")), ids=lambda path: path.name)
def test_a_shipped_study_trains_all_its_systems_alike(path):
    _, runs = load_study(path)
    assert len({(r.recipe.training, r.recipe.vocabulary, r.recipe.noise) for r in runs if r.seed == 1}) == 1


def test_the_transformers_of_equal_size_are_within_two_percent_of_phraseattn():
    _, runs = load_study(STUDIES / "2-seeds.toml")
    with torch.device("meta"):
        networks = [build_network(NetworkConfig(**run.recipe.model)) for run in runs if run.seed == 1]
    _, phraseattn, *rivals = (sum(weights.numel() for weights in net.parameters()) for net in networks)
    assert rivals == pytest.approx([phraseattn] * 2, rel=0.02)
