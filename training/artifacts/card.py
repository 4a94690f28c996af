"""The card of a trained model."""

import json
from collections.abc import Mapping
from pathlib import Path
from typing import Any

from phraseattn.model.folder import Model
from phraseattn.training.artifacts.checkpoint import Progress
from phraseattn.training.data.dataset import TrainingData


def write_card(
    model: Model, settings: Mapping[str, Any], data: TrainingData, initial: Model | None, progress: Progress
) -> str:
    assert progress.best is not None
    best = progress.best
    parameters = sum(parameter.numel() for parameter in model.network.parameters())
    scores = "\n".join(f"| {name} | {score:.2f} |" for name, score in best["bleu_by_direction"].items())
    # A card is made to be shared, so it holds neither whole paths nor sentences.
    corpora = "\n".join(
        f"| {Path(*Path(corpus.name).parts[-2:])} | {', '.join(map(str, corpus.directions))} "
        f"| {kept:,} | {corpus.repeats} |"
        for corpus, kept in data.kept
    )
    recipe = "\n".join(
        f"{name} = {json.dumps(value)}"
        for name, value in settings.items()
        if "." in name and value is not None and "vocabulary_size" not in name
    )
    origin = f" It was fine-tuned from `{initial.config.name}`, whose card is at the end." if initial else ""
    card = f"""# {model.config.name}

A translation model for {", ".join(model.config.directions)} with {parameters:,} parameters, made by \
`phraseattn train`.
These are the weights of step {best["step"]:,}, after {best["passes"]:.1f} passes.{origin}

## Data

| Corpus | Directions | Pairs kept | Uses in a pass |
|---|---|---|---|
{corpora}

## Terms

The terms of the corpora above{" and of the initial model" if initial else ""} may apply to these weights. \
State them here before sharing the model.

## Scores

Cased sacreBLEU with greedy decoding, on the validation pairs. These pairs chose the weights, so measure a \
test set with `phraseattn evaluate` too.

| Direction | BLEU |
|---|---|
{scores}

## Weaknesses

It was tested on the validation pairs alone. Expect it to do worse on other subjects and styles.

## Recipe

```toml
{recipe}
```
"""
    quoted = "".join(f"> {line}\n" for line in initial.card.splitlines()) if initial else ""
    return f"{card}\n## The initial model\n\n{quoted}" if quoted else card
