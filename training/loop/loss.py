"""Cross-entropy with label smoothing."""

import torch
from torch import Tensor

from phraseattn.model.networks.network import Network
from phraseattn.training.data.batches import PADDING_LABEL

LOGITS_AT_ONCE = {"cpu": 2**21, "cuda": 2**27}
"""Logits are a step's largest tensor by far. On a CPU, this many stay in the cache."""


def loss_and_gradient(
    logits: Tensor, labels: Tensor, scale: Tensor, smoothing: float
) -> tuple[Tensor, Tensor]:
    """The summed loss of logits [N, V] without smoothing, and `scale` times the gradient of that with it.

    Autograd would pass over [N, V] several times more for the same result.
    """
    real = (labels != PADDING_LABEL)[:, None]
    labels = labels.clamp(min=0)[:, None]
    gradient = logits.softmax(-1, dtype=torch.float32)
    chosen = gradient.gather(1, labels)
    loss = -(chosen.clamp(min=torch.finfo(torch.float32).tiny).log() * real).sum()
    gradient.scatter_(1, labels, chosen - (1 - smoothing))
    gradient.sub_(smoothing / logits.shape[-1]).mul_(real * scale)
    return loss, gradient.to(logits.dtype)


def logit_chunks(network: Network, states: Tensor, labels: Tensor) -> list[tuple[Tensor, Tensor]]:
    """States [B, T, features] and labels [B, T], as runs of tokens whose logits are computed at once."""
    rows = max(256, LOGITS_AT_ONCE[states.device.type] // network.config.vocabulary_size)
    return list(zip(states.flatten(0, 1).split(rows), labels.flatten().split(rows), strict=True))
