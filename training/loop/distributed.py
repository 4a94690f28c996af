"""The processes of a run: one, or those that `torchrun` started."""

import os
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from datetime import timedelta

import torch
from torch import Tensor, distributed

from phraseattn.model.devices import choose_device

PATIENCE = timedelta(hours=2)
"""The others wait while the first process learns the vocabulary or validates."""


@dataclass(frozen=True)
class Group:
    device: torch.device
    rank: int = 0
    size: int = 1

    def __str__(self) -> str:
        name = torch.cuda.get_device_name(self.device) if self.device.type == "cuda" else "the CPU"
        return name if self.size == 1 else f"{name}, in {self.size} processes"

    @property
    def leads(self) -> bool:
        """Only the first process validates, prints and writes files."""
        return self.rank == 0

    def add_up(self, tensor: Tensor) -> None:
        if self.size > 1:
            distributed.all_reduce(tensor)

    def wait(self) -> None:
        """Until every process is here."""
        self.agree(0)

    def agree(self, value: float) -> float:
        """The first process's value, such as its clock. All wait for it."""
        if self.size == 1:
            return value
        tensor = torch.tensor(value if self.leads else 0.0, dtype=torch.float64)
        distributed.all_reduce(tensor)
        return tensor.item()


@contextmanager
def join_group(device_name: str) -> Iterator[Group]:
    size = int(os.environ.get("WORLD_SIZE", "1")) if "LOCAL_RANK" in os.environ else 1
    device = choose_device(device_name)
    on_gpu = device.type == "cuda"
    if on_gpu:
        device = choose_device(f"cuda:{os.environ['LOCAL_RANK']}") if size > 1 else device
        torch.cuda.set_device(device)
    if size == 1:
        yield Group(device)
        return
    # The host's values go through Gloo, so that agreeing on them never waits for a GPU.
    distributed.init_process_group("cpu:gloo,cuda:nccl" if on_gpu else "gloo", timeout=PATIENCE)
    try:
        yield Group(device, distributed.get_rank(), size)
    finally:
        distributed.destroy_process_group()
