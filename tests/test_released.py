"""A program written against a release keeps working: today's code offers all that the release offered."""

import ast
import re
import subprocess
import sys
from pathlib import Path

import pytest

from phraseattn import inference
from tests import interfaces
from tests.server import Server

RELEASED = Path(__file__).parent / "fixtures/released/0.1.0.txt"

# What the OpenAPI document leaves out.
OTHER_ROUTES = (
    *("GET /", "HEAD /", "GET /docs", "GET /openapi.json", "HEAD /health/live", "HEAD /health/ready"),
    *("POST /v2/languages", "POST /v2/usage", "POST /libre/languages", "GET /libre/health"),
)
WARNINGS = """
sentence_split span_repaired number_repaired loop_stopped invention_removed doubtful untranslated
same_language unsupported_language mixed_languages language_guessed
unfinished_markup malformed_message plural_forms catalogue_language
"""
ERRORS = """
malformed:400 unauthorized:401 not_found:404 method_not_allowed:405 slow_body:408 too_large:413 invalid:422
rate_limited:429 client_left:499 internal:500 queue_full:503 draining:503 unavailable:503 deadline:504
"""


@pytest.fixture(scope="module")
def server():
    with Server(model="en-vi") as running:
        yield running


@pytest.fixture(scope="module")
def today(server):
    return interfaces.statements(server)


def released(topic):
    return set(re.search(rf"\[{topic}\]\n(.*?)\n(?:\[|\Z)", RELEASED.read_text(), re.DOTALL)[1].splitlines())


@pytest.mark.parametrize("topic", ["python", "commands", "settings", "routes", "metrics"])
def test_all_that_was_offered_is_offered_and_nothing_more_is_required(today, topic):
    then = released(topic)
    assert len(then) > 20
    assert sorted(line for line in then - today[topic] if " requires " not in line) == []
    demands = [line for line in today[topic] - then if " requires " in line]
    owners = {line: line.partition(" requires ")[0] + " " for line in demands}
    assert sorted(line for line in demands if any(old.startswith(owners[line]) for old in then)) == []


@pytest.mark.parametrize("route", OTHER_ROUTES)
def test_the_routes_outside_the_openapi_document_answer(server, route):
    assert server.client.request(*route.split()).status_code == 200


def source_nodes(package):
    for path in (Path(inference.__file__).resolve().parents[1] / package).rglob("*.py"):
        yield from ast.walk(ast.parse(path.read_bytes()))


def test_the_warning_codes_are_in_use():
    """Each stage's own tests say when a code is given; this one says that none was renamed."""
    strings = {node.value for node in source_nodes("inference") if isinstance(node, ast.Constant)}
    assert set(WARNINGS.split()) - strings == set()


def test_the_error_codes_have_their_statuses():
    rows = {
        f"{key.value}:{value.value}"
        for table in source_nodes("service")
        if isinstance(table, ast.Dict)
        for key, value in zip(table.keys, table.values, strict=True)
        if isinstance(key, ast.Constant) and isinstance(value, ast.Constant)
    }
    assert set(ERRORS.split()) - rows == set()


def test_the_toy_corpus_is_written_by_its_module(tmp_path):
    subprocess.run([sys.executable, "-m", "phraseattn.training.toy", tmp_path / "toy"], check=True)
    assert any((tmp_path / "toy").iterdir())
