"""Makes torch believe in an H100. Importing this must come before importing torch."""

import ctypes
import subprocess
import sys
from importlib import import_module
from tempfile import TemporaryDirectory
from types import SimpleNamespace

# Autograd asks C++ how many cards there are, and the driver whether one has a context.
DRIVER = """
signed char cards = 0;
signed char _ZN3c104cuda12device_countEv(void) { return cards; }
int cuDevicePrimaryCtxGetState(int card, unsigned *flags, int *active) { *active = 1; return 0; }
"""
H100 = SimpleNamespace(
    name="Pretend H100",
    major=9,
    minor=0,
    gcnArchName="",
    total_memory=80 * 2**30,
    multi_processor_count=132,
    regs_per_multiprocessor=65536,
    max_threads_per_multi_processor=2048,
    max_threads_per_block=1024,
    warp_size=32,
    L2_cache_size=50 * 2**20,
    shared_memory_per_block=49152,
    shared_memory_per_block_optin=232448,
    shared_memory_per_multiprocessor=233472,
)
# What the calls below set and report.
state = SimpleNamespace(sync_mode="default", graph=None, memory_share=1.0)


def _load_the_driver():
    assert "torch" not in sys.modules, "load this plugin with `pytest -p`, before torch"
    with TemporaryDirectory() as folder:
        options = ["-shared", "-fPIC", "-xc", "-", "-Wl,-soname,libcuda.so.1"]
        subprocess.run(["gcc", *options, "-o", f"{folder}/lib"], input=DRIVER.encode(), check=True)
        return ctypes.CDLL(f"{folder}/lib", ctypes.RTLD_GLOBAL)


driver = _load_the_driver()
torch = import_module("torch")
CUDA = torch.device("cuda", 0)
generator = torch.Generator()


def nothing(*_, **__):
    return None


class Stream:
    device, cuda_stream, stream_id = CUDA, 0, 0
    __init__ = wait_stream = synchronize = nothing

    def is_capturing(self):
        return state.graph is not None


def insert():
    import_module("torch._dynamo")  # which would look for a real card
    idle = ("_lazy_init", "init", "set_device", "synchronize", "empty_cache")
    vars(torch.cuda).update(
        dict.fromkeys([*idle, "reset_peak_memory_stats"], nothing),
        **dict.fromkeys(["Stream", "current_stream", "default_stream"], Stream),
        _exchange_device=lambda _: 0,
        _maybe_exchange_device=lambda _: 0,
        is_available=lambda: True,
        current_device=lambda: 0,
        device_count=lambda: 1,
        get_device_properties=lambda *_, **__: H100,
        get_per_process_memory_fraction=lambda *_: state.memory_share,
        set_per_process_memory_fraction=lambda share, _: setattr(state, "memory_share", share),
        set_sync_debug_mode=lambda mode: setattr(state, "sync_mode", mode),
        is_current_stream_capturing=lambda: state.graph is not None,
        mem_get_info=lambda: (H100.total_memory, H100.total_memory),
        memory_allocated=lambda: 0,
        memory_reserved=lambda: 0,
        max_memory_allocated=lambda: 1,
        default_generators=(generator,),
        get_rng_state=lambda *_: generator.get_state(),
        set_rng_state=lambda given, *_: generator.set_state(given),
    )
    torch.accelerator.is_available = lambda: False
    torch.accelerator.current_accelerator = nothing
    torch._C._ensureCUDADeviceGuardSet()
    ctypes.c_int8.in_dll(driver, "cards").value = 8  # as many as that guard has
    torch._C._set_only_lift_cpu_tensors(True)
    torch.autograd.set_multithreading_enabled(False)
    torch.backends.cudnn.enabled = False
    torch.Tensor.pin_memory = lambda self: self
