"""Every fast path against the eager one. `make test-gpu` runs this file.

On a GPU these are the real compiler and the real graphs. On the CPU, the compiler's graphs run
without generated kernels, and CUDA's graphs are simulated.
"""

import copy
import gc
import weakref
from dataclasses import replace
from functools import partial
from pathlib import Path

import numpy as np
import pytest
import torch
from simulated_cuda import simulate_graphs
from support import CPU, Dispatched, assert_same_weights, built_part
from torch import nn
from torch._dynamo.utils import counters
from torch.testing import assert_close

from stylebench.augment.pipeline import Pipeline
from stylebench.core import fast_path, hardware, storage
from stylebench.core.batch import Batch, Replayable
from stylebench.core.captured import Captured
from stylebench.core.checkpoints import Checkpoints
from stylebench.core.chunking import in_chunks
from stylebench.core.crop_flip import CropFlip
from stylebench.core.fast_path import FastPath
from stylebench.core.pixels import resample
from stylebench.core.streams import seeded_weights, stream
from stylebench.data.crops import Crops
from stylebench.data.dataset import Split
from stylebench.errors import Interrupted, StylebenchError
from stylebench.evaluate.predict import predict
from stylebench.models.classifier import build_classifier
from stylebench.spec.methods import Method
from stylebench.spec.parts import BUILT_IN
from stylebench.spec.style import DecoderSettings
from stylebench.spec.training import ModelSettings, TrainingSettings
from stylebench.style.distances import style_vectors
from stylebench.style.pretraining import pretrain
from stylebench.style.quality import psnr
from stylebench.style.student import Student
from stylebench.style.stylizer import Stylizer, load_stylizer
from stylebench.train.loop import Task, Training, plain

DEVICE = hardware.best_device()
ON_GPU = DEVICE.type == "cuda"
CONVNET, PYRAMIDNET = {"width": 4}, {"name": "pyramidnet200", "width": 3, "blocks": 1}
# Sums in another order, through a few steps of training.
CLOSE = {"atol": 2e-3, "rtol": 2e-3}

pytestmark = pytest.mark.usefixtures("here")


@pytest.fixture(autouse=True)
def _repeatable(monkeypatch):
    monkeypatch.setattr(torch.backends.cudnn, "deterministic", True)
    monkeypatch.setattr(torch.backends.cudnn, "allow_tf32", False)
    torch.compiler.reset()
    if not ON_GPU:
        simulate_graphs(monkeypatch)
    with torch.compiler.set_stance(force_backend=None if ON_GPU else "aot_eager"):
        yield


@pytest.fixture
def float16(monkeypatch):
    """As on a card without bfloat16."""

    def reduced_dtype(device, precision, stylising=False):
        return None if precision == "float32" else torch.float16

    monkeypatch.setattr(hardware, "reduced_dtype", reduced_dtype)


class StopsAt(Checkpoints):
    def __init__(self, step):
        super().__init__(Path())
        self.step = step

    def after_step(self, step, state):
        self.stop_asked = step == self.step
        super().after_step(step, state)


def train(path, resources, method=(), network=CONVNET, stop=None, **settings):
    """Two epochs of five full batches and a smaller one."""
    resources, generator = replace(resources, device=DEVICE), torch.Generator().manual_seed(0)
    images = torch.randint(256, (44, 3, 32, 32), generator=generator).byte()
    given = {"epochs": 2, "batch_size": 8, "learning_rate": 0.003, "precision": "float32"}
    with fast_path.using(path), seeded_weights(0):
        model = build_classifier(ModelSettings(**network), 5)
        parts = Method.model_validate(dict.fromkeys(method)).resolved
        _, transforms, objective = Pipeline.build(parts, resources, CropFlip(2, flip=True))
        task = Task(model, objective or plain)
        task.to(DEVICE, memory_format=torch.channels_last)
        model.take_fast_path()
        training = Training(
            task, transforms, TrainingSettings(**given | settings), 5, 0, StopsAt(stop)
        )
        data = Split(images, torch.arange(44) % 5).to(DEVICE)
        training.run(data, lambda: {"test": predict(model, images[:20]).mean().item()})
    return training


def outcome(training):
    curves = torch.tensor([point.value for point in training.curves if point.metric == "loss"])
    tests = torch.tensor([point.value for point in training.curves if point.split == "test"])
    return training.task.state_dict() | {"losses": curves, "mean logits": tests}


def test_the_replayable_objectives_are_those_tested_below(resources):
    replayable = [n for n in BUILT_IN if isinstance(built_part(n, {}, resources), Replayable)]
    assert replayable == [
        "augmix",
        "dsu",
        "efdmix",
        "gridmix",
        "manifold_mixup",
        "mixstyle",
        "moex",
    ]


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
    assert_close(
        outcome(captured), outcome(eager), **CLOSE if ON_GPU else {"atol": 1e-4, "rtol": 0}
    )


@pytest.mark.parametrize(
    "method", [["cutmix"], ["manifold_mixup"], ["augmix"], ["gridmix"]], ids=str
)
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
    ("network", "method"),
    [
        (CONVNET, ["manifold_mixup"]),
        (CONVNET, ["dsu"]),
        (CONVNET, ["puzzlemix"]),
        (PYRAMIDNET, ["cutmix"]),
        ({"name": "resnet50", "width": 4, "blocks": 1, "stem": "cifar"}, []),
        ({"name": "wrn28-4", "width": 4, "blocks": 1}, []),
        ({"name": "quicknet", "width": 4}, []),
    ],
    ids=str,
)
def test_a_compiled_training_is_one_graph_a_stage_and_equals_the_eager_one(
    resources, network, method
):
    # So small a rate that no rounding grows; the weights' changes are compared below.
    short = {"epochs": 1, "learning_rate": 1e-4}
    eager = train(FastPath(), resources, method, network, **short)
    fast = train(path := FastPath(True, ON_GPU), resources, method, network, **short)
    assert path.notes["the network"] == "compiled"
    assert set(path.notes.values()) <= {"compiled", "captured"}
    assert_close(outcome(fast), outcome(eager), atol=0.02, rtol=0.02)
    with seeded_weights(0):
        first = dict(build_classifier(ModelSettings(**network), 5).to(DEVICE).named_parameters())
    got, expected = (
        torch.cat([(t.task.model.state_dict()[k] - w).flatten() for k, w in first.items()])
        for t in (fast, eager)
    )
    assert (got - expected).norm() < 0.1 * expected.norm()


def test_a_compiled_training_in_mixed_precision_follows_the_eager_one(resources):
    eager, fast = (
        outcome(train(path, resources, network=PYRAMIDNET, precision="mixed", learning_rate=1e-4))
        for path in (FastPath(), FastPath(True, ON_GPU))
    )
    for curve in ("losses", "mean logits"):
        assert_close(fast[curve], eager[curve], atol=0.02, rtol=0)


# With decay, Adam would blow up the rounding in shifts that the next batch norm cancels.
@pytest.mark.parametrize(
    "optimiser", [partial(torch.optim.SGD, momentum=0.9, weight_decay=0.01), torch.optim.Adam]
)
def test_the_padded_pyramidnet_trains_to_the_plain_ones_logits_and_weights(optimiser):
    """In float64, where a padded channel that leaked could not hide behind rounding."""
    plain_model = (
        build_classifier(ModelSettings(**PYRAMIDNET | {"blocks": 2}), 5).to(DEVICE).double()
    )
    padded = copy.deepcopy(plain_model)
    with fast_path.using(FastPath(captures=True)):
        padded.take_fast_path()
    convolutions = [layer for layer in padded.modules() if isinstance(layer, nn.Conv2d)]
    assert {size % 8 for conv in convolutions for size in conv.weight.shape[:2]} == {0}
    images, logits = torch.rand(6, 4, 3, 16, 16, device=DEVICE).double(), []
    for model in (plain_model, padded):
        descent = optimiser(model.parameters(), 0.01)
        for batch in images:
            descent.zero_grad()
            model(batch).logsumexp(1).sum().backward()
            descent.step()
        logits.append(model.eval()(images[0]))
    assert_close(*logits, atol=1e-6, rtol=0)
    assert_close(padded.state_dict(), plain_model.state_dict(), atol=1e-6, rtol=0)
    for name, weight in padded.named_parameters():
        assert weight.count_nonzero() == padded.state_dict()[name].count_nonzero()


@pytest.mark.parametrize(
    ("network", "settings"),
    [(PYRAMIDNET, {}), (CONVNET, {"optimiser": "adam", "precision": "mixed"})],
    ids=str,
)
def test_a_resumed_training_captures_again_and_carries_on_exactly(resources, network, settings):
    def run(stop=None):
        path = FastPath(compiles=ON_GPU, captures=True)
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
    assert 2**10 < whole.descent.scaler.get_scale() < 2**21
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


@pytest.mark.skipif(not ON_GPU, reason="only CUDA reports its waits")
def test_work_that_waits_for_the_gpu_is_not_captured():
    captured, ones = Captured(), torch.ones(2, device=DEVICE)
    with fast_path.using(FastPath(captures=True)) as path:
        results = [captured(lambda x: x * x.sum().item(), n * ones)[0].item() for n in range(6)]
    assert results == [2 * n * n for n in range(6)]
    assert path.notes == {"the step": "not captured, since it waits for the GPU"}


def transfers(stylizer, images):
    """Restyled and blended, as STDA, StyleCutMix and fusion do, and as StyleMix does."""
    partners = torch.arange(len(images), device=images.device).roll(1)
    blended = stylizer.blend(stylizer.content_of(images), partners, [0.1, 0.2, 0.3, 0.4])
    restyled = stylizer(images, stylizer.style_of(images[:1]))
    return torch.cat([restyled, stylizer.decode(blended, images.shape[2:])])


def loaded(stylizer, size, precision="float32", distilled=False):
    """Scaled so that few pixels are clamped."""
    own = copy.deepcopy(stylizer)
    own.size, own.precision = size, precision
    own.decoder[-1].weight /= 20
    own.decoder[-1].bias.fill_(0.5)
    (Student(own, torch.rand(4, 2, 128), 8) if distilled else own).save(Path("stylizer"))
    return load_stylizer(Path("stylizer"), DEVICE)


@pytest.mark.parametrize(("size", "distilled"), [(None, False), (80, False), (None, True)])
def test_the_compiled_stylizer_is_the_eager_one_and_meets_one_shape(stylizer, size, distilled):
    own, images = loaded(stylizer, size, distilled=distilled), torch.rand(7, 3, 16, 16)
    expected = transfers(copy.deepcopy(own).to(CPU), images)
    with fast_path.using(FastPath(compiles=True)) as path:
        assert_close(transfers(own, images.to(DEVICE)).cpu(), expected, atol=1e-3, rtol=0)
        graphs = counters["stats"]["unique_graphs"]
        transfers(own, images[:5].to(DEVICE))
    assert counters["stats"]["unique_graphs"] == graphs > 0
    assert path.notes == {"the stylizer": "compiled"}


@pytest.mark.usefixtures("float16")
@pytest.mark.parametrize("compiles", [False, True])
def test_the_float16_stylizer_is_within_50_db_and_its_overflow_is_an_error(stylizer, compiles):
    images = resample(torch.rand(3, 3, 6, 6), (16, 16)).to(DEVICE)
    expected, half = transfers(loaded(stylizer, 80), images), loaded(stylizer, 80, "mixed")
    with fast_path.using(FastPath(compiles)) as path:
        assert 50 < psnr(transfers(half, images), expected) < 100
        half.encoder.convolutions()[1].weight *= 1e5
        with pytest.raises(StylebenchError, match=r"set style\.precision to float32"):
            transfers(half, images)
    assert list(path.notes.values()) == ["compiled"] * compiles


@pytest.mark.usefixtures("float16")
def test_an_overflow_stops_a_training_though_a_later_transform_hides_it(stylizer, resources):
    half = loaded(stylizer, None, "mixed")
    half.decoder[0][0].weight *= 1e7
    half.save(Path("half"))
    resources = replace(resources, files=resources.files | {"stylizer": Path("half")})
    with pytest.raises(StylebenchError, match=r"set style\.precision to float32"):
        train(FastPath(), resources, ["stda", "randaugment"], stop=3)
    assert not list(Path().glob("checkpoint-*"))


def test_compiled_class_statistics_are_the_eager_ones(stylizer):
    encoder, images = (
        copy.deepcopy(stylizer.encoder).to(DEVICE),
        torch.rand(3, 3, 16, 16).to(DEVICE),
    )
    with fast_path.using(FastPath(compiles=True)) as path:
        vectors = in_chunks(partial(style_vectors, encoder), [images])
    assert path.notes == {"the encoder": "compiled"}
    assert_close(vectors, style_vectors(encoder, images), **CLOSE)


@pytest.mark.parametrize("compiles", [False, True])
def test_the_decoders_fast_pretraining_is_the_eager_one_across_a_resume(stylizer, compiles):
    images = resample(torch.randint(256, (9, 3, 6, 6)).byte(), (24, 24))
    settings = DecoderSettings(steps=10, batch_size=4, crop=16, learning_rate=1e-4)

    def run(path, stop=None):
        with seeded_weights(0), fast_path.using(path):
            own = Stylizer(copy.deepcopy(stylizer.encoder), "relu2_1", None, "float32")
            own.to(DEVICE, memory_format=torch.channels_last)
            ((_, loss),) = pretrain(own, images, settings, StopsAt(stop))
        return own.decoder.state_dict(), loss

    path = FastPath(compiles, captures=ON_GPU or not compiles)
    (weights, loss), (fast_weights, fast_loss) = run(FastPath()), run(path)
    assert set(path.notes.values()) == {*["compiled"] * compiles, *["captured"] * path.captures}
    assert fast_loss == pytest.approx(loss, rel=1e-3)
    with pytest.raises(Interrupted):
        run(path, stop=5)
    # Adam moves a weight by up to its rate, however small the gradient that rounding gave it.
    for got in (fast_weights, run(path)[0]):
        assert max((got[k] - weights[k]).abs().mean() for k in weights) < 2e-5


@pytest.mark.parametrize("side", [17, 64])
def test_crops_made_at_once_are_those_made_one_by_one(side):
    shapes = [(40, 90), (120, 35), (64, 64), (9, 11)]
    ragged = [torch.randint(256, (*shape, 3)).byte().permute(2, 0, 1) for shape in shapes]
    for images in (ragged, torch.randint(256, (5, 3, 50, 60)).byte()):
        crops = Crops.of(images, 0.08, np.random.default_rng(0))
        error = crops.resized_at_once(side, DEVICE).cpu().float() - crops.resized(side)
        assert error.abs().max() <= 1
        assert error.mean().abs() < 0.1


@pytest.mark.parametrize("name", ["randaugment", "augmix", "puzzlemix"])
def test_a_batched_method_gives_on_the_device_what_it_gives_on_the_cpu(name, resources):
    """Without a GPU, the meta device shows that no tensor is left behind on the host."""
    if name == "puzzlemix" and not ON_GPU:
        pytest.skip("it reads its costs back")
    images, seen = resample(torch.rand(16, 3, 8, 8), (32, 32)), []
    for device in (CPU, DEVICE if ON_GPU else torch.device("meta")):
        part, batch = (
            built_part(name, {}, resources),
            Batch(images.to(device), torch.eye(16).to(device)),
        )
        with seeded_weights(0):
            model = build_classifier(ModelSettings(**CONVNET), 16).to(device)
        model.register_forward_pre_hook(lambda _, given: seen.append(given[0].detach()))
        if name == "randaugment":
            model(part(batch, stream(0, name)).images)
        else:
            part(model, batch, stream(0, name))
    on_cpu, on_device = seen[len(seen) // 2 - 1], seen[-1]
    assert on_device.shape == on_cpu.shape
    if ON_GPU:
        assert ((on_device.cpu() - on_cpu).abs() > 1.5 / 255).float().mean() < 0.05
