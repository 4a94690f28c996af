"""Muon and AdamW, with the rate and the step count on the device, so that a CUDA graph can hold them."""

import math
from collections.abc import Iterator
from dataclasses import dataclass

import torch
from torch import Tensor, nn

from phraseattn.training.recipe import TrainingSettings

MOMENTUM = 0.95
BETAS = (0.9, 0.98)
EPSILON = 1e-8
WARMUP_SHARE = 0.2
"""Warm-up ends within this share of the budget, and the linear decay takes the rest."""


def learning_rate(settings: TrainingSettings, steps: int, progress: float) -> float:
    """The rate after `steps` steps and the share `progress` of the budget."""
    step, warmup = steps + 1, max(1, settings.warmup_steps)
    rise = min(1.0, max(step / warmup, progress / WARMUP_SHARE))
    if settings.schedule == "inverse-sqrt":
        return settings.learning_rate * min(rise, math.sqrt(warmup / step))
    return settings.learning_rate * min(rise, (1 - progress) / (1 - WARMUP_SHARE))


def has_bfloat16(device: torch.device) -> bool:
    """Whether it has instructions for it. GPUs before Ampere and older CPUs only emulate it, slowly."""
    if device.type == "cuda":
        return torch.cuda.get_device_capability(device) >= (8, 0)
    return device.type == "cpu" and torch.cpu._is_avx512_bf16_supported()


def orthogonalise(matrices: Tensor, bfloat16: bool = False) -> Tensor:
    """Five Newton–Schulz steps bring the singular values of each of [n, rows, columns] near 1."""
    tall = matrices.shape[1] > matrices.shape[2]
    x = matrices.mT if tall else matrices
    x = x / (torch.linalg.matrix_norm(x, keepdim=True) + 1e-7)
    x = x.bfloat16() if bfloat16 else x
    for _ in range(5):  # Keller Jordan's coefficients
        gram = x @ x.mT
        x = torch.baddbmm(x, torch.baddbmm(gram, gram, gram, beta=-4.7750, alpha=2.0315), x, beta=3.4445)
    return x.mT if tall else x


@dataclass(frozen=True)
class _Stack:
    """Matrices of one shape, side by side in the flat buffers."""

    span: slice
    shape: torch.Size


class Optimiser:
    """Muon takes the hidden matrices and AdamW the rest, or with `optimiser = "adam"` everything.

    Gradients and moments lie in flat buffers, so that an update is a few large kernels.
    """

    def __init__(self, network: nn.Module, settings: TrainingSettings, bfloat16: bool = False) -> None:
        self.settings = settings
        self.bfloat16 = bfloat16
        hidden: dict[torch.Size, dict[str, nn.Parameter]] = {}
        others = {}
        for name, parameter in network.named_parameters():
            is_table = name.split(".")[0] in ("embed", "source_embed", "output")
            if settings.optimiser == "muon" and parameter.ndim == 2 and not is_table:
                hidden.setdefault(parameter.shape, {})[name] = parameter
            else:
                others[name] = parameter
        self._named: dict[str, nn.Parameter] = {}
        self._stacks = []
        end = 0
        for shape, group in hidden.items():
            start, end = end, end + len(group) * shape.numel()
            self._stacks.append(_Stack(slice(start, end), shape))
            self._named |= group
        self._named |= others
        self._parameters: list[Tensor] = list(self._named.values())
        self._matrices = [parameter for parameter in self._parameters if parameter.ndim == 2]
        self._muon, self._adam = slice(0, end), slice(end, None)
        self._adam_names = list(others)

        self.gradient = self._parameters[0].new_zeros(sum(map(torch.numel, self._parameters)))
        self._gradients = dict(self._views(self.gradient, list(self._named)))
        self._mean = torch.zeros_like(self.gradient)
        self._square = torch.zeros_like(self.gradient[self._adam])
        self._count = self.gradient.new_zeros(())
        self.rate = self.gradient.new_zeros(())

    def state(self) -> dict[str, Tensor]:
        """Views by parameter name: saving them and copying into them is all that resuming takes."""
        return {
            "count": self._count,
            **{f"mean.{name}": view for name, view in self._views(self._mean, list(self._named))},
            **{f"square.{name}": view for name, view in self._views(self._square, self._adam_names)},
        }

    @torch.no_grad()
    def collect_gradients(self) -> None:
        """Moves the parameters' gradients into `gradient`."""
        parts = [torch.zeros_like(p) if p.grad is None else p.grad for p in self._parameters]
        torch.cat([part.flatten() for part in parts], out=self.gradient)
        for parameter in self._parameters:
            parameter.grad = None

    @torch.no_grad()
    def update(self) -> Tensor:
        """Returns the gradient's norm before clipping. `gradient` is overwritten with the step taken."""
        norm = torch.linalg.vector_norm(self.gradient)
        self.gradient *= (self.settings.clip_norm / (norm + 1e-6)).clamp(max=1)
        self._count += 1
        self._muon_direction()
        self._adam_direction()
        self.gradient *= self.rate
        torch._foreach_mul_(self._matrices, 1 - self.rate * self.settings.weight_decay)
        torch._foreach_sub_(self._parameters, list(self._gradients.values()))
        return norm

    def _muon_direction(self) -> None:
        gradient, mean = self.gradient[self._muon], self._mean[self._muon]
        mean.lerp_(gradient, 1 - MOMENTUM)
        gradient.lerp_(mean, MOMENTUM)  # Nesterov
        for stack in self._stacks:
            matrices = self.gradient[stack.span].view(-1, *stack.shape)
            # This gives the update AdamW's usual size, so that one rate serves both.
            matrices.copy_(orthogonalise(matrices, self.bfloat16)).mul_(0.2 * math.sqrt(max(stack.shape)))

    def _adam_direction(self) -> None:
        gradient, mean = self.gradient[self._adam], self._mean[self._adam]
        mean.lerp_(gradient, 1 - BETAS[0])
        self._square.mul_(BETAS[1]).addcmul_(gradient, gradient, value=1 - BETAS[1])
        mean_share, square_share = (-torch.expm1(self._count * math.log(beta)) for beta in BETAS)
        deviation = (self._square / square_share).sqrt_().add_(EPSILON)
        torch.div(mean, deviation.mul_(mean_share), out=gradient)

    def _views(self, flat: Tensor, names: list[str]) -> Iterator[tuple[str, Tensor]]:
        parts = flat.split([self._named[name].numel() for name in names])
        return ((name, part.view_as(self._named[name])) for name, part in zip(names, parts, strict=True))
