"""Training from end to end."""

import json
import subprocess
import sys
from xml.etree import ElementTree

import pytest
import safetensors.torch
import torch
from typer.testing import CliRunner

from phraseattn.cli.main import app
from phraseattn.inference import EngineSettings, Translator
from phraseattn.model.errors import InputError
from phraseattn.model.folder import load_model
from phraseattn.training.artifacts.export import export
from phraseattn.training.corpus import read_pairs
from phraseattn.training.loop import trainer
from tests.server import Server
from tests.training.runs import arguments, log, run

PAPER_RECIPES = (
    "transformer-base transformer-big learning-phrase no-phrase ppc slot-attention phraseattn rnnsearch"
)
QUICK = [
    "training.steps=70",
    "training.batch_tokens=100",
    "training.learning_rate=0.015",
    "training.validations=1",
    "training.validation_sentences=40",
    "model.dropout=0",
    "model.attention_dropout=0",
    "model.activation_dropout=0",
]


@pytest.fixture(scope="module")
def trained(toy, tmp_path_factory):
    """Both directions, by the command."""
    out = tmp_path_factory.mktemp("trained") / "animals"
    changes = [*QUICK, "training.steps=300", "training.batch_tokens=200", "training.validations=2"]
    result = CliRunner().invoke(app, [*arguments(toy, out, *changes), "--direction", "vi-en"])
    assert result.exit_code == 0, result.exception
    return out, result.output


def share_right(translations, references):
    return sum(map(str.__eq__, translations, references)) / len(references)


def test_train_serve_and_translate(toy, trained):
    english, vietnamese = zip(*read_pairs(toy / "test", "en-vi"), strict=True)
    with Server("--model", trained[0]) as server:
        for texts, source, target, references in (
            (english, "en", "vi", vietnamese),
            (vietnamese, "vi", "en", english),
        ):
            reply = server.client.post("/translate", json={"text": texts, "source": source, "target": target})
            translations = reply.json()["translations"]
            assert share_right([one["text"] for one in translations], references) >= 0.8
            assert translations[0]["models"] == ["animals"]


def test_a_run_leaves_its_progress_log_plot_and_card(trained):
    out, output = trained
    assert "tokens/s" in output and "left" in output and "Validation at step 150" in output
    losses = [entry["loss"] for entry in log(out) if "loss" in entry]
    assert losses[-1] < losses[0] / 5
    assert [entry["step"] for entry in log(out) if "bleu" in entry] == [150, 300]
    plot, names = ElementTree.parse(out / "curves.svg"), ("loss", "valid_loss", "en-vi", "vi-en")
    assert [len(plot.findall(f".//*[@id='{name}']//{{*}}use")) for name in names] == [len(losses), 2, 2, 2]
    assert "/train | en-vi, vi-en | 4,000 | 1 |" in load_model(out).card
    assert json.loads((out / "summary.json").read_text())["steps"] == 300
    assert f"| en-vi | {log(out)[-1]['bleu_by_direction']['en-vi']:.2f} |" in load_model(out).card


@pytest.mark.parametrize("recipe", PAPER_RECIPES.split())
def test_every_architecture_learns(recipe, easy, tmp_path):
    steps = 150 if recipe == "rnnsearch" else 70
    assert run(easy, tmp_path, *QUICK, f"training.steps={steps}", recipe=recipe).best_bleu > 85
    assert load_model(tmp_path).config.model.width == 32


def test_adam_with_inverse_square_root_learns(easy, tmp_path):
    paper = [
        "training.optimiser=adam",
        "training.schedule=inverse-sqrt",
        "training.warmup_steps=30",
        "training.steps=120",
    ]
    assert run(easy, tmp_path, *QUICK, *paper, recipe="transformer-base").best_bleu > 85
    assert log(tmp_path)[-2]["learning_rate"] == pytest.approx(0.015 / 2)


def test_the_best_weights_are_kept_not_the_last(few, tmp_path, monkeypatch):
    scores, weights = iter([10.0, 30.0, 20.0]), []

    def validate(model, held_out):
        weights.append(model.network.embed.weight.detach().clone())
        return {"valid_loss": 1.0, "bleu": (score := next(scores)), "bleu_by_direction": {"en-vi": score}}

    monkeypatch.setattr(trainer, "validate", validate)
    summary = run(few, tmp_path, "training.steps=6", "training.validations=3")
    assert (summary.best_step, summary.best_bleu) == (4, 30)
    assert torch.equal(load_model(tmp_path).network.embed.weight, weights[1])


def test_budgets_in_passes_and_minutes(few, tmp_path):
    one, two = (run(few, tmp_path / f"{passes}", f"training.passes={passes}") for passes in (1, 2))
    vocabulary = load_model(tmp_path / "1").vocabulary
    tokens = sum(len(vocabulary.encode_target(target)) for _, target in read_pairs(few / "train", "en-vi"))
    assert (one.target_tokens, two.target_tokens, two.passes) == (tokens, 2 * tokens, 2)
    timed = run(few, tmp_path / "timed", "training.minutes=0.002")
    assert timed.seconds >= 0.12 and timed.steps < 400


@pytest.mark.parametrize(("precision", "stored"), [("int8", torch.int8), ("float16", torch.float16)])
def test_an_export_translates_like_its_model(precision, stored, trained, tmp_path):
    result = CliRunner().invoke(
        app, ["export", str(trained[0]), "-o", str(tmp_path), "--precision", precision]
    )
    assert result.exit_code == 0, result.exception
    assert {path.name for path in tmp_path.iterdir()} == {
        "config.json",
        "weights.safetensors",
        "vocabulary.model",
        "README.md",
    }
    assert safetensors.torch.load_file(tmp_path / "weights.safetensors")["embed.weight"].dtype == stored
    with Translator.load(tmp_path, device="cpu", settings=EngineSettings(path="reference")) as translator:
        (found,) = translator.translate(["Two black dogs saw one cat."], "en", "vi")
    assert found.text == "Hai con chó đen đã thấy một con mèo."


def test_an_export_overwrites_nothing_unasked(trained, tmp_path):
    export(trained[0], tmp_path)
    with pytest.raises(InputError, match="--overwrite"):
        export(trained[0], tmp_path)
    export(trained[0], tmp_path, "float32", overwrite=True)
    for model, out in ((tmp_path, tmp_path), (tmp_path, trained[0])):
        with pytest.raises(InputError, match="new folder"):
            export(model, out, overwrite=True)


def test_a_dry_run_reports_and_writes_nothing(few, tmp_path):
    (tmp_path / "pairs.tsv").write_text("A dog.\tChó.\nA dog.\tChó.\nA cat.\tMèo.\n", "utf-8")
    more = ["--train", str(tmp_path / "pairs.tsv"), "--train", str(few / "train"), "--dry-run"]
    result = CliRunner().invoke(app, [*arguments(few, tmp_path / "out"), *more])
    assert "en-vi: 302 training and 4 validation pairs" in result.output  # a corpus named twice counts twice
    assert not (tmp_path / "out").exists()


@pytest.mark.parametrize(
    ("changes", "message"),
    [
        (["model.max_length=4"], "validation pair is over 4 tokens"),
        (["vocabulary.size=20"], r"set vocabulary.size to at least \d\d"),
    ],
)
def test_settings_that_do_not_fit_the_corpus_are_explained(changes, message, few, tmp_path):
    with pytest.raises(InputError, match=message):
        run(few, tmp_path, *changes)


def test_a_corpus_that_is_all_validation_is_refused(few, tmp_path):
    for name in ("train.en", "train.vi", "valid.en", "valid.vi"):
        (tmp_path / name).write_bytes((few / name.replace("train", "valid")).read_bytes())
    with pytest.raises(InputError, match="No training pairs are left for en-vi"):
        run(tmp_path, tmp_path / "out")


def test_training_needs_only_the_core_libraries(few, tmp_path):
    absent = ["fastapi", "uvicorn", "matplotlib", "sacremoses", "transformers", "httpx"]
    program = (
        f"import sys; sys.modules.update(dict.fromkeys({absent})); import phraseattn.cli.main as m; m.main()"
    )
    command = [sys.executable, "-c", program, *arguments(few, tmp_path, "training.steps=2")]
    result = subprocess.run(command, capture_output=True, text=True)
    assert result.returncode == 0, result.stderr
    assert (tmp_path / "log.jsonl").exists() and load_model(tmp_path).config.directions


@pytest.mark.cuda
@pytest.mark.parametrize("recipe", ["phraseattn", "rnnsearch"])
def test_a_gpu_learns_and_resumes(recipe, easy, tmp_path):
    run(easy, tmp_path, *QUICK, recipe=recipe, device="cuda")
    summary = run(easy, tmp_path, *QUICK, "training.steps=400", recipe=recipe, device="cuda")
    assert summary.steps == 400 and summary.best_bleu > 90
