"""What several test modules share, besides fixtures."""

import io
import json
import os
import re
import shutil
import signal
import socket
import subprocess
import sys
import tarfile
import time
from dataclasses import replace
from functools import cache
from html.parser import HTMLParser
from itertools import product
from pathlib import Path
from tempfile import TemporaryDirectory

import numpy as np
import pyarrow as pa
import pyarrow.parquet as pq
import torch
from PIL import Image
from torch.utils._python_dispatch import TorchDispatchMode
from torch.utils._pytree import tree_leaves, tree_map_only

from stylebench.augment.pipeline import build_parts
from stylebench.runner import KEEP_MEMORY
from stylebench.runner.execute import execute_step
from stylebench.runner.open_store import open_store
from stylebench.spec.load import load_study
from stylebench.spec.methods import Method
from stylebench.store.record import is_finished

ROOT = Path(__file__).parents[1]
CONFIG = ROOT / "config"
TINY = ROOT / "tests" / "tiny.yaml"
FORK_SERVER = ROOT / "tests" / "fork_server"
CPU = torch.device("cpu")
NOTHING = "Nothing to be done"


def planned(file=CONFIG / "demo.yaml", **overrides):
    return open_store(load_study([file], overrides))


def make_steps(plan, step_ids=None):
    """In this process and folder, which saves each job's imports."""
    handlers = {number: signal.getsignal(number) for number in (signal.SIGTERM, signal.SIGINT)}
    for step in plan.lineage(plan.steps if step_ids is None else step_ids):
        if not is_finished(step):
            execute_step(plan, step)
    for number, handler in handlers.items():
        signal.signal(number, handler)


def built_part(key, given, resources):
    """As a study file names it: built in, bundled, or a file."""
    method = Method.model_validate({str(key): given})
    ((name, part),) = method.parts.items()
    files = resources.files | method.files
    return build_parts({name: part.arguments}, replace(resources, files=files))[name]


def copy_project(folder):
    """A checkout whose code a test may edit; `snakemake` and `python` then run that code."""
    for name in ("src", "workflow", "profiles", "slurm", "config"):
        shutil.copytree(
            ROOT / name, folder / name, symlinks=True, ignore=shutil.ignore_patterns("*.egg-info")
        )
    shutil.copy(ROOT / "Snakefile", folder)
    return folder


def edit(path, old, new):
    text = path.read_text(encoding="utf-8")
    assert old in text
    path.write_text(text.replace(old, new, 1), encoding="utf-8")


def environment(folder, **more):
    """Bit-for-bit repeats are promised on the CPU; and a user's own server is not for tests."""
    own = {"CUDA_VISIBLE_DEVICES": "", "MLFLOW_TRACKING_URI": "", "no_proxy": "127.0.0.1"}
    return os.environ | own | {"PYTHONPATH": str(folder / "src")} | more


def python(folder, *arguments, fails=False, **more):
    done = subprocess.run(
        [sys.executable, *arguments],
        cwd=folder,
        env=environment(folder, **more),
        stdout=subprocess.PIPE,
        stderr=subprocess.STDOUT,
        encoding="utf-8",
    )
    assert bool(done.returncode) == fails, done.stdout
    return done.stdout


@cache
def fork_server():
    """Starts it, and returns what must be kept for it to live: its process and socket's folder."""
    folder = TemporaryDirectory()
    with socket.socket(socket.AF_UNIX) as listener:
        listener.bind(f"{folder.name}/socket")
        listener.listen()
        command = [sys.executable, FORK_SERVER / "server.py", str(listener.fileno())]
        given = {"env": environment(ROOT) | KEEP_MEMORY, "pass_fds": [listener.fileno()]}
        # A job's `sys.stdout` is made in the server, and must not take itself for a seekable file.
        pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE}
        return subprocess.Popen(command, **pipes, **given), folder


def forking(folder):
    """The variables by which jobs are forked from that server."""
    return {
        "FORK_SERVER": f"{fork_server()[1].name}/socket",
        "PYTHONPATH": f"{folder / 'src'}{os.pathsep}{FORK_SERVER}",
    }


def with_forked_jobs(folder, *arguments, fails=False, **more):
    """Runs Python. It starts afresh if given a variable that a library may read as it loads."""
    may_fork = all(name.startswith(("HF_", "MLFLOW_")) for name in more)
    return python(folder, *arguments, fails=fails, **more, **(forking(folder) if may_fork else {}))


def snakemake(folder, *arguments, study=TINY, **options):
    """The folder's own Snakefile if it has one, else the checkout's."""
    snakefile = folder / "Snakefile" if (folder / "Snakefile").exists() else ROOT / "Snakefile"
    command = ["-m", "snakemake", "--snakefile", snakefile, "--cores", "2"]
    command += ["--configfile", study] if study else []
    return with_forked_jobs(folder, *command, *arguments, **options)


def stylebench(folder, *arguments, **options):
    return with_forked_jobs(folder, "-m", "stylebench", *arguments, **options)


def finished(folder, kind="*"):
    """When each step of the store was finished."""
    records = folder.glob(f"results/_store/{kind}/*/step.json")
    return {path.parent.relative_to(folder): path.stat().st_mtime for path in records}


def wait_for(condition, seconds=120):
    give_up = time.monotonic() + seconds
    while not (outcome := condition()):
        assert time.monotonic() < give_up, "what the test waited for never came"
        time.sleep(0.005)
    return outcome


def free_port():
    with socket.create_server(("127.0.0.1", 0)) as listener:
        return listener.getsockname()[1]


def assert_same_weights(one, other):
    assert one.keys() == other.keys()
    assert [name for name in one if not torch.equal(one[name], other[name])] == []


class Dispatched(TorchDispatchMode):
    """Notes each operator with its arguments: a tensor's shape and type, and any other's value."""

    def __init__(self):
        super().__init__()
        self.calls = []

    def __torch_dispatch__(self, operator, types, arguments=(), options=None):
        if operator.namespace == "aten":
            given = tree_map_only(
                torch.Tensor, lambda t: f"{t.shape} {t.dtype}", (arguments, options)
            )
            self.calls.append((str(operator), tree_leaves(given)))
        return operator(*arguments, **(options or {}))


def tar(members, mode="w:gz"):
    with tarfile.open(fileobj=(file := io.BytesIO()), mode=mode) as archive:
        for name, content in members.items():
            info = tarfile.TarInfo(name)
            info.size = len(content)
            archive.addfile(info, io.BytesIO(content))
    return file.getvalue()


def write_imagenet(root, train=3, val=2):
    """Class `n0<k>` is noise around the grey level 50 + 100 k, in ImageNet's odd formats too."""
    rng = np.random.default_rng(0)
    for label, (split, count) in product((0, 1), {"train": train, "val": val}.items()):
        (folder := root / split / f"n0{label}").mkdir(parents=True)
        for index in range(count):
            mode, form = [("RGB", "JPEG"), ("CMYK", "JPEG"), ("L", "JPEG"), ("RGB", "PNG")][
                index % 4
            ]
            pixels = rng.integers(-9, 10, (40, 60 - 10 * (index % 4), 3)) + 50 + 100 * label
            Image.fromarray(pixels.astype("uint8")).convert(mode).save(
                folder / f"{index}.JPEG", form
            )
    return root


def write_shard(path, images, labels, names):
    """CIFAR-100 as Hugging Face stores it."""

    def png(image):
        Image.fromarray(image).save(file := io.BytesIO(), "PNG")
        return {"bytes": file.getvalue(), "path": None}

    features = {"img": {"_type": "Image"}, "fine_label": {"names": names, "_type": "ClassLabel"}}
    metadata = {"huggingface": json.dumps({"info": {"features": features}})}
    path.parent.mkdir(parents=True, exist_ok=True)
    columns = {"img": list(map(png, images)), "fine_label": labels}
    pq.write_table(pa.table(columns, metadata=metadata), path)


def noise_image():
    """A new one each time."""
    return Image.fromarray(torch.randint(256, (20, 24, 3), dtype=torch.uint8).numpy())


def write_classes(root, counts, suffix=".png"):
    files = [root / name / f"{n}{suffix}" for name, count in counts.items() for n in range(count)]
    for file in files:
        file.parent.mkdir(parents=True, exist_ok=True)
        noise_image().save(file)
    return files


def shows_data(figure):
    """Text, axes and grids are grey. Lines, heat maps and the test images have colours."""
    with Image.open(figure) as image:
        pixels = np.asarray(image.convert("RGB"), int)
    # The last fifth is left out, since a legend has colours too.
    return (np.ptp(pixels[:, : -pixels.shape[1] // 5], axis=2) > 24).sum() > 300


def example_in(page, language, index=0):
    """A block of code from the README or the docs."""
    return re.findall(f"```{language}\n(.*?)```", (ROOT / page).read_text("utf-8"), re.DOTALL)[
        index
    ]


class Page(HTMLParser):
    """A report as a browser would take it apart."""

    def __init__(self, path):
        super().__init__()
        self.source, self.text = path.read_text("utf-8"), ""
        self.tags, self.ids, self.targets = [], set(), []
        self.links, self.rows = [], {}  # each link's text and anchor; the cells of rows with an id
        self._link = self._row = None
        self.feed(self.source)

    def handle_starttag(self, tag, pairs):
        given = dict(pairs)
        self.tags.append(tag)
        self.ids.add(given.get("id"))
        self.targets += [given[key] for key in ("href", "src") if key in given]
        self._link = given.get("href")
        if tag in ("tr", "pre"):
            self._row = self.rows.setdefault(given["id"], []) if "id" in given else None

    def handle_data(self, data):
        self.text += data
        if data.strip() and self._link:
            self.links.append((data, self._link[1:]))
        if data.strip() and self._row is not None:
            self._row.append(data.strip())

    def handle_endtag(self, tag):
        self._link = None
