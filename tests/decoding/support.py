import random

import pytest
import torch

from phraseattn.inference.decoding.backends.cpu.kernels import CpuKernels
from phraseattn.inference.decoding.backends.cpu.library import BUILDS, supported_builds
from phraseattn.inference.decoding.jobs import Job

TWINS = [*BUILDS, "triton-interpreter", pytest.param("triton", marks=pytest.mark.cuda)]


def twin_kernels(name):
    """The kernels, and the device of their tensors."""
    if name in BUILDS:
        if name not in supported_builds():
            pytest.skip(f"this processor cannot run the {name} kernels")
        return CpuKernels(name), "cpu"
    pytest.importorskip("triton")
    from phraseattn.inference.decoding.backends.cuda.kernels import TritonKernels

    if name == "triton":
        return TritonKernels(), "cuda"
    if torch.cuda.is_available():
        pytest.skip("the kernels run on the GPU instead")
    return TritonKernels(), "cpu"


def random_jobs(model, count, seed=0, longest=40, **options):
    generator, vocabulary = random.Random(seed), model.vocabulary
    return [
        Job(
            (
                *generator.choices(range(17, vocabulary.size), k=generator.randrange(longest)),
                vocabulary.end_id,
            ),
            vocabulary.start_id(generator.choice(["en", "vi"])),
            **({"max_length": generator.randint(3, 12)} | options),
        )
        for _ in range(count)
    ]


def full_pass(model, job, tokens):
    """Log-probabilities [len(tokens) + 1, V] of what follows each prefix, with no cache."""
    source = torch.tensor([job.source], device=model.network.device)
    target = source.new_tensor([[job.start, *tokens]])
    return model.network(source, source.new_tensor([len(job.source)]), target)[0].log_softmax(-1)


def rescore(model, job, tokens):
    chosen = [*tokens, model.vocabulary.end_id]
    return full_pass(model, job, tokens)[range(len(chosen)), chosen].sum().item()
