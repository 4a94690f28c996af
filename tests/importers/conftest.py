import shutil
from types import SimpleNamespace

import pytest


@pytest.fixture(scope="session")
def marian(tmp_path_factory):
    """An English-German model as transformers saves it, and its import."""
    from phraseattn.model.importers.importing import import_model
    from tests.importers.building import save_marian

    root = tmp_path_factory.mktemp("marian")
    model, tokenizer = save_marian(root / "original")
    import_model(root / "original", root / "en-de")
    return SimpleNamespace(
        folder=root / "original", model=model, tokenizer=tokenizer, imported=root / "en-de"
    )


@pytest.fixture
def original(marian, tmp_path):
    """A copy of transformers' folder, for a test to change."""
    return shutil.copytree(marian.folder, tmp_path / "original")
