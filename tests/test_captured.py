"""Steps in CUDA graphs, against eager ones. They need a GPU, or the pretend one."""

import copy
import gc
import itertools
import random
import weakref
from functools import partial
from pathlib import Path

import numpy as np
import pytest
import torch
from support import Dispatched, assert_same_weights, built_part
from torch import nn
from torch.testing import assert_close
from torchvision.transforms import Lambda, RandomHorizontalFlip, v2
from trainings import CLOSE, CONVNET, DEVICE, IS_PRETEND, PYRAMIDNET, outcome, train

from stylebench.core import fast_path, storage
from stylebench.core.batch import Replayable
from stylebench.core.captured import WARM_UP_CALLS, Captured
from stylebench.core.checkpoints import Checkpoints
from stylebench.core.fast_path import FastPath
from stylebench.core.pixels import resample, to_float
from stylebench.data.dataset import Split
from stylebench.errors import Interrupted, StylebenchError
from stylebench.models.classifier import pooled
from stylebench.spec.parts import BUILT_IN
from stylebench.spec.style import DecoderSettings
from stylebench.spec.training import TrainingSettings
from stylebench.style.pretraining import pretrain
from stylebench.style.quality import Pictures
from stylebench.style.stylizer import Stylizer
from stylebench.train.loop import Task, Training

pytestmark = [pytest.mark.cuda, pytest.mark.usefixtures("here", "repeatable")]

REPLAYABLE = ["augmix", "dsu", "efdmix", "gridmix", "manifold_mixup", "mixstyle", "moex"]
# The pretend GPU's kernels are the CPU's, whose sums have one order.
ALIKE = {"atol": 1e-4, "rtol": 0} if IS_PRETEND else CLOSE


def test_the_replayable_objectives_are_those_tested_below(resources):
    replayable = [n for n in BUILT_IN if isinstance(built_part(n, {}, resources), Replayable)]
    assert replayable == REPLAYABLE


@pytest.mark.parametrize(
    ("method", "settings"),
    [
        (["cutmix"], {}),
        (["mixup"], {"optimiser": "adam"}),
        (["gridmix"], {"optimiser": "adamw", "label_smoothing": 0.1, "weight_averaging": 0.8}),
        (["manifold_mixup"], {"network": {"name": "timm/test_resnet"}}),
        (["manifold_mixup"], {}),
        (["augmix"], {}),
        *(([name], {}) for name in ("mixstyle", "efdmix", "dsu", "moex")),
        *(([name], {"network": {"name": "timm/test_resnet"}}) for name in ("dsu", "moex")),
        (["gridmix"], {}),
        (
            [],
            {
                "phases": {
                    "a": {"until": 0.5, "crop": 20, "batch_size": 8},
                    "b": {"until": 1, "crop": 24, "batch_size": 6},
                }
            },
        ),
    ],
    ids=str,
)
def test_a_captured_training_is_the_eager_one(resources, method, settings):
    eager = train(FastPath(), resources, method, **settings)
    captured = train(path := FastPath(captures=True), resources, method, **settings)
    assert path.notes == {"the step": "captured"}
    assert_close(outcome(captured), outcome(eager), **ALIKE)


@pytest.mark.parametrize("method", [[name] for name in ("cutmix", *REPLAYABLE)], ids=str)
def test_a_captured_step_dispatches_the_same_operators_at_the_same_shapes_every_time(
    resources, method, monkeypatch
):
    steps = []

    def watched(self, work, *tensors):
        with Dispatched() as dispatched:
            result = work(*tensors)
        steps.append(dispatched.calls if fast_path.current().captures else None)
        return result

    monkeypatch.setattr("stylebench.core.captured.Captured.__call__", watched)
    train(FastPath(captures=True), resources, method)
    _, second, *later = steps  # the first makes the optimiser's state
    assert later == [second] * 8
    assert not [name for name, _ in second if "local_scalar" in name or "nonzero" in name]


@pytest.mark.parametrize(
    ("network", "settings"),
    [(PYRAMIDNET, {}), (CONVNET, {"optimiser": "adam", "precision": "mixed"})],
    ids=str,
)
def test_a_resumed_training_captures_again_and_carries_on_exactly(resources, network, settings):
    def run(stop=None):
        path = FastPath(compiles=True, captures=True)
        training = train(path, resources, ["cutmix"], network, stop, **settings)
        assert path.notes["the step"] == "captured"
        return outcome(training)

    whole = run()
    with pytest.raises(Interrupted):
        run(stop=5)
    assert_same_weights(run(), whole)


def test_a_checkpoint_passes_between_the_padded_and_the_plain_pyramidnet(resources):
    def stopped(path, step):
        with pytest.raises(Interrupted):
            train(path, resources, network=PYRAMIDNET, stop=step, learning_rate=1e-4)
        return storage.load(max(Path().glob("checkpoint-*")), "checkpoint").tensors

    whole = train(FastPath(), resources, network=PYRAMIDNET, learning_rate=1e-4)
    of_plain, of_padded = stopped(FastPath(), 7), stopped(FastPath(captures=True), 9)
    assert {k: t.shape for k, t in of_padded.items()} == {k: t.shape for k, t in of_plain.items()}
    resumed = train(FastPath(), resources, network=PYRAMIDNET, learning_rate=1e-4)
    assert_close(outcome(resumed), outcome(whole), **CLOSE)


@pytest.mark.usefixtures("float16")
def test_float16_scales_its_loss_past_overflows_and_resumes_with_its_scale(resources, monkeypatch):
    def run(stop=None):
        return train(FastPath(captures=True), resources, stop=stop, precision="mixed")

    monkeypatch.setattr(torch.amp, "GradScaler", partial(torch.amp.GradScaler, init_scale=2.0**21))
    whole = run()
    assert 2**10 < whole.update.scaler.get_scale() < 2**21
    expected = outcome(train(FastPath(), resources))
    assert_close(outcome(whole)["losses"], expected["losses"], atol=0.05, rtol=0)
    with pytest.raises(Interrupted):
        run(stop=5)
    assert_same_weights(outcome(run()), outcome(whole))


def test_a_finished_training_frees_its_graph_without_the_collector(resources):
    train(FastPath(captures=True), resources)  # torch's lazy imports hold on to their callers
    gc.disable()
    try:
        graph = weakref.ref(train(FastPath(captures=True), resources).captured.graph)
        assert graph() is None
    finally:
        gc.enable()


def test_a_step_whose_graph_would_not_fit_is_not_captured(resources, monkeypatch):
    monkeypatch.setattr("stylebench.core.captured.gpu_bytes", lambda device: 2)
    training = train(path := FastPath(captures=True), resources)
    assert path.notes == {
        "the step": "not captured, since the GPU has too little memory for a graph"
    }
    assert_close(outcome(training), outcome(train(FastPath(), resources)), **CLOSE)


def test_work_that_waits_for_the_gpu_is_not_captured():
    captured, ones = Captured(), torch.ones(2, device=DEVICE)
    with fast_path.using(FastPath(captures=True)) as path:
        results = [captured(lambda x: x * x.sum().item(), n * ones)[0].item() for n in range(6)]
    assert results == [2 * n * n for n in range(6)]
    assert path.notes == {"the step": "not captured, since it waits for the GPU"}


def test_a_failed_capture_names_the_setting_and_no_collection_falls_within_one():
    captured, collecting = Captured(), []

    def work(values):
        collecting.append(gc.isenabled())
        if len(collecting) > WARM_UP_CALLS:
            raise RuntimeError(
                "CUDA error: operation failed due to a previous error\nSearch for it"
            )
        return values + 1

    with fast_path.using(FastPath(captures=True)):
        for _ in range(WARM_UP_CALLS):
            captured(work, torch.ones(1, device=DEVICE))
        with pytest.raises(StylebenchError, match=r"previous error\)\. Set training\.compile to"):
            captured(work, torch.ones(1, device=DEVICE))
    assert [*collecting, gc.isenabled()] == [True, True, True, False, True]


def test_an_objective_that_is_not_captured_says_why(resources):
    train(path := FastPath(captures=True), resources, ["puzzlemix"], epochs=1)
    assert path.notes == {"the step": "not captured, since its objective decides on the host"}


class Branching(nn.Module):
    """Stochastic depth as it is often written, with a coin that is tossed on the host."""

    def __init__(self, coin):
        super().__init__()
        self.coin, self.branch = coin, nn.Conv2d(3, 3, 1)
        self.register_buffer("taken", torch.zeros(()))

    def forward(self, images):
        if self.coin():
            self.taken += 1
            images = images + self.branch(images)
        return images


def trained_with(layer, path):
    """Returns the weights after 40 steps of a network that starts with `layer()`."""
    random.seed(1)
    np.random.seed(1)
    torch.manual_seed(1)
    task = Task(pooled([layer()], 3, 2)).to(DEVICE)
    data = Split(torch.randint(256, (80, 3, 4, 4)).byte(), torch.arange(80) % 2).to(DEVICE)
    settings = TrainingSettings(epochs=1, batch_size=2, precision="float32")
    with fast_path.using(path):
        Training(task, {}, settings, 2, 0, Checkpoints(Path())).run(data, lambda: {"test": 0})
    return task.state_dict()


def with_a_hook():
    layer, calls = nn.Conv2d(3, 3, 1), itertools.count()
    layer.register_forward_hook(lambda _, given, output: output * (next(calls) % 2))
    return layer


def dimmed_in_turn():
    calls = itertools.count()
    return lambda images: images / (1 + next(calls) % 2)


def declared(layer):
    layer.capturable = True
    return layer


def late_coin():
    """No rehearsal of a few steps would see it change."""
    calls = itertools.count()
    return lambda: next(calls) > 20


def own_coin():
    own = random.Random(0)
    return lambda: own.random() < 0.5


OWN, DRAWS = "may draw or count in Python", "it draws random numbers on the host"


@pytest.mark.parametrize(
    ("layer", "reason"),
    [
        (lambda: Branching(lambda: random.random() < 0.5), f"your Branching {OWN}"),
        (lambda: Branching(own_coin()), OWN),
        (lambda: Branching(late_coin()), OWN),
        (with_a_hook, f"your with_a_hook.<locals>.<lambda> {OWN}"),
        (lambda: declared(Branching(lambda: random.random() < 0.5)), DRAWS),
        (lambda: declared(Branching(lambda: np.random.rand() < 0.5)), DRAWS),
        (lambda: declared(Branching(lambda: torch.rand(1) < 0.5)), DRAWS),
        (RandomHorizontalFlip, DRAWS),
        (lambda: v2.Compose([Lambda(dimmed_in_turn())]), f"dimmed_in_turn.<locals>.<lambda> {OWN}"),
    ],
)
def test_what_draws_or_counts_on_the_host_is_not_captured(layer, reason):
    weights = trained_with(layer, path := FastPath(captures=True))
    assert reason in path.notes["the step"]
    assert_close(weights, trained_with(layer, FastPath()), **ALIKE)


@pytest.mark.parametrize("layer", [nn.Dropout, lambda: declared(Branching(lambda: True))])
def test_draws_on_the_gpu_and_layers_that_are_declared_capturable_are_captured(layer):
    weights = trained_with(layer, path := FastPath(captures=True))
    assert path.notes == {"the step": "captured"}
    assert_close(weights, trained_with(layer, FastPath()), **ALIKE)


def test_the_check_of_a_captured_pretraining_sees_the_present_weights(stylizer, monkeypatch):
    monkeypatch.setattr("stylebench.style.pretraining.REPORT_EVERY", 5)
    own = Stylizer(copy.deepcopy(stylizer.encoder), "relu2_1", None, "float32").to(DEVICE)
    images = resample(torch.randint(256, (2, 3, 8, 8)).byte(), (64, 64))
    settings, shown = DecoderSettings(steps=10, batch_size=2, crop=16), to_float(images, DEVICE)
    with fast_path.using(FastPath(captures=True)) as path:
        for _ in pretrain(own, images, settings, Checkpoints(Path())):
            seen = Pictures.of(own, shown).reconstructions
    assert path.notes == {"the step": "captured"}
    assert_close(seen, Pictures.of(copy.deepcopy(own), shown).reconstructions, **ALIKE)
