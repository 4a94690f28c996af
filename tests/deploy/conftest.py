import pytest

from tests.server import Server


@pytest.fixture(scope="session")
def server():
    with Server() as server:
        yield server
