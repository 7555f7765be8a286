"""The process group of one run under torchrun; without torchrun, a single process."""

import os
from dataclasses import dataclass
from typing import Self

import torch
import torch.distributed as dist
from torch import Tensor, nn


@dataclass(frozen=True)
class Distributed:
    rank: int = 0
    size: int = 1

    @classmethod
    def join(cls) -> Self:
        if not dist.is_torchelastic_launched():
            return cls()
        if torch.cuda.is_available():
            torch.cuda.set_device(int(os.environ["LOCAL_RANK"]))
        # Flags travel as host tensors, so that agreeing on one never stalls a GPU.
        dist.init_process_group("cpu:gloo,cuda:nccl" if torch.cuda.is_available() else "gloo")
        return cls(dist.get_rank(), dist.get_world_size())

    def leave(self) -> None:
        if self.size > 1:
            dist.destroy_process_group()

    @property
    def is_main(self) -> bool:
        """Whether this is the main process, which alone writes files."""
        return self.rank == 0

    def shard(self, count: int) -> slice:
        """Returns this process's slice of `count` rows. Shards are disjoint and never padded."""
        start, stop = (-(-count * rank // self.size) for rank in (self.rank, self.rank + 1))
        return slice(start, stop)

    def gather(self, rows: Tensor) -> Tensor:
        """Returns all processes' CPU tensors `rows`, joined in rank order: it undoes `shard`."""
        if self.size == 1:
            return rows
        shards = [rows] * self.size
        dist.all_gather_object(shards, rows)
        return torch.cat(shards)

    def total(self, values: Tensor) -> Tensor:
        values = values.to("cpu", copy=True)
        if self.size > 1:
            dist.all_reduce(values)
        return values

    def broadcast_buffers(self, module: nn.Module) -> None:
        """Copies the main process's batch-norm statistics to all, so tests use the saved ones."""
        for buffer in module.buffers() if self.size > 1 else ():
            dist.broadcast(buffer, 0)


SINGLE_PROCESS = Distributed()
