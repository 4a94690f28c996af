"""A toy English–Vietnamese corpus, to try training without data: `python -m phraseattn.training.toy DIR`."""

import random
from pathlib import Path

import typer

from phraseattn.model.atomic import write_atomically

NUMBERS = {"one": "một", "two": "hai", "three": "ba", "four": "bốn", "five": "năm"}
ADJECTIVES = {"black": "đen", "white": "trắng", "small": "nhỏ", "big": "to", "young": "non", "fat": "béo"}
ANIMALS = {"dog": "chó", "cat": "mèo", "bird": "chim", "horse": "ngựa", "duck": "vịt", "pig": "lợn"}
VERBS = {"saw": "đã thấy", "followed": "đã theo", "will find": "sẽ tìm", "will chase": "sẽ đuổi"}


def toy_pairs(count: int, seed: int = 0) -> list[tuple[str, str]]:
    """Different pairs such as "Two black dogs saw one cat.", whose adjectives change places."""
    rng = random.Random(seed)
    pairs: dict[str, str] = {}
    while len(pairs) < count:
        english, vietnamese = zip(_animals(rng), rng.choice(list(VERBS.items())), _animals(rng), strict=True)
        pairs[" ".join(english).capitalize() + "."] = " ".join(vietnamese).capitalize() + "."
    return list(pairs.items())


def _animals(rng: random.Random) -> tuple[str, str]:
    number, animal = rng.choice(list(NUMBERS)), rng.choice(list(ANIMALS))
    adjectives = rng.sample(list(ADJECTIVES), rng.randint(0, 1))
    english = [number, *adjectives, animal if number == "one" else f"{animal}s"]
    vietnamese = [NUMBERS[number], "con", ANIMALS[animal], *(ADJECTIVES[word] for word in adjectives)]
    return " ".join(english), " ".join(vietnamese)


def write_toy_corpus(folder: Path) -> None:
    """Writes train, valid and test corpora of a toy English-Vietnamese task."""
    pairs = toy_pairs(4200)
    parts = {"train": pairs[200:], "valid": pairs[:100], "test": pairs[100:200]}
    files = {
        folder / f"{name}.{language}": "".join(f"{pair[side]}\n" for pair in part).encode()
        for name, part in parts.items()
        for side, language in enumerate(("en", "vi"))
    }
    for path, content in files.items():
        if path.exists() and path.read_bytes() != content:
            raise typer.BadParameter(f"{path} exists and is not the toy corpus; choose another folder.")
    folder.mkdir(parents=True, exist_ok=True)
    for path, content in files.items():
        write_atomically(path, content)


if __name__ == "__main__":
    typer.run(write_toy_corpus)
