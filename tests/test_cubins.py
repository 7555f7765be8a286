"""The fast path compiles to an H100's machine code. It needs `-p without_a_card.fake_gpu`."""

from functools import partial

import pytest
import torch
from support import built_part

from stylebench.core import fast_path, hardware
from stylebench.core.batch import Batch
from stylebench.core.checks import Deferred
from stylebench.core.chunking import at_fixed_shape, in_chunks
from stylebench.core.streams import stream
from stylebench.models.classifier import build_classifier
from stylebench.spec.style import DecoderSettings
from stylebench.spec.training import NETWORKS, ModelSettings
from stylebench.style.distances import style_vectors
from stylebench.style.pretraining import decoder_loss
from stylebench.style.student import Student
from stylebench.style.stylizer import Stylizer
from stylebench.style.vgg import Encoder
from stylebench.train.loop import Task, plain

pytestmark = pytest.mark.cubins

FAMILIES = [
    {"name": "convnet", "width": 8},
    {"name": "stridenet", "width": 8},
    {"name": "quicknet", "width": 8},
    {"name": "pyramidnet200", "width": 3, "blocks": 1},
    {"name": "wrn28-4", "width": 8, "blocks": 1},
    {"name": "resnet50", "width": 8, "blocks": 1},
    {"name": "timm/test_resnet"},
    {"name": "timm/test_vit"},
]


@pytest.fixture
def path():
    with fast_path.using(fast_path.FastPath(compiles=True)) as path:
        yield path


def assert_built(gpu, path, *parts):
    assert path.notes == dict.fromkeys(parts, "compiled")
    assert {cubin[:4] for cubin in gpu.cubins} == {b"\x7fELF"}


def pictures(gpu, count, side):
    return torch.empty(count, 3, side, side, device=gpu.device, memory_format=torch.channels_last)


def train(gpu, path, network, objective=plain):
    """Takes two steps as a graph would, and returns the network."""
    model = build_classifier(ModelSettings(**network), 10)
    model.take_fast_path()
    gpu.holding(Task(model, objective))
    compilations = []
    with gpu.mode:
        batch = Batch(pictures(gpu, 8, 64), torch.empty(8, 10, device=gpu.device))
        for step in range(2):
            with hardware.autocast(gpu.device, "mixed"):
                objective.fit(model, batch)
                scored = objective.score(model, batch, objective.draw(batch, stream(0, "", step)))
            scored.loss.backward()
            compilations.append(len(path.compile_seconds))
    assert compilations[0] == compilations[1] > 0
    return model


def test_every_family_is_among_those_below():
    families = {ModelSettings(**network).network.family for network in FAMILIES}
    assert families == {"from_timm", *(network.family for network in NETWORKS.values())}


@pytest.mark.parametrize("network", FAMILIES, ids=lambda network: network["name"])
def test_a_network_trains_and_predicts(fake_gpu, path, network):
    model = train(fake_gpu, path, network)
    with fake_gpu.mode, torch.no_grad(), hardware.autocast(fake_gpu.device, "mixed"):
        assert at_fixed_shape(model.eval(), 16, pictures(fake_gpu, 13, 64)).shape == (13, 10)
    assert_built(fake_gpu, path, "the network")


@pytest.mark.parametrize("method", ["manifold_mixup", "mixstyle", "efdmix", "dsu", "moex"])
def test_a_method_on_hidden_features(fake_gpu, path, resources, method):
    train(fake_gpu, path, FAMILIES[0], built_part(method, {}, resources))
    assert_built(fake_gpu, path, "the network", "the mixing")


@pytest.mark.parametrize(("side", "size"), [(32, 224), (96, None)])
def test_the_papers_stylizer(fake_gpu, path, side, size):
    stylizer = Stylizer(Encoder("vgg19"), "relu4_1", size, "mixed").requires_grad_(False)
    fake_gpu.holding(stylizer)
    with fake_gpu.mode, Deferred().collecting():
        images = pictures(fake_gpu, 60, side)
        assert stylizer(images, stylizer.style_of(images)).shape == images.shape
    assert_built(fake_gpu, path, "the stylizer")


def test_the_distilled_stylizer_and_its_gradients(fake_gpu, path):
    teacher = Stylizer(Encoder("vgg16"), "relu2_1", None, "mixed")
    student = fake_gpu.holding(Student(teacher, torch.rand(9, 2, 128), 16))
    with fake_gpu.mode:
        rows = torch.arange(16, device=fake_gpu.device)
        content = student.content_of(pictures(fake_gpu, 16, 32), rows)
        blended = student.blend(content, rows, [0.25] * 4)
        student.decode_unclamped(blended, (32, 32)).sum().backward()
    assert_built(fake_gpu, path, "the stylizer")


def test_the_decoders_loss(fake_gpu, path):
    stylizer = fake_gpu.holding(Stylizer(Encoder("vgg16"), "relu2_1", None, "mixed"))
    with fake_gpu.mode:
        decoder_loss(stylizer, pictures(fake_gpu, 8, 64), DecoderSettings()).backward()
    assert_built(fake_gpu, path, "the decoder's loss")


def test_the_class_statistics(fake_gpu, path):
    encoder = fake_gpu.holding(Encoder("vgg19"))
    with fake_gpu.mode, hardware.autocast(fake_gpu.device, "mixed", stylising=True):
        in_chunks(partial(style_vectors, encoder), [pictures(fake_gpu, 16, 224)])
    assert_built(fake_gpu, path, "the encoder")
