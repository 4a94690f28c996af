"""Training speed in target tokens a second, with start-up timed apart.

python benchmarks/training.py small --direction en-vi --train data/iwslt15-en-vi/train.tok
"""

import itertools
import time
from collections.abc import Iterator
from contextlib import closing
from typing import Annotated

import torch
import typer

from phraseattn.model.config import Direction
from phraseattn.training.data.batches import Batch, Batcher, BatchStream, Position
from phraseattn.training.data.dataset import read_data
from phraseattn.training.data.store import ExampleStore
from phraseattn.training.data.subwords import learn_vocabulary
from phraseattn.training.loop.distributed import Group, join_group
from phraseattn.training.loop.initial import new_model
from phraseattn.training.loop.optimiser import learning_rate
from phraseattn.training.loop.step import Stepper
from phraseattn.training.loop.trainer import STEPS_AHEAD, preparing_workers
from phraseattn.training.recipe import load_recipe


def main(
    recipe_name: Annotated[str, typer.Argument(metavar="RECIPE")],
    direction: Annotated[list[str], typer.Option()],
    train: Annotated[list[str], typer.Option(metavar="CORPUS")],
    set_: Annotated[list[str] | None, typer.Option("--set", metavar="KEY=VALUE")] = None,
    seconds: Annotated[float, typer.Option(help="How long to time.")] = 30,
    device: str = "auto",
) -> None:
    """Times the steps of `phraseattn train`, the preparation of their data included."""
    recipe, directions = load_recipe(recipe_name, set_ or ()), list(map(Direction.parse, direction))
    with join_group(device) as group, closing(ExampleStore()) as store:
        sentences = read_data(directions, train, (), store).sentences(recipe)
        vocabulary = learn_vocabulary(sentences, [pair.target for pair in directions], recipe.vocabulary.size)
        network = new_model(recipe.name, recipe, directions, vocabulary).network.to(group.device)
        stepper = Stepper(network, recipe.training, group)
        batcher = Batcher(vocabulary, network.config, recipe.training.batch_tokens, stepper.fixed_shapes)
        stream = BatchStream(store, batcher, recipe)
        start_up = _start(stepper, stream[0])
        with closing(stream.read(Position(), preparing_workers(recipe.training, group))) as reader:
            report = _time_steps(stepper, (batch for batch, _, _ in reader), seconds, group)
    if group.leads:
        print(f"{recipe.name} on {group}, PyTorch {torch.__version__}, {torch.get_num_threads()} threads")
        print(f"{start_up:.1f} s to start (compiling, capturing and a first step)\n{report}")


def _start(stepper: Stepper, batches: list[Batch]) -> float:
    start = time.perf_counter()
    shapes = {batch.source.shape: batch for batch in batches}
    for batch in shapes.values() if stepper.fixed_shapes else batches[:1]:
        stepper.step(batch, 0, 0.0)
    stepper.take_loss()
    return time.perf_counter() - start


def _time_steps(stepper: Stepper, batches: Iterator[Batch], seconds: float, group: Group) -> str:
    batches = itertools.chain([next(batches)], batches)  # the first window is part of starting
    tokens = places = steps = 0
    start = time.perf_counter()
    while group.agree(time.perf_counter() - start) < seconds:
        batch = next(batches)
        stepper.step(batch, steps, learning_rate(stepper.settings, steps, 0.0))
        stepper.wait(STEPS_AHEAD)
        tokens, places, steps = tokens + batch.tokens, places + batch.labels.size, steps + 1
    loss = stepper.take_loss() / tokens  # this waits for the device
    speed = tokens / (time.perf_counter() - start)
    padding = 1 - tokens / places
    return f"{speed:,.0f} target tokens/s over {steps:,} steps; {padding:.1%} padding; loss {loss:.2f}"


if __name__ == "__main__":
    typer.run(main)
