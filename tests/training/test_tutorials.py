"""The tutorials' commands run as they are written, but for two steps of training and no download."""

import json
import re
import runpy
import shlex
import sys
from pathlib import Path

import polib
import pytest
from typer.testing import CliRunner

from phraseattn.cli.main import app
from phraseattn.training.toy import toy_pairs
from tests.server import Server

SHORT = ["--set=training.steps=2", "--set=training.validations=1", "--set=training.validation_sentences=2"]


def commands(page, language, until):
    text = (Path(__file__).parents[2] / "docs" / page).read_text("utf-8").partition(until)[0]
    lines = "".join(re.findall(rf"```{language}\n(.*?)```", text, re.DOTALL)).replace("\\\n", "").splitlines()
    return [shlex.split(line.removeprefix("$ ")) for line in lines if language == "sh" or line[0] == "$"]


@pytest.fixture
def run(tmp_path, monkeypatch):
    """Runs a command in this process, in an empty folder, and returns what `phraseattn` printed."""
    monkeypatch.chdir(tmp_path)

    def run(words, stdin=None):
        match words:
            case ["echo", text, "|", *rest]:
                return run(rest, f"{text}\n")
            case ["python", "-m", module, *arguments]:
                monkeypatch.setattr(sys, "argv", [module, *arguments])
                monkeypatch.delitem(sys.modules, module, raising=False)
                with pytest.raises(SystemExit, match=r"^0$"):
                    runpy.run_module(module, run_name="__main__")
                return ""
        assert words[0] == "phraseattn"
        result = CliRunner().invoke(app, words[1:] + (SHORT if words[1] == "train" else []), input=stdin)
        assert result.exit_code == 0, (words, result.output, result.exception)
        return result.output

    return run


def test_a_first_run(run):
    _, training, translation = map(run, commands("training.md", "console", "## Options"))
    assert "Validation at step 2" in training and translation.endswith("\n")


def test_fine_tuning(run):
    download, split, *steps, serve, curl = commands(
        "tutorials/fine-tuning.md", "sh", "## Adding phrase blocks"
    )
    assert "apt-get" in download
    catalogue, path = polib.MOFile(), Path(split[3])
    catalogue.extend(polib.MOEntry(msgid=english, msgstr=vietnamese) for english, vietnamese in toy_pairs(40))
    path.parent.mkdir(parents=True)
    catalogue.save(path)
    *_, comparison = map(run, [split, *steps])
    assert "models/gimp" in comparison and "chrF" in comparison
    with Server(*serve[2:]) as server:
        reply = server.client.post(curl[1].removeprefix("localhost:8000"), json=json.loads(curl[-1]))
    assert reply.json()["translations"][0]["models"] == ["gimp"]
