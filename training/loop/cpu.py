"""What makes a training step fast on a CPU: no padding, cheap dropout, and attention that suits bfloat16."""

import os
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from functools import lru_cache
from typing import Any

import torch
from torch import Tensor
from torch.nn import functional
from torch.nn.attention import SDPBackend, sdpa_kernel
from torch.overrides import TorchFunctionMode

from phraseattn.training.data.batches import PADDING_LABEL, rounded_length

MICRO_BATCH_TOKENS = 2048
_MASK_LENGTH = 2**22

# oneDNN compiles a kernel for each shape of a bfloat16 product. Each that it keeps takes some memory.
os.environ.setdefault("ONEDNN_PRIMITIVE_CACHE_CAPACITY", "4096")


def micro_batches(batch: Sequence[Tensor], tokens: int, few_shapes: bool) -> Iterator[list[Tensor]]:
    """Runs of rows, each cut to its own longest source and target."""
    source, lengths, target, labels = batch
    both = torch.stack([lengths, (labels != PADDING_LABEL).sum(1).clamp(min=1)]).numpy()  # [2, B]
    both = rounded_length(both) if few_shapes else both
    start = 0
    while start < len(source):
        widths = torch.from_numpy(both[:, start:]).cummax(1).values
        # The encoder is most of the work. Where its width alone sets the rows, it sees few shapes.
        sizes = torch.maximum(widths[0], widths[1] // 2) * torch.arange(1, widths.shape[1] + 1)
        count = max(1, int((sizes <= tokens).sum()))
        rows, (across, down) = slice(start, start + count), widths[:, count - 1].tolist()
        yield [source[rows, :across], lengths[rows], target[rows, :down], labels[rows, :down]]
        start += count


class PredrawnDropout(TorchFunctionMode):
    """Dropout from a random stretch of one long mask. Drawing a mask takes far longer than using it."""

    def __torch_function__(
        self, function: Callable[..., Any], types: Any, args: Sequence[Any] = (), kwargs: Any = None
    ) -> Any:
        return (_dropout if function is functional.dropout else function)(*args, **kwargs or {})


def _dropout(x: Tensor, p: float, training: bool, inplace: bool) -> Tensor:
    if not (training and 0 < p < 1) or x.numel() > _MASK_LENGTH // 2:
        return functional.dropout(x, p, training, inplace)
    start = int(torch.randint(_MASK_LENGTH - x.numel(), ()))
    return x * _mask(p, x.dtype)[start : start + x.numel()].view(x.shape)


@lru_cache(maxsize=6)
def _mask(p: float, dtype: torch.dtype) -> Tensor:
    """The same in every process, so that a resumed run repeats an unbroken one."""
    kept = torch.rand(_MASK_LENGTH, generator=torch.Generator().manual_seed(0)) >= p
    return (kept / (1 - p)).to(dtype)


@contextmanager
def attention_as_products() -> Iterator[None]:
    """The fused attention's backward pass is slow in bfloat16."""
    switches = torch.backends.cuda  # despite its name, this one also keeps a CPU's products in bfloat16
    before = switches.fp16_bf16_reduction_math_sdp_allowed()
    switches.allow_fp16_bf16_reduction_math_sdp(True)
    try:
        with sdpa_kernel(SDPBackend.MATH):
            yield
    finally:
        switches.allow_fp16_bf16_reduction_math_sdp(before)
