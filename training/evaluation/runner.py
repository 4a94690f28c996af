"""Trains and tests each run of a study, going on from whatever its folder holds."""

import dataclasses
import hashlib
import json
import os
import platform
import re
from collections.abc import Callable, Sequence
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path

import torch

from phraseattn.model.atomic import write_atomically
from phraseattn.model.devices import choose_device
from phraseattn.model.folder import WEIGHTS
from phraseattn.model.typed import from_mapping, require
from phraseattn.training.evaluation.report import Outcome, write_report
from phraseattn.training.evaluation.study import Study, load_study
from phraseattn.training.evaluation.systems import (
    Benchmark,
    Decoding,
    read_translations,
    search_settings,
    translate,
    write_translations,
)
from phraseattn.training.run import train

TRANSLATIONS, RECORD = "test.txt", "test.json"


@dataclass(frozen=True)
class _Record:
    """How a run's translations were made. They are made again unless it all still holds."""

    sha256: str
    """Of the weights, the test set's sources and the beam size."""
    hardware: str
    decoding: Decoding
    format_version: int = 1


def run_study(
    file: Path,
    out: Path,
    overrides: Sequence[str] = (),
    device: str = "auto",
    say: Callable[[str], None] = print,
) -> str:
    """Returns the report. It is written after each new run too, for a study that is cut short."""
    require(
        os.environ.get("WORLD_SIZE", "1") == "1", "A study runs in one process; start it without torchrun."
    )
    study, runs = load_study(file, overrides)
    tests = {direction: Benchmark.read(study.test, direction) for direction in study.pairs}
    outcomes = []
    for number, run in enumerate(runs, 1):
        say(f"Run {number} of {len(runs)}: {run.system.name}, {run.direction}, seed {run.seed}.")
        folder, test = out / run.folder, tests[run.direction]
        summary = train(run.recipe, [str(run.direction)], study.train, [study.valid], folder, device=device)
        record, is_new = _tested(study, folder, test, device)
        translations = read_translations(folder / TRANSLATIONS, test)
        outcomes.append(Outcome(run, summary, record.hardware, record.decoding, translations))
        if is_new and number < len(runs):
            write_report(study, runs, outcomes, tests, out)
    return write_report(study, runs, outcomes, tests, out)


def _tested(study: Study, folder: Path, test: Benchmark, device: str) -> tuple[_Record, bool]:
    with (folder / WEIGHTS).open("rb") as weights:
        digest = hashlib.file_digest(weights, "sha256")
    digest.update(json.dumps([test.sources, study.beam_size]).encode())
    with suppress(FileNotFoundError, ValueError):
        record = from_mapping(_Record, json.loads((folder / RECORD).read_bytes()))
        if record.sha256 == digest.hexdigest() and (folder / TRANSLATIONS).exists():
            return record, False
    # The tuned paths do not cover every architecture, and would make the speeds incomparable.
    settings = dataclasses.replace(search_settings(study.beam_size), path="reference")
    translations, decoding = translate(folder, test, device, settings)
    record = _Record(digest.hexdigest(), _hardware(device), decoding)
    (folder / RECORD).unlink(missing_ok=True)
    write_translations(folder / TRANSLATIONS, translations)
    write_atomically(folder / RECORD, json.dumps(dataclasses.asdict(record), indent=2).encode() + b"\n")
    return record, True


def _hardware(name: str) -> str:
    device = choose_device(name)
    if device.type == "cuda":
        return f"GPU: {torch.cuda.get_device_name(device)}"
    processor = platform.processor() or platform.machine()
    with suppress(OSError):
        named = re.search(r"model name\s*: (.+)", Path("/proc/cpuinfo").read_text())
        processor = named[1] if named else processor
    return f"CPU: {processor}, threads: {torch.get_num_threads()}"
