"""The processes that share one run under torchrun; without torchrun, a team of one."""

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
        """Only the leader writes files."""
        return self.rank == 0

    def shard(self, count: int) -> slice:
        """This process's rows of `count`. The shares are disjoint and cover all; none is padded."""
        start, stop = (-(-count * rank // self.size) for rank in (self.rank, self.rank + 1))
        return slice(start, stop)

    def gather(self, rows: Tensor) -> Tensor:
        """The inverse of `share`, for host tensors."""
        if self.size == 1:
            return rows
        shares = [rows] * self.size
        dist.all_gather_object(shares, rows)
        return torch.cat(shares)

    def total(self, values: Tensor) -> Tensor:
        values = values.to("cpu", copy=True)
        if self.size > 1:
            dist.all_reduce(values)
        return values

    def broadcast_buffers(self, module: nn.Module) -> None:
        """Each process keeps its own batch statistics; a test must use those that are saved."""
        for buffer in module.buffers() if self.size > 1 else ():
            dist.broadcast(buffer, 0)


SINGLE_PROCESS = Distributed()
