import pytest

from phraseattn.training.toy import toy_pairs, write_toy_corpus


@pytest.fixture(scope="session")
def toy(tmp_path_factory):
    folder = tmp_path_factory.mktemp("toy")
    write_toy_corpus(folder)
    return folder


@pytest.fixture(scope="session")
def few(tmp_path_factory):
    """So few pairs that a short run makes several passes."""
    folder, pairs = tmp_path_factory.mktemp("few"), toy_pairs(154)
    for name, part in (("train", pairs[4:]), ("valid", pairs[:4])):
        for side, language in enumerate(("en", "vi")):
            (folder / f"{name}.{language}").write_text("".join(f"{pair[side]}\n" for pair in part), "utf-8")
    return folder
