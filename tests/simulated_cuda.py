"""CUDA's graphs, played on the CPU: enough for `Captured` to run, and to go wrong as it would."""

from contextlib import contextmanager, nullcontext
from unittest.mock import Mock

import torch
from torch.utils._python_dispatch import TorchDispatchMode
from torch.utils._pytree import tree_leaves, tree_map_only


def tensors_in(tree):
    return [leaf for leaf in tree_leaves(tree) if isinstance(leaf, torch.Tensor)]


class Graph(TorchDispatchMode):
    """Like CUDA's, it fixes each operator's numbers and addresses. Capturing has no effect."""

    def __init__(self):
        super().__init__()
        self.calls, self.before = [], {}

    def __torch_dispatch__(self, operator, types, arguments=(), options=None):
        assert operator != torch.ops.aten._local_scalar_dense.default, "a capture can't read back"
        for memory in (tensor.untyped_storage() for tensor in tensors_in((arguments, options))):
            if memory.data_ptr() not in self.before:
                self.before[memory.data_ptr()] = memory, memory.clone()
        result = operator(*arguments, **(options or {}))
        if operator.namespace == "aten":
            call = tree_map_only(torch.Tensor, torch.detach, (arguments, options or {}, result))
            self.calls.append((operator, *call))
        return result

    @torch.no_grad()
    def replay(self):
        for operator, arguments, options, result in self.calls:
            fresh = tensors_in(operator(*arguments, **options))
            for kept, new in zip(tensors_in(result), fresh, strict=True):
                if kept.data_ptr() != new.data_ptr():
                    kept.copy_(new)


@contextmanager
def capturing(graph, **_):
    with graph:
        yield
    for memory, content in graph.before.values():
        memory.copy_(content)


def simulate_graphs(monkeypatch):
    """On a card of 100 bytes, whose steps need one."""
    idle = ("synchronize", "reset_peak_memory_stats", "set_sync_debug_mode")
    stand_ins = {name: Mock() for name in (*idle, "Stream", "current_stream")} | {
        "CUDAGraph": Graph,
        "graph": capturing,
        "stream": nullcontext,
        "mem_get_info": lambda: (100, 100),
        "memory_allocated": lambda: 0,
        "memory_reserved": lambda: 0,
        "max_memory_allocated": lambda: 1,
    }
    cuda = Mock(spec=[], **stand_ins)
    monkeypatch.setattr("stylebench.core.captured.torch", Mock(spec=[], cuda=cuda))
    monkeypatch.setattr("stylebench.core.captured.gpu_bytes", lambda device: 100)
