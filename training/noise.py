"""What users type and corpora lack, added to both sides of a pair on the fly."""

import random

from phraseattn.training.recipe import NoiseSettings
from phraseattn.training.store import Example


def add_noise(example: Example, settings: NoiseSettings, placeholders: int, rng: random.Random) -> Example:
    return example
