import pytest

from phraseattn.inference import Translator


@pytest.fixture(scope="package")
def translator():
    with Translator.load("en-vi", device="cpu") as loaded:
        yield loaded
