"""A pretend GPU, whose tensors report `cuda:0` and hold real values on the CPU.

CUDA's own autocast rules apply. It raises where CUDA would: at tensors on two devices, at unequal
layouts in a fused optimiser, and at a wait for the GPU within a capture. A graph replays its
recorded operators, so Python's values and version counters freeze as they do in a real one.
Dynamo can't trace these tensors, so compiled functions run eagerly; `fake_gpu` compiles them.
"""

from without_a_card import card  # isort: skip

import warnings
from contextlib import contextmanager, nullcontext

import torch
from torch.utils._python_dispatch import TorchDispatchMode, _disable_current_modes
from torch.utils._pytree import tree_leaves, tree_map_only

from stylebench.core import fast_path
from stylebench.core.onednn import avoid_narrow_strided_convolutions

aten = torch.ops.aten
COPIES = {aten.copy_, aten._foreach_copy_}
INDEXING = {aten.index, aten.index_put, aten.index_put_, aten._index_put_impl_}
READ_BACK = {aten._local_scalar_dense, aten.equal}
SIZED_BY_VALUES = {aten.nonzero, aten.bincount, aten.masked_select, aten._unique2}
FUSED = {aten._fused_sgd_, aten._fused_adam_, aten._fused_adamw_}


class OnGpu(torch.Tensor):
    __torch_function__ = torch._C._disabled_torch_function_impl

    @staticmethod
    def __new__(cls, held):
        layout = held.shape, held.stride(), held.storage_offset()
        own = torch.Tensor._make_wrapper_subclass(cls, *layout, dtype=held.dtype, device=card.CUDA)
        own.held = held
        return own

    @classmethod
    def __torch_dispatch__(cls, operator, types, arguments=(), options=None):
        return dispatch(operator, arguments, options or {})

    def __repr__(self):
        return f"OnGpu({self.held})"

    def __format__(self, spec):
        return format(self.item(), spec) if self.ndim == 0 else repr(self)

    def __deepcopy__(self, memo):
        new = self.detach().clone().requires_grad_(self.requires_grad)
        vars(new).update({name: value for name, value in vars(self).items() if name != "held"})
        return new

    def tolist(self):
        wait("tolist")
        return self.held.tolist()

    def numpy(self, *, force=False):
        raise TypeError("can't convert cuda:0 device type tensor to numpy")

    def data_ptr(self):
        return self.held.data_ptr()


class Factories(TorchDispatchMode):
    """Sees the operators that make a tensor on the GPU from none that is there."""

    def __torch_dispatch__(self, operator, types, arguments=(), options=None):
        return dispatch(operator, arguments, options or {})


def tensors_in(tree):
    return [leaf for leaf in tree_leaves(tree) if isinstance(leaf, torch.Tensor)]


def wait(why):
    if card.state.graph is not None:
        raise RuntimeError(f"operation not permitted when stream is capturing ({why})")
    if card.state.sync_mode == "warn":
        warnings.warn("called a synchronizing CUDA operation", stacklevel=2)


def dispatch(operator, arguments, options):
    given = tensors_in((arguments, options))
    on_gpu = [tensor for tensor in given if isinstance(tensor, OnGpu)]
    on_host = [tensor for tensor in given if not isinstance(tensor, OnGpu)]
    asked = options.get("device")
    to_gpu = bool(on_gpu) if asked is None else torch.device(asked).type == "cuda"
    if not (on_gpu or to_gpu):
        return operator(*arguments, **options)
    if operator.overloadpacket is aten._to_copy:
        may_wait = card.state.graph is not None or not options.get("non_blocking")
        if bool(on_gpu) != to_gpu and may_wait:
            wait("a copy")
    elif on_gpu:
        object_as_cuda_would(operator, arguments, on_host)
    arguments, options = tree_map_only(OnGpu, lambda tensor: tensor.held, (arguments, options))
    if asked is not None:
        options |= {"device": torch.device("cpu")}
    if graph := card.state.graph:
        graph.remember(arguments, options)
    result = compute(operator, arguments, options)
    if graph:
        graph.calls.append((operator, arguments, options, result))
    changed = {id(tensor.held): tensor for tensor in on_gpu} | {id(t): t for t in on_host}

    def wrapped(tensor):
        if not (operator._schema.is_mutable and id(tensor) in changed):
            return OnGpu(tensor) if to_gpu else tensor
        outer = changed[id(tensor)]
        if (outer.shape, outer.stride()) != (tensor.shape, tensor.stride()):
            with torch._C._DisableTorchDispatch():
                outer.data = OnGpu(tensor)
        return outer

    return tree_map_only(torch.Tensor, wrapped, result)


def object_as_cuda_would(operator, arguments, on_host):
    """Raises or waits, for an operator that has a tensor on the GPU and the tensors `on_host`."""
    kind, first = operator.overloadpacket, arguments[0]
    two_devices = RuntimeError(f"Expected all tensors to be on the same device, in {operator}")
    if kind in COPIES:
        is_non_blocking = len(arguments) > 2 and arguments[2]
        if on_host and not is_non_blocking:
            wait("a copy")
    elif kind in INDEXING:
        values = [value for value in tensors_in(arguments[2:3]) if value.ndim]
        if not all(isinstance(tensor, OnGpu) for tensor in (first, *values)):
            raise two_devices
        if any(not isinstance(t, OnGpu) or t.dtype == torch.bool for t in tensors_in(arguments[1])):
            wait("indexing by a host tensor or a mask")
    else:
        is_changed = operator._schema.is_mutable and any(first is tensor for tensor in on_host)
        if is_changed or any(tensor.ndim and tensor.numel() for tensor in on_host):
            raise two_devices
    if kind in READ_BACK | SIZED_BY_VALUES:
        wait(kind.__name__)
    if kind in FUSED:
        lists = [tensors for tensors in arguments[:4] if isinstance(tensors, list) and tensors]
        if any(len(set(map(layout_of, alike))) > 1 for alike in zip(*lists, strict=True)):
            raise RuntimeError("params, grads and state must have same dtype, device, and layout")


def layout_of(tensor):
    return tuple(step for step, size in zip(tensor.stride(), tensor.shape, strict=True) if size > 1)


def compute(operator, arguments, options):
    """Runs on the CPU what the GPU would."""
    kind = operator.overloadpacket
    # Only CUDA's softmax and its gradient convert between 16 and 32 bits as they go.
    if kind in (aten._softmax, aten._log_softmax) and arguments[2]:
        return operator(arguments[0].float(), arguments[1], False)
    if kind in (aten._softmax_backward_data, aten._log_softmax_backward_data):
        return operator(*arguments[:3], arguments[0].dtype).to(arguments[3])
    if torch.Tag.nondeterministic_seeded not in operator.tags:
        return operator(*arguments, **options)
    with torch.random.fork_rng(devices=[]):
        torch.set_rng_state(card.generator.get_state())
        result = operator(*arguments, **options)
        card.generator.set_state(torch.get_rng_state())
    return result


class Graph:
    def __init__(self):
        self.calls, self.before = [], {}

    def remember(self, *tree):
        for memory in (tensor.untyped_storage() for tensor in tensors_in(tree)):
            if memory.data_ptr() not in self.before:
                self.before[memory.data_ptr()] = memory, memory.clone()

    def replay(self):
        unversioned = torch._C._AutoDispatchBelowADInplaceOrView
        with _disable_current_modes(), torch.no_grad(), unversioned():
            for *call, result in self.calls:
                for kept, new in zip(tensors_in(result), tensors_in(compute(*call)), strict=True):
                    if kept.data_ptr() != new.data_ptr():
                        kept.copy_(new)


@contextmanager
def capturing(graph, **_):
    """Operators are run to be recorded, and then undone, since a real capture runs none."""
    card.state.graph, drawn = graph, card.generator.get_state()
    try:
        yield
    finally:
        card.state.graph = None
    card.generator.set_state(drawn)
    with _disable_current_modes():
        for memory, content in graph.before.values():
            memory.copy_(content)
    graph.before = {}


card.insert()
vars(torch.cuda).update(stream=nullcontext, CUDAGraph=Graph, graph=capturing)
# So that `Module.to` makes new parameters, which a CPU's can't be turned into.
torch._has_compatible_shallow_copy_type = lambda *_: False
fast_path._compile = lambda function: function
avoid_narrow_strided_convolutions()
Factories().__enter__()
