"""The training loop: steps, the log, validation, the best weights and checkpoints."""

import dataclasses
import json
import math
import os
import time
from collections.abc import Callable
from contextlib import closing
from dataclasses import dataclass
from pathlib import Path

from phraseattn.model.atomic import write_atomically
from phraseattn.model.errors import PhraseAttnError
from phraseattn.model.folder import Model, save_model
from phraseattn.training.artifacts.checkpoint import CHECKPOINT, Checkpoint, Entry, Progress, save_checkpoint
from phraseattn.training.artifacts.curves import draw_curves
from phraseattn.training.data.batches import Batch, BatchStream, Position
from phraseattn.training.data.dataset import HeldOut
from phraseattn.training.loop.display import Display
from phraseattn.training.loop.distributed import Group
from phraseattn.training.loop.optimiser import learning_rate
from phraseattn.training.loop.step import Stepper
from phraseattn.training.loop.validation import validate
from phraseattn.training.recipe import TrainingSettings

LOG, CURVES = "log.jsonl", "curves.svg"
STEPS_BETWEEN_ENTRIES = 20
STEPS_AHEAD = 4
"""Of the device: enough to keep it busy while the host takes in a window of batches."""


class DivergenceError(PhraseAttnError):
    """The loss is no longer finite."""


@dataclass
class Trainer:
    model: Model
    stepper: Stepper
    stream: BatchStream
    held_out: HeldOut
    checkpoint: Checkpoint
    """Its tensors are the stepper's own, so it is always up to date."""
    folder: Path
    display: Display
    write_card: Callable[[Progress], str]

    def __post_init__(self) -> None:
        self.progress = self.checkpoint.progress
        self.settings = self.stepper.settings
        self.group = self.stepper.group
        self._saved_step, self._saved_at = self.progress.steps, time.monotonic()
        self._restart_clock()

    def run(self, validate_first: bool) -> None:
        progress, settings = self.progress, self.settings
        if self.group.leads:  # lines after the checkpoint are about to be written again
            write_atomically(self.folder / LOG, b"".join(map(_line, progress.log)))
        if validate_first:
            self._validate()
        share = progress.share_of(settings)
        batches = self.stream.read(
            Position(progress.window, progress.batch), preparing_workers(settings, self.group)
        )
        self.stepper.warm_up()
        with closing(batches), self.display.bar(share):
            self._restart_clock()
            while share < 1:
                rate = learning_rate(settings, progress.steps, share)
                self._step(*next(batches), rate)
                before, share = share, progress.share_of(settings)
                validation_due = int(share * settings.validations) > int(before * settings.validations)
                waited = self.group.agree(time.monotonic() - self._saved_at)
                checkpoint_due = validation_due or waited >= settings.checkpoint_seconds
                entry_due = validation_due or progress.steps % STEPS_BETWEEN_ENTRIES == 0
                if entry_due or checkpoint_due or self.stepper.device.type == "cpu":
                    self._read_loss(share)
                if entry_due:
                    self._log_loss(rate)
                if validation_due:
                    self._validate()
                if checkpoint_due:
                    self._save()
                    self._restart_clock()

    def _step(self, batch: Batch, position: Position, passes: float, rate: float) -> None:
        progress = self.progress
        self.stepper.step(batch, progress.steps, rate)
        progress.steps, progress.passes = progress.steps + 1, passes
        progress.window, progress.batch = position
        progress.target_tokens += batch.tokens
        progress.unlogged_tokens += batch.tokens
        self.stepper.wait(STEPS_AHEAD)
        self._count_time()

    def _read_loss(self, share: float) -> None:
        progress = self.progress
        progress.unlogged_loss += self.stepper.take_loss()
        self._require_finite(progress.unlogged_loss)
        loss = progress.unlogged_loss / progress.unlogged_tokens
        self.display.advance(share, progress.steps, loss, progress.target_tokens / progress.seconds)

    def _log_loss(self, rate: float) -> None:
        progress = self.progress
        loss = progress.unlogged_loss / progress.unlogged_tokens
        self._log({"loss": loss, "learning_rate": rate, "target_tokens": progress.target_tokens})
        progress.unlogged_loss, progress.unlogged_tokens = 0.0, 0

    def _validate(self) -> None:
        progress = self.progress
        scores = validate(self.model, self.held_out) if self.group.leads else {}
        scores |= {name: self.group.agree(scores.get(name, 0.0)) for name in ("valid_loss", "bleu")}
        self._require_finite(scores["valid_loss"])
        entry = self._log(scores)
        improved = progress.best is None or _merit(entry) > _merit(progress.best)
        progress.best = entry if improved else progress.best
        if not self.group.leads:
            return
        if improved:
            save_model(dataclasses.replace(self.model, card=self.write_card(progress)), self.folder)
        if picture := draw_curves(progress.log):
            write_atomically(self.folder / CURVES, picture)
        bleu = ", ".join(f"{name} {score:.2f}" for name, score in entry["bleu_by_direction"].items())
        self.display.say(
            f"Validation at step {progress.steps:,}: loss {entry['valid_loss']:.3f}, BLEU {bleu}"
            + (" (best so far)" if improved else "")
        )

    def _save(self) -> None:
        # A step's loss is known before its update, so the last update has not been vouched for.
        self._require_finite(float(sum(tensor.sum() for tensor in self.checkpoint.tensors.values())))
        if self.group.leads:
            save_checkpoint(self.checkpoint, self.folder)
        self._saved_step, self._saved_at = self.progress.steps, time.monotonic()

    def _log(self, values: Entry) -> Entry:
        progress = self.progress
        entry = {"step": progress.steps, "passes": progress.passes, "seconds": progress.seconds} | values
        progress.log.append(entry)
        if self.group.leads:
            with (self.folder / LOG).open("ab") as file:
                file.write(_line(entry))
        return entry

    def _require_finite(self, value: float) -> None:
        if not math.isfinite(value):
            lower = min(1e-3, self.settings.learning_rate / 3)
            raise DivergenceError(
                f"The loss was not finite by step {self.progress.steps}, so training stopped and left "
                f"{self.folder / CHECKPOINT} as it was at step {self._saved_step}; go on from there with a "
                f"lower rate, as in --set training.learning_rate={lower:.1g}."
            )

    def _restart_clock(self) -> None:
        self._clock = time.monotonic(), time.process_time()

    def _count_time(self) -> None:
        wall, cpu = self._clock
        self._restart_clock()
        self.progress.seconds += self.group.agree(self._clock[0] - wall)
        self.progress.cpu_seconds += self._clock[1] - cpu


def preparing_workers(settings: TrainingSettings, group: Group) -> int:
    if settings.workers is not None:
        return settings.workers
    return max(1, min(6, (os.cpu_count() or 1) // group.size - 1)) if group.device.type == "cuda" else 0


def _merit(entry: Entry) -> tuple[float, float]:
    return entry["bleu"], -entry["valid_loss"]


def _line(entry: Entry) -> bytes:
    return json.dumps(entry).encode() + b"\n"
