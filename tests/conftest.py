import os
from pathlib import Path

import pytest

# Test processes run side by side, where spinning OpenMP threads would only slow each other down.
os.environ.setdefault("OMP_NUM_THREADS", "1")


def pytest_runtest_setup(item):
    if item.get_closest_marker("cuda"):
        import torch

        if not torch.cuda.is_available():
            pytest.skip("needs an NVIDIA GPU")


@pytest.fixture(scope="session")
def shared():
    """Corpora and reference outputs that are other people's work, and so lie outside the repository."""
    folder = Path(__file__).parents[2] / "shared"
    if not folder.is_dir():
        pytest.skip("needs the folder ../shared, which holds data that cannot be redistributed")
    return folder
