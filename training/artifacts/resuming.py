"""Whether a folder is free, and whether the run that it holds is the one being asked for."""

import dataclasses
import fcntl
import json
import os
from collections.abc import Iterator, Sequence
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import Any

from phraseattn.model.config import Direction, NetworkConfig
from phraseattn.model.errors import InputError
from phraseattn.model.folder import CARD, CONFIG, WEIGHTS, Model
from phraseattn.model.weights import checksum
from phraseattn.training.artifacts.checkpoint import CHECKPOINT, Checkpoint, load_checkpoint
from phraseattn.training.data.dataset import TrainingData
from phraseattn.training.loop.display import Display
from phraseattn.training.recipe import BUDGETS, Recipe, TrainingSettings

_FIXED = (
    "directions",
    "corpora",
    "initial model",
    "model.",
    "vocabulary.",
    "training.optimiser",
    "training.seed",
)
_IDLE_WHEN_FINISHED = (
    *BUDGETS,
    *("validations", "validation_sentences", "checkpoint_seconds"),
    *("micro_batch_tokens", "precision", "cuda_graphs", "compile", "workers"),
)


@contextmanager
def claim_folder(folder: Path) -> Iterator[None]:
    """Keeps other runs out. The system lifts the lock however this process ends."""
    theirs = [name for name in (CONFIG, WEIGHTS, CARD) if (folder / name).exists()]
    if theirs and not (folder / CHECKPOINT).exists():
        raise InputError(
            f"{folder} holds {theirs[0]} but no checkpoint; choose a new --out, so that nothing is lost."
        )
    folder.mkdir(parents=True, exist_ok=True)
    descriptor = os.open(folder, os.O_RDONLY)
    try:
        with suppress(OSError):  # some network file systems have no locks
            _lock(descriptor, folder)
        for leftover in folder.glob(".*.partial"):
            leftover.unlink()
        yield
    finally:
        os.close(descriptor)


def describe_run(
    recipe: Recipe, directions: Sequence[Direction], data: TrainingData, initial: Model | None
) -> dict[str, Any]:
    """Every setting by dotted name, as JSON holds it."""
    tables = dataclasses.asdict(recipe)
    tables["model"] = dataclasses.asdict(initial.config.model if initial else NetworkConfig()) | recipe.model
    settings = {
        "directions": list(map(str, directions)),
        "corpora": data.checksum,
        "detokeniser": "sacremoses" if any(any(corpus.tokenised) for corpus, _ in data.kept) else None,
        "initial model": initial and checksum(initial.network.state_dict()),
    }
    for table in ("model", "training", "noise") if initial else ("model", "vocabulary", "training", "noise"):
        settings |= {f"{table}.{key}": value for key, value in tables[table].items()}
    return json.loads(json.dumps(settings))


def earlier_run(
    folder: Path, settings: dict[str, Any], budget: TrainingSettings, display: Display
) -> Checkpoint | None:
    """The checkpoint to go on from, unless it holds no training yet."""
    checkpoint = load_checkpoint(folder)
    if checkpoint is None or checkpoint.progress.steps == 0:
        return None
    progress = checkpoint.progress
    finished = progress.share_of(budget) == 1
    if finished and progress.best is None:
        raise InputError(
            f"{folder} holds a run that is past this budget already; raise it, or choose a new --out."
        )
    # A setting that a later release adds is absent from the checkpoint, and so no change.
    changed = {name: old for name, old in checkpoint.settings.items() if settings.get(name) != old}
    if settings["detokeniser"] and "detokeniser" not in checkpoint.settings:
        changed.pop("corpora", None)  # an older release spaced a few of the same sentences differently
    for name, old in changed.items():
        values = f" ({old}, not {settings.get(name)})" if "." in name or name == "directions" else ""
        if name.startswith(_FIXED):
            raise InputError(
                f"{folder} holds a run that differs in its {name}{values}; "
                "repeat that run's command to resume it, or choose a new --out."
            )
        if finished and name.removeprefix("training.") not in _IDLE_WHEN_FINISHED:
            raise InputError(
                f"{folder} holds a finished run that differs in its {name}{values}; "
                "raise the budget to go on with it, or choose a new --out."
            )
    if finished:
        display.say(f"{folder} holds this run, finished. Raise its budget to train on.")
    else:
        changes = "".join(f", {name} from {old} to {settings[name]}" for name, old in changed.items())
        display.say(f"Resuming from step {checkpoint.progress.steps:,}{changes}.")
    return checkpoint


def _lock(descriptor: int, folder: Path) -> None:
    try:
        fcntl.flock(descriptor, fcntl.LOCK_EX | fcntl.LOCK_NB)
    except BlockingIOError:
        raise InputError(f"Another run is training into {folder}; stop it, or choose a new --out.") from None
