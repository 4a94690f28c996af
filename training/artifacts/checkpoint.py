"""`checkpoint.safetensors`: all that a run needs to go on, in one file that is replaced atomically."""

import dataclasses
import json
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

import safetensors
import safetensors.torch
import torch
from torch import Tensor

from phraseattn.model.atomic import write_atomically
from phraseattn.model.errors import ModelFolderError
from phraseattn.model.weights import checksum
from phraseattn.training.recipe import TrainingSettings

CHECKPOINT = "checkpoint.safetensors"
CHECKPOINT_VERSION = 1

Entry = dict[str, Any]
"""A line of the log."""


@dataclass
class Progress:
    """Where a run stands, summed over all its starts."""

    steps: int = 0
    passes: float = 0.0
    window: int = 0
    batch: int = 0
    target_tokens: int = 0
    seconds: float = 0.0
    """In training steps and waiting for their data: not in validation, checkpoints or graph capture."""
    cpu_seconds: float = 0.0
    unlogged_loss: float = 0.0
    unlogged_tokens: int = 0
    best: Entry | None = None
    """The validation of the weights that the folder holds."""
    log: list[Entry] = field(default_factory=list)

    def share_of(self, budget: TrainingSettings) -> float:
        spent = (
            (self.steps, budget.steps),
            (self.passes, budget.passes),
            (self.seconds / 60, budget.minutes),
        )
        return min(1.0, max(used / allowed for used, allowed in spent if allowed is not None))


@dataclass
class Checkpoint:
    settings: dict[str, Any]
    """By dotted name, with checksums in place of the corpus and the initial model."""
    progress: Progress
    tensors: dict[str, Tensor]
    vocabulary: bytes
    """Empty where it is the initial model's."""

    def attach(self, state: dict[str, Tensor]) -> None:
        """Restores `state` if there is anything to restore, and from then on follows it."""
        for name, tensor in state.items() if self.tensors else ():
            tensor.copy_(self.tensors[name])
        self.tensors = state


def save_checkpoint(checkpoint: Checkpoint, folder: Path) -> None:
    run = {"settings": checkpoint.settings, "progress": dataclasses.asdict(checkpoint.progress)}
    tensors = {name: tensor.to("cpu", copy=True).contiguous() for name, tensor in checkpoint.tensors.items()}
    for name, content in (("run", json.dumps(run).encode()), ("vocabulary", checkpoint.vocabulary)):
        if content:
            tensors[name] = torch.frombuffer(bytearray(content), dtype=torch.uint8)
    header = {"format_version": str(CHECKPOINT_VERSION), "sha256": checksum(tensors)}
    write_atomically(folder / CHECKPOINT, safetensors.torch.save(tensors, header))


def load_checkpoint(folder: Path) -> Checkpoint | None:
    path = folder / CHECKPOINT
    if not path.exists():
        return None
    try:
        with safetensors.safe_open(path, "pt") as file:
            header = file.metadata() or {}
            if int(header["format_version"]) > CHECKPOINT_VERSION:
                raise ModelFolderError(
                    f"{path} has format version {header['format_version']} and this release reads up to "
                    f"{CHECKPOINT_VERSION}; upgrade PhraseAttn."
                )
            tensors = {name: file.get_tensor(name) for name in file.keys()}  # noqa: SIM118 (not a mapping)
        if checksum(tensors) != header["sha256"]:
            raise ValueError("its checksum is wrong")
        run = json.loads(tensors.pop("run").numpy().tobytes())
        vocabulary = tensors.pop("vocabulary").numpy().tobytes() if "vocabulary" in tensors else b""
        return Checkpoint(run["settings"], Progress(**run["progress"]), tensors, vocabulary)
    except (OSError, ValueError, KeyError, TypeError, safetensors.SafetensorError) as error:
        raise ModelFolderError(
            f"{path} is damaged ({error}); restore it, or train into a new folder with --init {folder}."
        ) from error
