import shutil
import threading
from http.server import BaseHTTPRequestHandler, HTTPServer

import pytest
import torch
from filelock import FileLock
from support import CPU, snakemake
from torch import nn

from stylebench.core import hardware, storage
from stylebench.core.batch import Resources
from stylebench.core.streams import seeded_weights
from stylebench.style.stylizer import Stylizer
from stylebench.style.vgg import Encoder


@pytest.fixture(autouse=True)
def _seeded():
    torch.manual_seed(0)
    torch.set_num_threads(1)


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
    """Everything that a method may need, for five classes and a `convnet` of width 4."""
    folder = tmp_path_factory.mktemp("resources")
    files = {kind: folder / kind for kind in ("stylizer", "distances", "bank")}
    stylizer.save(files["stylizer"])
    storage.save(files["distances"], "distances", {"distances": 1 - torch.eye(5)})
    generator = torch.Generator().manual_seed(0)
    images = torch.randint(256, (5, 3, 16, 16), dtype=torch.uint8, generator=generator)
    storage.save(files["bank"], "bank", {"images": images, "labels": torch.arange(5)})
    return Resources(CPU, torch.tensor([0.25, 0.5, 0.75]), files, classes=5, channels=16)


@pytest.fixture
def host(monkeypatch):
    """A loopback server that stands in for an archive's host. Set what it answers."""

    class Handler(BaseHTTPRequestHandler):
        status, body, missing_bytes = 404, b"", 0

        def do_HEAD(self):
            self.send_response(self.status)
            self.send_header("Content-Length", str(len(self.body) + self.missing_bytes))
            self.end_headers()

        def do_GET(self):
            self.do_HEAD()
            self.wfile.write(self.body)

    with HTTPServer(("127.0.0.1", 0), Handler) as http:
        threading.Thread(target=http.serve_forever, args=[0.01]).start()
        monkeypatch.setenv("no_proxy", "127.0.0.1")
        Handler.url = f"http://127.0.0.1:{http.server_port}/archive"
        yield Handler
        http.shutdown()


@pytest.fixture
def here(tmp_path, monkeypatch):
    """An empty working folder, since the store lies below that."""
    monkeypatch.chdir(tmp_path)
    return tmp_path


@pytest.fixture(scope="session")
def study(tmp_path_factory, worker_id):
    """Where the tiny study has run through the real Snakefile, once for all of pytest's workers."""
    base = tmp_path_factory.getbasetemp()
    folder = (base if worker_id == "master" else base.parent) / "a study's folder"
    folder.mkdir(exist_ok=True)
    with FileLock(folder.with_name("study.lock")):
        if not (folder / "output.txt").exists():
            (folder / "output.txt").write_text(snakemake(folder), encoding="utf-8")
    return folder


@pytest.fixture
def copy(study, tmp_path):
    return shutil.copytree(study, tmp_path / "moved")


@pytest.fixture
def repeatable(monkeypatch):
    monkeypatch.setattr(torch.backends.cudnn, "deterministic", True)
    monkeypatch.setattr(torch.backends.cudnn, "allow_tf32", False)
    torch.compiler.reset()
    with torch.compiler.set_stance(
        force_backend=None if torch.cuda.is_available() else "aot_eager"
    ):
        yield


@pytest.fixture
def float16(monkeypatch):
    """As on a card without bfloat16."""

    def reduced_dtype(device, precision, stylising=False):
        return None if precision == "float32" else torch.float16

    monkeypatch.setattr(hardware, "reduced_dtype", reduced_dtype)
