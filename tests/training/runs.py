"""Short runs on the toy corpus."""

import json
import sys

import torch

from phraseattn.training.artifacts.checkpoint import load_checkpoint
from phraseattn.training.recipe import load_recipe
from phraseattn.training.run import train

SMALL = [
    "model.width=32",
    "model.feed_forward=64",
    "model.heads=2",
    "model.encoder_layers=1",
    "model.decoder_layers=1",
    "training.batch_tokens=300",
    "training.validations=2",
    "training.validation_sentences=4",
    "vocabulary.size=200",
]
RANDOM = [
    "model.dropout=0.1",
    "noise.bpe_dropout=0.05",
    "noise.word_dropout=0.05",
    "noise.placeholders=0.3",
    "noise.quotes=0.3",
]


def write_corpus(folder, pairs, held_out, languages=("en", "vi")):
    for name, part in (("train", pairs[held_out:]), ("valid", pairs[:held_out])):
        for side, language in enumerate(languages):
            (folder / f"{name}.{language}").write_text("".join(f"{pair[side]}\n" for pair in part), "utf-8")
    return folder


def run(corpus, out, *changes, recipe="tiny", directions=("en-vi",), device="cpu", **options):
    settings = load_recipe(recipe, [*SMALL, *changes] if "init" not in options else changes)
    return train(settings, directions, corpus / "train", corpus / "valid", out, device=device, **options)


def arguments(corpus, out, *changes):
    """Of the command that `run` stands for."""
    files = ["--train", corpus / "train", "--valid", corpus / "valid", "--out", out]
    settings = [f"--set={change}" for change in (*SMALL, *changes)]
    return ["train", "tiny", "--direction", "en-vi", "--device", "cpu", *map(str, files), *settings]


def command(corpus, out, *changes):
    return [sys.executable, "-m", "phraseattn.cli", *arguments(corpus, out, *changes)]


def log(folder):
    """Without the times."""
    entries = map(json.loads, (folder / "log.jsonl").read_text().splitlines())
    return [{key: value for key, value in entry.items() if key != "seconds"} for entry in entries]


def assert_same_state(first, second, tolerance=0):
    expected, actual = load_checkpoint(first).tensors, load_checkpoint(second).tensors
    torch.testing.assert_close(actual, expected, rtol=0, atol=tolerance)
