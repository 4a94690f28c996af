"""The manual's examples run as they are written, and its links lead somewhere.

A `console` block needs no network or GPU. Those that train are in `tests/training/test_tutorials.py`.
"""

import json
import os
import re
import shutil
import subprocess
import sys
from pathlib import Path

import pytest
from markdown_it import MarkdownIt

from tests.server import Server

ROOT = Path(__file__).parents[1]
FOLDERS = ("docs", "scripts", "corpora", "benchmarks", "model", "inference")
PAGES = [ROOT / "README.md", *(page for name in FOLDERS for page in sorted((ROOT / name).rglob("*.md")))]
RUN_ELSEWHERE = ("training.md", "models.md", "evaluation.md", "localising.md")
END = "-- end of command --"


def blocks(page, language):
    return re.findall(rf"```{language}\n(.*?)```", page.read_text("utf-8"), re.DOTALL)


def run_console(page, folder, port=8000):
    """Each command with what it printed. They share one shell, in a folder that stands for the checkout."""
    if not shutil.which("curl"):
        pytest.skip("needs curl")
    for name in ("docs", "corpora"):
        shutil.copytree(ROOT / name, folder / name)
    commands = re.findall(r"^\$ (.*)", "".join(blocks(page, "console")), re.MULTILINE)
    script = "".join(f"{command}\necho {END}\n" for command in commands).replace(":8000", f":{port}")
    environment = os.environ | {
        "PATH": f"{Path(sys.executable).parent}:{os.environ['PATH']}",
        "no_proxy": "*",
    }
    done = subprocess.run(
        ["bash", "-eo", "pipefail", "-c", f"exec 2>&1\n{script}"],
        cwd=folder,
        env=environment,
        capture_output=True,
        text=True,
    )
    assert done.returncode == 0, done.stdout
    return list(zip(commands, done.stdout.split(f"{END}\n"), strict=False))


@pytest.fixture(scope="module")
def server():
    with Server() as running:
        yield running


def name_of(page):
    return str(page.relative_to(ROOT))


@pytest.mark.parametrize(
    "page",
    [page for page in PAGES if blocks(page, "console") and page.name not in RUN_ELSEWHERE],
    ids=name_of,
)
def test_the_commands_run_and_replies_have_the_fields_shown(page, server, tmp_path):
    for command, printed in run_console(page, tmp_path, server.port):
        if shown := re.search(rf"^\$ {re.escape(command)}\n(\{{.*)", page.read_text("utf-8"), re.MULTILINE):
            assert re.findall(r'"(\w+)":', printed) == re.findall(r'"(\w+)":', shown[1])


@pytest.mark.parametrize("name", ["library.md", "clients.md"])
def test_the_python_examples_print_vietnamese(name, server, capsys):
    for block in blocks(ROOT / "docs" / name, "python"):
        exec(block.replace(":8000", f":{server.port}"), {})
        assert capsys.readouterr().out.startswith("Tôi ")


def test_the_localising_tutorial_keeps_the_correction_and_translates_the_change(tmp_path):
    printed = [output for _, output in run_console(ROOT / "docs/tutorials/localising.md", tmp_path)]
    first, last = json.loads(printed[2]), json.loads(printed[-1])
    assert "giỏ hàng" in first["cart"] and "{name}" in first["greeting"] and "hủy" not in first["shipped"]
    assert last == first | {"checkout": "Mua ngay", "shipped": last["shipped"]}
    assert re.search("hủy|huỷ", last["shipped"])
    help_pages = tmp_path / "shop/help/vi"
    assert "(returns.md#refunds)" in (help_pages / "index.md").read_text("utf-8")
    assert 'id="refunds"' in (help_pages / "returns.md").read_text("utf-8")


def anchors(page):
    headings = re.findall(r"^#+ (.*)", page.read_text("utf-8"), re.MULTILINE)
    return {re.sub(r"[^\w -]", "", heading.lower()).replace(" ", "-") for heading in headings}


@pytest.mark.parametrize("page", PAGES, ids=name_of)
def test_every_link_resolves(page):
    html = MarkdownIt().enable("table").render(page.read_text("utf-8"))
    for link in re.findall(r'<(?:a href|img src)="(?!https?:)([^"]*)', html):
        path, _, anchor = link.partition("#")
        target = page.parent / path if path else page
        assert target.exists() and (not anchor or anchor in anchors(target)), link
