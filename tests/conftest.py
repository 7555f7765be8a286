import pytest
import torch
from torch import nn

from stylebench.core import storage
from stylebench.core.batch import Resources
from stylebench.core.streams import seeded_weights
from stylebench.style.stylizer import Stylizer
from stylebench.style.vgg import Encoder

CPU = torch.device("cpu")


@pytest.fixture(autouse=True)
def _seeded():
    torch.manual_seed(0)


@pytest.fixture(scope="session")
def stylizer():
    """The real layers with random weights: enough for shapes, ranges and formats."""
    with seeded_weights(0):
        stylizer = Stylizer(Encoder("vgg16"), "relu2_1", None, "float32")
        for layer in stylizer.modules():
            if isinstance(layer, nn.Conv2d):
                nn.init.kaiming_normal_(layer.weight)
    return stylizer.requires_grad_(False)


@pytest.fixture(scope="session")
def resources(stylizer, tmp_path_factory):
    """Everything that a transform may need, for five classes."""
    folder = tmp_path_factory.mktemp("resources")
    files = {kind: folder / kind for kind in ("encoder", "decoder", "distances", "bank")}
    stylizer.encoder.save(files["encoder"])
    stylizer.save_decoder(files["decoder"])
    storage.save(files["distances"], "distances", {"distances": 1 - torch.eye(5)})
    generator = torch.Generator().manual_seed(0)
    images = torch.randint(256, (4, 3, 16, 16), dtype=torch.uint8, generator=generator)
    storage.save(files["bank"], "bank", {"images": images})
    return Resources(CPU, torch.tensor([0.25, 0.5, 0.75]), files)
