"""Jobs that die of a signal, and the fault of torch's that made them crash on AVX2."""

from pathlib import Path

import pytest
import torch
from support import finished, python, snakemake, stylebench

from stylebench.store.failures import UNEXPLAINED

# A narrow shortcut as a function, which no search of the layers would find.
NETWORK = """
import torch
class Shortcut(torch.nn.Module):
    def __init__(self):
        super().__init__()
        self.weight = torch.nn.Parameter(torch.randn(8, 3, 1, 1))
    def forward(self, images):
        return torch.conv2d(images, self.weight, stride=2).mean((2, 3))
def network(classes):
    return torch.nn.Sequential(Shortcut(), torch.nn.Linear(8, classes))
"""
STUDY = """
seeds: [0]
data: {name: digits, train_per_class: 20, test_per_class: 1}
training: {epochs: 1, batch_size: 32, precision: float32}
evaluate: []
methods: {baseline: {}}
"""
GRADIENT = """
import torch
from stylebench.core.onednn import avoid_narrow_strided_convolutions
avoid_narrow_strided_convolutions()
images = torch.randn(32, 4, 32, 32).contiguous(memory_format=torch.channels_last)
weight = torch.ones(8, 4, 1, 1, requires_grad=True)
torch.conv2d(images, weight, stride=2).sum().backward()
torch.save([images, weight.grad], "gradient")
"""
DIES = """
import ctypes, os, signal
def transform(batch, rng):
    {}
"""


@pytest.mark.parametrize("model", ["{name: wrn28-4, width: 4, blocks: 1}", "{name: narrow.py}"])
def test_a_narrow_network_trains_on_a_cpu_with_only_avx2(here, model):
    Path("narrow.py").write_text(NETWORK)
    Path("study.yaml").write_text(f"{STUDY}model: {model}")
    assert "test top1" in stylebench(
        here, "train", "study.yaml", "baseline", ONEDNN_MAX_CPU_ISA="AVX2"
    )


def test_the_gradient_that_avoids_the_fault_is_right(here):
    python(here, "-c", GRADIENT, ONEDNN_MAX_CPU_ISA="AVX2")
    images, gradient = torch.load("gradient")
    expected = images[:, :, ::2, ::2].double().sum((0, 2, 3)).expand(8, 4)
    torch.testing.assert_close(gradient[:, :, 0, 0].double(), expected, atol=1e-2, rtol=0)


def test_a_job_that_dies_of_a_signal_names_it_and_leaves_its_stack(here):
    deaths = {
        "SIGSEGV": ("Segmentation fault", "ctypes.string_at(0)"),
        "SIGABRT": ("Aborted", "os.abort()"),
        "SIGXCPU": ("CPU time limit exceeded", "signal.raise_signal(signal.SIGXCPU)"),
    }
    for name, (_, line) in deaths.items():
        Path(f"{name}.py").write_text(DIES.format(line))
    methods = {name: {f"{name}.py": {}} for name in deaths}
    Path("study.yaml").write_text(STUDY)
    given = f"methods={methods}", f"only={','.join(methods)}"
    said = snakemake(here, "--until", "train", "--config", *given, study="study.yaml", fails=True)
    for name, (words, _) in deaths.items():
        assert f"FAILED: The job died of {name} ({words}). Its stack is in the log." in said
        (log,) = here.glob(f"results/_store/train/*{name}*/log.txt")
        assert f'{name}.py", line 4' in log.read_text()
    assert UNEXPLAINED not in said
    assert not finished(here, "train")


def test_the_train_command_names_a_signal_that_cannot_be_caught(here):
    Path("dies.py").write_text(DIES.format("signal.raise_signal(signal.SIGKILL)"))
    Path("study.yaml").write_text(STUDY.replace("{baseline: {}}", "{baseline: {dies.py: {}}}"))
    said = stylebench(here, "train", "study.yaml", "baseline", fails=True)
    assert "The job died of SIGKILL (Killed)." in said


def test_ctrl_c_is_named_without_a_traceback(here):
    code = """
import logging, signal
from stylebench.runner.signals import log_fatal_signals
logging.basicConfig(format="%(message)s")
signal.signal(signal.SIGINT, signal.default_int_handler)  # a shell's background job ignores it
log_fatal_signals()
signal.raise_signal(signal.SIGINT)
"""
    said = python(here, "-c", code, fails=True)
    assert said == "FAILED: The job died of SIGINT (Interrupt). Its stack is in the log.\n"
