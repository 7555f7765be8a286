"""Compiles for an H100 that isn't there, through Dynamo, AOTAutograd, Inductor, Triton and ptxas.

Tensors are fake ones on `cuda:0`, which have shapes and no values. Every kernel is built to a
cubin, and none is run.
"""

from without_a_card import card  # isort: skip

import copy
import os
from functools import partial
from tempfile import TemporaryDirectory

import pytest
import torch
import triton
from torch._dynamo.device_interface import CudaInterface
from torch._functorch.aot_autograd import make_boxed_func
from torch._inductor import compile_fx
from torch._inductor.runtime import triton_helpers, triton_heuristics
from torch._subclasses import fake_tensor
from triton.backends.compiler import GPUTarget

CACHE = TemporaryDirectory()
built = []


class FakeGpu:
    def __init__(self):
        self.mode = fake_tensor.FakeTensorMode(allow_non_fake_inputs=True)
        self.device, self.cubins = card.CUDA, built

    def holding(self, module):
        """Returns `module`, with fake channels-last tensors in place of its own."""
        for layer in module.to(memory_format=torch.channels_last).modules():
            for name, real in layer._buffers.items():
                layer._buffers[name] = None if real is None else self._like(real)
            for name, real in layer._parameters.items():
                if real is not None:
                    with self.mode:
                        layer._parameters[name] = torch.nn.Parameter(
                            self._like(real), real.requires_grad
                        )
        return module

    def _like(self, real):
        with self.mode:
            return torch.empty_strided(
                real.shape, real.stride(), dtype=real.dtype, device=self.device
            )


@pytest.fixture
def fake_gpu():
    built.clear()
    torch.compiler.reset()
    return FakeGpu()


class Driver:
    get_current_target = staticmethod(lambda: GPUTarget("cuda", 90, card.H100.warp_size))
    get_current_device = staticmethod(lambda: 0)


def build_one_config(kernel, *_, **__):
    built.append(kernel._precompile_config(kernel.configs[0]).kernel.asm["cubin"])


def build_kernels(graph, inputs, **options):
    """Returns the graph itself, to run on the fake tensors."""
    plain = torch.fx.GraphModule(graph, copy.deepcopy(graph.graph))
    compile_fx.compile_fx_inner(graph, inputs, **options)
    return make_boxed_func(plain.forward)


def backend(graph, inputs):
    return compile_fx.compile_fx(graph, inputs, inner_compile=build_kernels)


card.insert()
os.environ["TIMM_FUSED_ATTN"] = "0"  # choosing a fused attention kernel asks the driver
os.environ["TORCHINDUCTOR_CACHE_DIR"] = CACHE.name
for face in (CudaInterface, CudaInterface.Worker):
    face.get_device_properties = staticmethod(lambda *_: card.H100)
    face.current_device = staticmethod(lambda: 0)
CudaInterface.exchange_device = CudaInterface.maybe_exchange_device = staticmethod(lambda _: 0)
CudaInterface.set_device = CudaInterface.synchronize = staticmethod(card.nothing)
fake_tensor.init_gpu_context = triton_helpers.set_driver_to_gpu = card.nothing
fake_tensor.FakeTensorMode.avoid_device_init = True
triton.runtime.driver.set_active(Driver())
triton_heuristics.CachingAutotuner.precompile = build_one_config
inductor = torch._inductor.config
# These would run kernels or load them, or build them in other processes.
inductor.shape_padding = inductor.joint_graph_constant_folding = False
inductor.use_static_cuda_launcher, inductor.compile_threads = False, 1
inductor.fx_graph_cache = torch._functorch.config.enable_autograd_cache = False
torch.compile = partial(torch.compile, backend=backend)
