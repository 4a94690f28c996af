"""In CI, only missing hardware and a missing ../shared excuse a test."""

import shutil
import subprocess
import sys
from pathlib import Path

CASES = """
import pytest

def test_hardware(): pytest.skip("needs an NVIDIA GPU")
def test_data(shared): pass
def test_program(): pytest.skip("needs nginx")
@pytest.mark.skipif(True, reason="needs Chromium")
def test_marked(): pass
"""


def test_other_skips_fail_in_ci(tmp_path):
    folder = tmp_path / "project/tests"
    folder.mkdir(parents=True)
    shutil.copy(Path(__file__).with_name("conftest.py"), folder)
    (folder / "test_cases.py").write_text(CASES)
    (folder / "test_module.py").write_text("import pytest\npytest.importorskip('no_such_library')")
    command = [sys.executable, "-m", "pytest", "-q", "--continue-on-collection-errors"]
    for ci, summary in (("", "5 skipped"), ("true", "1 failed, 2 skipped, 2 errors")):
        environment = {"CI": ci, "PYTEST_DISABLE_PLUGIN_AUTOLOAD": "1"}
        done = subprocess.run(command, cwd=folder, env=environment, capture_output=True, text=True)
        assert done.stdout.splitlines()[-1].startswith(summary), done.stdout
