"""The loss, the optimiser, and the step under the rules of a CUDA graph."""

import copy
import dataclasses
import gc
from types import SimpleNamespace
from unittest.mock import MagicMock

import numpy
import pytest
import torch
from torch.utils._python_dispatch import TorchDispatchMode
from torch.utils._pytree import tree_leaves

from phraseattn.model.config import Direction
from phraseattn.training.data.batches import PADDING_LABEL, Batcher
from phraseattn.training.data.store import Example
from phraseattn.training.loop import cuda
from phraseattn.training.loop.cpu import PredrawnDropout
from phraseattn.training.loop.distributed import Group
from phraseattn.training.loop.loss import loss_and_gradient
from phraseattn.training.loop.optimiser import Optimiser, learning_rate, orthogonalise
from phraseattn.training.loop.step import Stepper
from phraseattn.training.recipe import TrainingSettings
from tests.toy import ARCHITECTURES, toy_model

SETTINGS = TrainingSettings(steps=10, batch_tokens=120)


class RecordingOnCpu(TorchDispatchMode):
    """Does what a CUDA graph does: a replay repeats the same kernels on the same memory, with no Python."""

    def __init__(self):
        super().__init__()
        self.calls = []

    def __torch_dispatch__(self, function, types, args=(), kwargs=None):
        waits = {torch.Tag.data_dependent_output, torch.Tag.dynamic_output_shape} & set(function.tags)
        assert not waits, f"{function} would make the host wait for the device"
        assert function is not torch.ops.aten.lift_fresh.default, "a tensor would be copied from the host"
        result = function(*args, **kwargs or {})
        schema = function._schema
        if not function.is_view and (not schema.is_mutable or torch.Tag.inplace_view not in function.tags):
            # Later calls may reshape a tensor in place, so keep it as it is now.
            kept = torch.utils._pytree.tree_map_only(
                torch.Tensor, torch.Tensor.detach, (args, kwargs or {}, result)
            )
            self.calls.append((function, *kept))
        return result

    def replay(self):
        with torch.no_grad():
            for function, args, kwargs, result in self.calls:
                for old, new in zip(tree_leaves(result), tree_leaves(function(*args, **kwargs)), strict=True):
                    if old is not None and old.data_ptr() != new.data_ptr():
                        old.data.copy_(new)

    @staticmethod
    def warm(works):
        for work in works:
            work()

    @classmethod
    def record(cls, work):
        with cls() as recording:
            work()
        return recording.replay


def batches(model, fixed_shapes=True):
    """Of two shapes in turn, some with empty rows."""
    rng, words = numpy.random.default_rng(0), ["the", "dog", "cat", "sees", "chó", "mèo"]
    sides = ([" ".join(rng.choice(words, rng.integers(6, 19))) for _ in range(2)] for _ in range(25))
    batcher = Batcher(model.vocabulary, model.config.model, 120, fixed_shapes)
    found = list(batcher.batches(*batcher.encode([Example(*pair, Direction("en", "vi")) for pair in sides])))
    return [found[0], found[-1], found[1], found[-2]]


def take_steps(model, device="cpu", settings=SETTINGS, **attributes):
    stepper = Stepper(copy.deepcopy(model.network).to(device), settings, Group(torch.device(device)))
    vars(stepper).update({"fixed_shapes": True} | attributes)
    stepper.warm_up({batch.source.shape[1] for batch in batches(model)})
    losses = []
    for number, batch in enumerate(batches(model)):
        stepper.step(batch, number, 1e-3 * (number + 1))
        losses.append(stepper.take_loss())
    return losses, stepper.state()


def test_the_loss_and_its_gradient_are_autograds():
    logits = torch.randn(6, 11, generator=torch.Generator().manual_seed(0), requires_grad=True)
    labels = torch.tensor([3, 0, PADDING_LABEL, 10, 3, PADDING_LABEL])
    loss, gradient = loss_and_gradient(logits.detach(), labels, torch.tensor(0.25), 0.1)
    reference = torch.nn.functional.cross_entropy
    reference(logits, labels, ignore_index=PADDING_LABEL, label_smoothing=0.1).backward()
    torch.testing.assert_close(gradient, logits.grad)
    torch.testing.assert_close(loss, reference(logits, labels, ignore_index=PADDING_LABEL, reduction="sum"))


def test_adam_is_pytorchs_adamw_with_clipping():
    network = toy_model("transformer").network
    twin = copy.deepcopy(network)
    ours = Optimiser(network, dataclasses.replace(SETTINGS, optimiser="adam"))
    groups = [
        {"params": [p for p in twin.parameters() if p.ndim == 2], "weight_decay": 0.1},
        {"params": [p for p in twin.parameters() if p.ndim != 2], "weight_decay": 0},
    ]
    theirs, generator = (
        torch.optim.AdamW(groups, lr=0.01, betas=(0.9, 0.98)),
        torch.Generator().manual_seed(0),
    )
    for size in (1.0, 0.001, 0.1):
        for one, other in zip(network.parameters(), twin.parameters(), strict=True):
            one.grad = size * torch.randn(one.shape, generator=generator)
            other.grad = one.grad.clone()
        ours.collect_gradients()
        ours.rate.fill_(0.01)
        ours.update()
        torch.nn.utils.clip_grad_norm_(twin.parameters(), 1.0)
        theirs.step()
    torch.testing.assert_close(network.state_dict(), twin.state_dict())


def test_muon_is_pytorchs_muon():
    torch.manual_seed(0)
    network = torch.nn.ModuleList(
        torch.nn.Linear(*shape, bias=False) for shape in [(8, 24), (24, 8), (8, 24)]
    )
    twin, before = copy.deepcopy(network), copy.deepcopy(network.state_dict())
    ours = Optimiser(network, dataclasses.replace(SETTINGS, clip_norm=1e6))
    theirs = torch.optim.Muon(twin.parameters(), lr=0.01, weight_decay=0.1, adjust_lr_fn="match_rms_adamw")
    for _ in range(3):
        for one, other in zip(network.parameters(), twin.parameters(), strict=True):
            one.grad = torch.randn_like(one)
            other.grad = one.grad.clone()
        ours.collect_gradients()
        ours.rate.fill_(0.01)
        ours.update()
        theirs.step()
    for name, expected in twin.state_dict().items():  # PyTorch's orthogonalises in bfloat16
        assert (network.state_dict()[name] - expected).norm() < 0.03 * (expected - before[name]).norm()


def test_a_zero_gradient_stays_zero_when_orthogonalised():
    assert not orthogonalise(torch.zeros(2, 4, 6)).any()


@pytest.mark.parametrize(
    ("schedule", "steps", "progress", "share"),
    [
        ("linear", 0, 0.0, 1 / 300),
        ("linear", 149, 0.01, 0.5),
        ("linear", 10, 0.2, 1.0),  # a short run cuts the warm-up short
        ("linear", 5000, 0.6, 0.5),
        ("inverse-sqrt", 149, 0.01, 0.5),
        ("inverse-sqrt", 1199, 0.9, 0.5),
    ],
)
def test_the_schedules(schedule, steps, progress, share):
    settings = dataclasses.replace(SETTINGS, schedule=schedule)
    assert learning_rate(settings, steps, progress) == pytest.approx(3e-3 * share)


@pytest.mark.parametrize("architecture", ARCHITECTURES)
def test_replaying_recorded_kernels_equals_running_the_step(architecture):
    model = toy_model(architecture, dropout=0.1, encoder_layers=1, decoder_layers=1)
    assert len({batch.source.shape for batch in batches(model)}) >= 2
    torch.testing.assert_close(
        take_steps(model, recorder=RecordingOnCpu), take_steps(model), rtol=1e-4, atol=1e-5
    )


def test_every_bucket_is_warmed_before_any_is_captured_and_nothing_changes():
    model, calls = toy_model(encoder_layers=1, decoder_layers=1, max_length=24), []
    stepper = Stepper(model.network, SETTINGS, Group(torch.device("cpu")))
    stepper.fixed_shapes, before = True, copy.deepcopy(stepper.state())
    stepper.recorder = SimpleNamespace(
        warm=lambda works: calls.extend(work() or "warm" for work in works),
        record=lambda work: calls.append("record"),
    )
    stepper.warm_up()
    assert calls == ["warm"] * 4 + ["record"] * 3  # three buckets, and the update
    torch.testing.assert_close(stepper.state(), before, rtol=0, atol=0)


@pytest.mark.parametrize(("free", "rows"), [(10**9, [7]), (100_000, [4, 3]), (10, [2, 2, 2, 1])])
def test_the_micro_batch_follows_the_free_memory(free, rows, monkeypatch):
    """On a pretended GPU, where the probe's 96 tokens take 1,000 bytes each."""
    readings = {"mem_get_info": (free, 0), "memory_allocated": 500, "max_memory_allocated": 96_500}
    for name in (*readings, "empty_cache", "reset_peak_memory_stats"):
        monkeypatch.setattr(torch.cuda, name, lambda *_, name=name: readings.get(name))
    model, seen = toy_model(encoder_layers=1, decoder_layers=1, max_length=32), []
    stepper = Stepper(model.network, SETTINGS, Group(torch.device("cpu")))
    stepper.fixed_shapes, stepper.micro_batch_tokens = True, None
    stepper.warm_up()
    monkeypatch.setattr(stepper, "_add_gradients", lambda source, *_: seen.append(len(source)))
    stepper.step(batches(model)[1], 0, 0.0)
    assert seen == rows


def test_no_garbage_is_collected_during_a_capture(monkeypatch):
    for name in ("graph_pool_handle", "Stream", "CUDAGraph", "graph"):
        monkeypatch.setattr(torch.cuda, name, MagicMock())
    collecting = []
    cuda.GraphRecorder(torch.device("cpu")).record(lambda: collecting.append(gc.isenabled()))
    assert collecting == [False] and gc.isenabled()


def test_a_step_in_two_graphs_as_under_torchrun_equals_one(monkeypatch):
    model = toy_model(encoder_layers=1, decoder_layers=1)
    monkeypatch.setattr(Group, "add_up", lambda group, tensor: None)
    group = Group(torch.device("cpu"), 1, 2)
    replayed, eager = take_steps(model, group=group, recorder=RecordingOnCpu), take_steps(model, group=group)
    torch.testing.assert_close(replayed, eager, rtol=1e-4, atol=1e-5)


@pytest.mark.parametrize("architecture", ["phraseattn", "learning-phrase", "slot-attention", "rnnsearch"])
def test_bfloat16_follows_float32(architecture):
    model = toy_model(architecture, encoder_layers=1, decoder_layers=1)
    assert take_steps(model, mixed_precision=True)[0] == pytest.approx(take_steps(model)[0], rel=0.02)


def test_micro_batches_add_up_to_the_whole():
    model = toy_model()
    parts = take_steps(model, settings=dataclasses.replace(SETTINGS, micro_batch_tokens=40))
    assert parts[0] == pytest.approx(take_steps(model)[0], rel=1e-5)


@pytest.mark.parametrize("architecture", ["phraseattn", "learning-phrase", "rnnsearch"])
@pytest.mark.parametrize(("precision", "tolerance"), [("float32", 1e-4), ("bfloat16", 0.02)])
def test_the_cpus_trimmed_micro_batches_follow_whole_float32_ones(architecture, precision, tolerance):
    model = toy_model(architecture, encoder_layers=1, decoder_layers=1)
    settings = dataclasses.replace(SETTINGS, micro_batch_tokens=40, precision=precision)
    found, expected = take_steps(model, settings=settings, fixed_shapes=False)[0], take_steps(model)[0]
    assert found == pytest.approx(expected, rel=tolerance)
    assert precision == "float32" or found != pytest.approx(expected, rel=1e-6)


@pytest.mark.parametrize(("instructions", "width"), [(True, 128), (True, 32), (False, 128)])
def test_a_cpu_takes_bfloat16_where_that_is_faster(instructions, width, monkeypatch):
    monkeypatch.setattr(torch.cpu, "_is_avx512_bf16_supported", lambda: instructions)
    network = toy_model(width=width, encoder_layers=1, decoder_layers=1).network
    stepper = Stepper(network, SETTINGS, Group(torch.device("cpu")))
    assert stepper.mixed_precision == stepper.optimiser.bfloat16 == (instructions and width == 128)


def test_predrawn_dropout_keeps_the_mean_and_follows_the_seed():
    ones = torch.ones(300, 200, requires_grad=True)

    def dropped(seed, training=True):
        torch.manual_seed(seed)
        with PredrawnDropout():
            return torch.nn.functional.dropout(ones, 0.2, training)

    first = dropped(0)
    assert set(first.unique().tolist()) == {0, 1.25} and first.mean().item() == pytest.approx(1, abs=0.01)
    assert torch.equal(first, dropped(0)) and torch.equal(dropped(0, training=False), ones)
    assert ((first == 0) & (dropped(1) == 0)).float().mean() == pytest.approx(0.2**2, abs=0.005)
    assert torch.equal(torch.autograd.grad(first.sum(), ones)[0], first)


@pytest.mark.cuda
@pytest.mark.parametrize("architecture", ARCHITECTURES)
def test_cuda_graphs_follow_eager_steps_and_the_cpu(architecture):
    model = toy_model(architecture, dropout=0.1)
    eager = dataclasses.replace(SETTINGS, cuda_graphs=False)
    assert take_steps(model, "cuda:0")[0] == pytest.approx(take_steps(model, "cuda:0", eager)[0], rel=0.005)
    if architecture != "slot-attention":  # whose noise differs between devices
        model = toy_model(architecture)
        assert take_steps(model, "cuda:0")[0] == pytest.approx(take_steps(model)[0], rel=0.02)


@pytest.mark.cuda
def test_compiled_layers_follow_eager_ones():
    model, compiled = toy_model(), dataclasses.replace(SETTINGS, compile=True)
    assert take_steps(model, "cuda:0", compiled)[0] == pytest.approx(take_steps(model, "cuda:0")[0], rel=0.02)
