"""Jobs on the fast path, with the real compiler where it matters."""

import errno
import json
import os
import subprocess
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from unittest.mock import MagicMock

import pytest
import torch
from support import CPU, ROOT, TINY, make_steps, planned, python, stylebench
from torch import nn
from torch.testing import assert_close

from stylebench.bench import table
from stylebench.cli.main import main
from stylebench.core import fast_path, storage
from stylebench.core.chunking import chunk_size
from stylebench.core.distributed import SINGLE_PROCESS
from stylebench.data.dataset import Split
from stylebench.data.raw import RawImages
from stylebench.evaluate.batching import most_within
from stylebench.models.classifier import build_classifier, pooled
from stylebench.runner import KEEP_MEMORY, device
from stylebench.spec.training import ModelSettings, TrainingSettings
from stylebench.store.layout import COMPILED, LOG, folder_of, result_of
from stylebench.store.record import Record
from stylebench.store.step import Request
from stylebench.train.batches import shards_from

CUDA = torch.device("cuda")

pytestmark = pytest.mark.usefixtures("here")


def trained(seed, compile, gpus=1, **environment):
    """Its record and weights. Each is made afresh, by a job of its own."""
    training = {"compile": compile, "epochs": 1, "batch_size": 50, "precision": "float32"}
    plan = planned(TINY, training=training, gpus=gpus)
    step = next(run.train for run in plan.runs if run.seed == seed)
    make_steps(plan, plan.steps[step].inputs.values())
    python(Path.cwd(), "-m", "stylebench.runner", plan.save(plan.snapshot), step, **environment)
    record, weights = Record.load(step), storage.load(result_of(step), "classifier").tensors
    log = (folder_of(step) / LOG).read_text()
    folder_of(step).rename(f"{seed}-{compile}-{gpus}")
    if record.fast_path == {"the network": "compiled"}:  # the training is counted apart
        assert min(record.seconds, record.compile_seconds) > 0
    return record.fast_path, weights, log


def test_two_processes_compile_into_the_store_and_the_next_seed_compiles_nothing():
    notes, weights, _ = trained(0, True, gpus=2)
    assert notes == {"the network": "compiled"}
    assert_close(weights, trained(0, "auto", gpus=2)[1], atol=2e-3, rtol=0)
    kernels = set(COMPILED.rglob("*.so"))
    assert trained(1, True, gpus=2)[0] == notes
    assert set(COMPILED.rglob("*.so")) == kernels != set()


def test_a_node_that_cannot_compile_trains_eagerly_and_says_so():
    notes, weights, log = trained(0, True, CXX="/bin/false")
    assert notes["the network"].startswith("eager, since compiling failed (")
    assert f"the network: {notes['the network']}" in log
    eager_notes, expected, _ = trained(0, "auto")
    assert eager_notes == {}
    assert_close(weights, expected, atol=0, rtol=0)


@pytest.mark.parametrize(
    ("where", "compile", "repays", "expected"),
    [
        (CUDA, "auto", True, (True, True)),
        (CUDA, "auto", False, (False, True)),
        (CUDA, True, False, (True, True)),
        (CUDA, False, True, (False, False)),
        (CPU, "auto", True, (False, False)),
        (CPU, True, False, (True, False)),
    ],
)
def test_the_fast_path_is_a_gpus_default(where, compile, repays, expected, monkeypatch):
    monkeypatch.setattr(device, "best_device", lambda: where)
    monkeypatch.setattr(device, "describe", str)
    monkeypatch.setattr(device, "torch", MagicMock(__version__="2"))
    monkeypatch.setattr(os, "environ", os.environ.copy())
    monkeypatch.setattr(torch.backends.cudnn, "benchmark", False)
    monkeypatch.setattr(torch.backends.cudnn, "allow_tf32", True)
    request = Request(
        gpus=1, cpus=1, memory_gb=1, gflop=1, compile=compile, repays_compiling=repays
    )
    path, cudnn = device.fast_path_for(request), torch.backends.cudnn
    assert (path.compiles, path.captures) == expected
    assert (cudnn.benchmark, cudnn.allow_tf32) == (where == CUDA, where != CUDA)
    assert ("the step" in path.notes) == (compile is False)
    if all(expected):  # only Inductor's cache is shared
        assert Path(os.environ["TORCHINDUCTOR_CACHE_DIR"]).is_relative_to(COMPILED.absolute())
        assert not Path(os.environ["TRITON_CACHE_DIR"]).is_relative_to(Path.cwd())


def test_a_users_own_objective_is_compiled_only_on_request():
    Path("mine.py").write_text("def objective(model, batch, rng): ...")
    methods = {"mine": {"mine.py": {}}, "dsu": {"dsu": {}}}
    for asked, expected in {"auto": [False, "auto"], True: [True, True]}.items():
        plan = planned(TINY, seeds=[0], methods=methods, training={"compile": asked})
        assert [plan.steps[run.train].request.compile for run in plan.runs[-2:]] == expected


@pytest.mark.parametrize(
    ("count", "most", "size"),
    [(1, 167, 1), (5, 167, 8), (77, 900, 80), (112, 167, 112), (112, 83, 64), (8000, 512, 512)],
)
def test_a_gpus_chunks_have_few_sizes_and_little_to_spare(count, most, size):
    assert (chunk_size(count, most, CUDA), chunk_size(count, most, CPU)) == (size, most)


@pytest.mark.parametrize(
    ("memory", "plain", "attacked"), [(1, 1, 1), (1e5, 2, 8), (1e6, 16, 64), (1e9, 512, 512)]
)
def test_an_evaluations_batch_follows_the_memory(memory, plain, attacked):
    # For one image its layers put out 4,000 and 400 bytes: 32,000 are held, or 8,800 by an attack.
    model = nn.Sequential(nn.Conv2d(3, 10, 1), nn.Conv2d(10, 1, 1))
    sizes = [most_within(memory, model, torch.rand(1, 3, 10, 10), kind) for kind in (False, True)]
    assert sizes == [plain, attacked]


@pytest.mark.filterwarnings("ignore:.*pin_memory")
def test_a_gpus_loader_forks_no_process():
    Path("pixels").write_bytes(torch.randint(256, (5, 3, 4, 4)).byte().numpy().tobytes())
    data, forks = Split(RawImages(Path("pixels"), torch.arange(5), 4), torch.arange(5)), []
    os.register_at_fork(before=lambda: forks.append(1))
    settings = TrainingSettings(epochs=2, batch_size=2)
    got = list(shards_from(1, data, settings, 0, SINGLE_PROCESS, CUDA))
    assert not forks
    assert [share.is_remainder for share in got] == [False, True, False, False, True]
    assert_close(got, list(shards_from(1, data, settings, 0, SINGLE_PROCESS, CPU)))
    assert forks


def test_one_command_makes_a_run_and_the_evaluations_that_are_asked_for(here):
    command = ["train", TINY, "baseline", "--evaluate"]
    assert "it has clean, fgsm, fusion" in stylebench(here, *command, "tta", fails=True)
    said = stylebench(here, *command, "fgsm", "pgd")
    assert all(f"test {metric}: " in said for metric in ("top1", "fgsm_top1_eps8", "pgd_top1_eps8"))
    assert not list(here.glob("results/_store/decoder"))


def test_the_table_of_steps_is_timed_and_compiled_by_network(monkeypatch, capsys):
    """`make test-gpu` runs all of its rows."""
    groups = table.compiled_alike(table.ROWS)
    assert [len(rows) for rows in groups] == [3, 1, 2, 1, 3, 1, 1, 1]
    monkeypatch.setattr(table, "ROWS", table.ROWS[-1:])
    monkeypatch.setattr(os, "environ", os.environ | KEEP_MEMORY)
    main(["bench", "--table", "--json"])
    figures = json.loads(capsys.readouterr().out)
    assert min(figures["quicknet of width 64"], figures["ImageNet's loader"]) > 0


def test_a_row_that_fails_to_compile_fails_the_stage_though_a_later_one_compiles(monkeypatch):
    outcomes = iter(["eager, since compiling failed (no gcc)", "compiled"])

    def timed(rows, *_, **__):
        fast_path.current().note("the network", next(outcomes))
        yield rows[0], 1.0

    monkeypatch.setattr(table, "ROWS", table.ROWS[:2])
    monkeypatch.setattr(table, "timed", timed)
    monkeypatch.setattr(table, "ProcessPoolExecutor", lambda *_, **__: ThreadPoolExecutor(1))
    assert not table.fill_the_compilers_cache()


@pytest.mark.parametrize("failing", ["pytest", "stylebench.bench.table", "--table", "nothing"])
def test_every_stage_of_the_gpus_check_runs_and_its_status_counts(here, failing):
    script = f'#!/bin/sh\necho "$*" >> {here}/calls\ncase "$*" in *" {failing}"*) exit 1;; esac'
    (here / "python").write_text(script)
    (here / "python").chmod(0o755)
    command = ["make", "-C", ROOT, "test-gpu", f"GPU_PYTHON={here}/python"]
    done = subprocess.run(command, capture_output=True, env={"PATH": os.environ["PATH"]})
    assert bool(done.returncode) == (failing != "nothing")
    assert len((here / "calls").read_text().splitlines()) == 1 + 3


def test_a_compilation_that_loses_a_race_for_the_cache_is_tried_again():
    errors = [OSError(errno.ESTALE, "Stale file handle")]

    def backend(graph, inputs):
        if errors:
            raise errors.pop()
        return graph

    doubled = fast_path.compiled("it")(lambda values: 2 * values)
    with (
        torch.compiler.set_stance(force_backend=backend),
        fast_path.using(fast_path.FastPath(compiles=True)) as path,
    ):
        assert doubled(torch.ones(1)) == 2
    assert (path.notes, errors) == ({"it": "compiled"}, [])


@pytest.mark.parametrize(
    ("is_forced", "capturable", "outcome"),
    [(False, False, "eager, since your "), (False, True, "compiled"), (True, False, "compiled")],
)
@pytest.mark.usefixtures("repeatable")
def test_a_users_own_layer_is_compiled_only_on_request(is_forced, capturable, outcome):
    class Doubled(nn.Module):
        def forward(self, images):
            return 2 * images

    Doubled.capturable, model = capturable, pooled([Doubled()], 3, 2)
    with fast_path.using(fast_path.FastPath(compiles=True, is_forced=is_forced)) as path:
        model.take_fast_path()
        model(torch.ones(1, 3, 2, 2))
    assert path.notes["the network"].startswith(outcome)


@pytest.mark.usefixtures("repeatable")
def test_the_parts_of_a_timm_stem_are_compiled_too():
    model = build_classifier(ModelSettings(name="timm/test_resnet"), 2)
    with fast_path.using(fast_path.FastPath(compiles=True)) as path:
        model.take_fast_path()
        nn.Sequential(*model.stem_and_stages())(torch.ones(2, 3, 32, 32))
    assert len(path.compile_seconds) == len(model.stages) + 2
