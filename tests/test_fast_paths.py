"""What is compiled or batched, against the eager way. `make test-gpu-check` runs this file too.

On a GPU this is the real compiler. On the CPU, its graphs run without generated kernels.
"""

import copy
from dataclasses import replace
from functools import partial
from pathlib import Path

import numpy as np
import pytest
import torch
from support import CPU, built_part
from torch import nn
from torch._dynamo.utils import counters
from torch.testing import assert_close
from trainings import (
    CLOSE,
    CONVNET,
    DEVICE,
    IS_PRETEND,
    ON_GPU,
    PYRAMIDNET,
    StopsAt,
    outcome,
    train,
)

from stylebench.core import fast_path
from stylebench.core.batch import Batch
from stylebench.core.chunking import in_chunks
from stylebench.core.fast_path import FastPath
from stylebench.core.pixels import resample
from stylebench.core.streams import seeded_weights, stream
from stylebench.data.crops import Crops
from stylebench.errors import Interrupted, StylebenchError
from stylebench.models.classifier import build_classifier
from stylebench.spec.style import DecoderSettings
from stylebench.spec.training import ModelSettings
from stylebench.style.distances import style_vectors
from stylebench.style.pretraining import pretrain
from stylebench.style.quality import psnr
from stylebench.style.student import Student
from stylebench.style.stylizer import Stylizer, load_stylizer

pytestmark = pytest.mark.usefixtures("here", "repeatable")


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
    is_replayed = ON_GPU and method != ["puzzlemix"]
    assert (path.notes.pop("the step", "") == "captured") == is_replayed
    assert set(path.notes.values()) == {"compiled"}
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
    if IS_PRETEND:
        pytest.skip("it counts Dynamo's graphs")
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

    path = FastPath(compiles, captures=ON_GPU)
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
