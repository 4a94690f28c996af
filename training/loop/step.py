"""One training step. The CPU calls the very functions that a GPU captures in graphs."""

from collections import deque
from contextlib import nullcontext
from dataclasses import dataclass
from functools import partial

import numpy
import torch
from torch import Tensor

from phraseattn.model.networks.network import Network
from phraseattn.model.networks.rnnsearch import RNNSearch
from phraseattn.model.networks.transformer import Layer
from phraseattn.training.data.batches import PADDING_LABEL, Batch
from phraseattn.training.loop import cpu
from phraseattn.training.loop.distributed import Group
from phraseattn.training.loop.graphs import GraphRecorder, Rehearser, Work
from phraseattn.training.loop.loss import logit_chunks, loss_and_gradient
from phraseattn.training.loop.optimiser import Optimiser, has_bfloat16
from phraseattn.training.recipe import TrainingSettings


@dataclass
class _Graphed:
    inputs: list[Tensor]
    replay: Work


class Stepper:
    """Nothing in a step reads a value back, so the host runs ahead of the device until `take_loss`."""

    def __init__(self, network: Network, settings: TrainingSettings, group: Group) -> None:
        self.network = network.train().requires_grad_(True)
        self.settings = settings
        self.group = group
        self.device = network.device
        self.mixed_precision = _uses_bfloat16(network, settings)
        self.optimiser = Optimiser(network, settings, self.mixed_precision)
        self.fixed_shapes = self.device.type == "cuda" or settings.compile
        self.recorder: GraphRecorder | Rehearser | None = Rehearser() if settings.compile else None
        if self.device.type == "cuda" and settings.cuda_graphs:
            self.recorder = GraphRecorder(self.device)
        self._scale = torch.zeros((), device=self.device)
        self._loss = torch.zeros((), device=self.device)
        self._graphs: dict[tuple[int, ...], _Graphed] = {}
        self._replay_update: Work | None = None
        self._events: deque[torch.cuda.Event] = deque()
        self._loss_and_gradient = loss_and_gradient
        if settings.compile:
            self._compile()

    def state(self) -> dict[str, Tensor]:
        """Every tensor that a step changes, not copied."""
        parts = {"network": self.network.state_dict(), "optimiser": self.optimiser.state()}
        return {
            f"{part}.{name}": tensor for part, tensors in parts.items() for name, tensor in tensors.items()
        }

    def is_ready_for(self, batch: Batch) -> bool:
        return self.recorder is None or batch.source.shape in self._graphs

    def prepare(self, batch: Batch) -> None:
        """Captures the step for batches of this shape, leaving the weights and the optimiser as they were."""
        inputs = self._to_device(batch)
        backward = partial(self._backward, *inputs)
        if self.group.size == 1:
            replay = self._capture(partial(_in_turn, backward, self._update))
        else:  # the exchange of gradients stays outside the graphs, where any backend can do it
            replay = self._capture(backward)
            self._replay_update = self._replay_update or self._capture(self._update)
        self._graphs[batch.source.shape] = _Graphed(inputs, replay)

    def step(self, batch: Batch, number: int, rate: float) -> None:
        if not self.is_ready_for(batch):
            self.prepare(batch)
        self.optimiser.rate.fill_(rate)
        self._scale.fill_(1 / batch.tokens)
        self._seed(number)
        inputs = self._to_device(batch)
        if self.recorder is None:
            self._backward(*inputs)
            self.group.add_up(self.optimiser.gradient)
            self._update()
            return
        graph = self._graphs[batch.source.shape]
        for fixed, given in zip(graph.inputs, inputs, strict=True):
            fixed.copy_(given)
        graph.replay()
        if self._replay_update:
            self.group.add_up(self.optimiser.gradient)
            self._replay_update()

    def wait(self, steps_ahead: int = 0) -> None:
        """Until the device is at most that many steps behind, so that the host's clock measures training."""
        if self.device.type == "cuda":
            self._events.append(torch.cuda.current_stream(self.device).record_event())
            while len(self._events) > steps_ahead:
                self._events.popleft().synchronize()

    def take_loss(self) -> float:
        """The summed loss since the last call: not finite if any loss or gradient was not."""
        self.group.add_up(self._loss)
        loss = self._loss.item()
        self._loss.zero_()
        return loss

    def _backward(self, *batch: Tensor) -> None:
        tokens = self.settings.micro_batch_tokens
        tokens = tokens or (cpu.MICRO_BATCH_TOKENS if self.device.type == "cpu" else batch[0].numel())
        if self.fixed_shapes:
            rows = max(1, tokens // batch[0].shape[1])
            for part in zip(*(tensor.split(rows) for tensor in batch), strict=True):
                self._add_gradients(*part)
        else:
            attention = cpu.attention_as_products() if self.mixed_precision else nullcontext()
            with cpu.PredrawnDropout(), attention:
                for trimmed in cpu.micro_batches(batch, tokens, few_shapes=self.mixed_precision):
                    self._add_gradients(*trimmed)
        self.optimiser.collect_gradients()

    def _add_gradients(self, source: Tensor, lengths: Tensor, target: Tensor, labels: Tensor) -> None:
        network = self.network
        # Autocast can run cuDNN's GRU in float16, in which unscaled gradients vanish.
        with self._precision(self.mixed_precision and not isinstance(network, RNNSearch)):
            memory = network.encode(source, lengths)
        with self._precision(self.mixed_precision):
            states = network.decode(memory, target)
        gradients = []
        for chunk, chunk_labels in logit_chunks(network, states.detach(), labels):
            chunk.requires_grad_(True)
            with self._precision(self.mixed_precision):
                logits = network.logits(chunk)
            loss, gradient = self._loss_and_gradient(
                logits.detach(), chunk_labels, self._scale, self.settings.label_smoothing
            )
            logits.backward(gradient)
            self._loss += loss
            assert chunk.grad is not None
            gradients.append(chunk.grad)
        states.backward(torch.cat(gradients).view_as(states))

    def _update(self) -> None:
        self._loss += 0 * self.optimiser.update()  # a gradient that is not finite shows in the loss

    def _precision(self, mixed: bool) -> torch.autocast:
        # A cast cached during capture would be neither refreshed nor kept alive for the replays.
        return torch.autocast(self.device.type, torch.bfloat16, enabled=mixed, cache_enabled=False)

    def _seed(self, number: int) -> None:
        """Dropout depends on the step's number alone, so a checkpoint needs no generator state.

        A graph reads the generator's seed and offset at each replay.
        """
        entropy = numpy.random.SeedSequence([self.settings.seed, 2, number, self.group.rank])
        on_gpu = self.device.type == "cuda"
        generator = torch.cuda.default_generators[self.device.index] if on_gpu else torch.default_generator
        generator.manual_seed(int(entropy.generate_state(1)[0]))

    def _to_device(self, batch: Batch) -> list[Tensor]:
        """This process's rows. A share that comes up short is filled with a row that has no labels."""
        tensors = []
        rows = -(-len(batch.source) // self.group.size)
        for array, padding in zip(batch, (0, 1, 0, PADDING_LABEL), strict=True):
            own = torch.from_numpy(array[self.group.rank :: self.group.size])
            tensor = torch.full((rows, *own.shape[1:]), padding, pin_memory=self.device.type == "cuda")
            tensor[: len(own)] = own
            tensors.append(tensor.to(self.device, non_blocking=True))
        return tensors

    def _capture(self, work: Work) -> Work:
        assert self.recorder is not None
        tensors = [*self.state().values(), self._loss]
        saved = [tensor.clone() for tensor in tensors]
        replay = self.recorder.record(work)
        for tensor, before in zip(tensors, saved, strict=True):
            tensor.copy_(before)
        return replay

    def _compile(self) -> None:
        """Layers of a kind share their compiled code, so this costs far less than the whole network would."""
        torch._dynamo.config.recompile_limit = 256  # each bucket is compiled for its own shape
        self._loss_and_gradient = torch.compile(loss_and_gradient, dynamic=False)
        for module in self.network.modules():
            if isinstance(module, Layer):
                module.compile(dynamic=False)


def _uses_bfloat16(network: Network, settings: TrainingSettings) -> bool:
    if settings.precision != "auto":
        return settings.precision == "bfloat16"
    # A CPU would spend longer compiling a narrow network's products than computing them.
    return has_bfloat16(network.device) and (network.device.type == "cuda" or network.config.width >= 128)


def _in_turn(*works: Work) -> None:
    for work in works:
        work()
