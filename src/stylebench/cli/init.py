"""Lay down a study folder: for the demo, or with --data for your own images."""

import json
import re
import shlex
import statistics
import textwrap
from argparse import ArgumentParser, Namespace
from contextlib import suppress
from pathlib import Path
from string import Template
from typing import NamedTuple

from stylebench import WORKFLOW
from stylebench.cli.folder_arguments import add_reading, data_settings, reading_keys
from stylebench.errors import StylebenchError
from stylebench.files import write_text
from stylebench.runner.gpus import visible_gpus
from stylebench.sources.formats import open_image
from stylebench.sources.survey import sources_of
from stylebench.spec.base import expanded

TEMPLATE = WORKFLOW.parent
STUDY = "config/study.yaml"
COPIED = ("profiles/default/config.yaml", "slurm/site.yaml", "config/paper.yaml", "config/papers/*")
SIZES_SAMPLED = 50
# The shipped stylizer was trained at this side, and pools it by 8.
SHIPPED_SIDE = 96
# A ResNet pools by 32, so smaller images are enlarged to the first.
SIDES = (64, SHIPPED_SIDE, 128, 160, 224)


class Machine(NamedTuple):
    """What a first study can afford."""

    machine: str
    network: str
    most_side: int
    images_shown: int  # to each network, in all its epochs
    most_batch: int
    attacked: int  # test images


CPU = Machine("a CPU", "timm/resnet18.a1_in1k", SHIPPED_SIDE, 6000, 32, 200)
GPU = Machine("a GPU", "timm/resnet50.a1_in1k", 224, 200_000, 64, 1000)


def add_arguments(parser: ArgumentParser) -> None:
    parser.add_argument("folder", type=expanded, metavar="DIR")
    parser.add_argument("--data", type=expanded, metavar="FOLDER", help="your own images")
    add_reading(parser)


def run(arguments: Namespace) -> None:
    folder = arguments.folder
    if any(path.is_file() for path in (folder, *folder.parents)):
        raise StylebenchError(f"{folder} is a file, or lies within one.")
    if arguments.data:
        study = _own_study(folder.resolve(), arguments.data.absolute(), arguments)
    else:
        study = _text("config/demo.yaml").replace("\nseeds:", "\nname: demo\nseeds:", 1)
    copied = (path.relative_to(TEMPLATE) for name in COPIED for path in TEMPLATE.glob(name))
    files = {
        "Snakefile": _text("study.smk"),
        STUDY: study,
        # Without the checkout's choice of the paper study, Slurm runs this folder's own.
        "slurm/config.yaml": re.sub("configfile:.*\n", "", _text("slurm/config.yaml")),
        **{str(name): _text(name) for name in copied},
    }
    if taken := [name for name in files if (folder / name).exists()]:
        raise StylebenchError(f"{folder} already holds {taken[0]}, so nothing was written.")
    if not (folder / ".gitignore").exists():
        files[".gitignore"] = _text("gitignore")
    for name, text in files.items():
        write_text(folder / name, text)
    print(f"The study is {folder / STUDY}. To run it:\n")
    print(f"    cd {shlex.quote(str(folder))}\n    snakemake --cores all")


def _text(name: str | Path) -> str:
    return (TEMPLATE / name).read_text(encoding="utf-8")


def _own_study(folder: Path, images: Path, arguments: Namespace) -> str:
    if folder.is_relative_to(images.resolve()):
        raise StylebenchError(
            f"{folder} lies within {images}, where its figures would be read as a class. Choose "
            "a folder outside it."
        )
    data = data_settings(images, arguments)
    found = data.survey()
    sides = []
    for source in sources_of(found.items[:: -(-len(found.items) // SIZES_SAMPLED)]):
        with suppress(Exception), open_image(source) as image:  # the study reports damaged ones
            sides.append(min(image.size))
    if not sides:
        raise StylebenchError(
            f"The images of {images} can't be opened. `stylebench data` says why."
        )
    classes = textwrap.shorten(", ".join(found.classes), 300, placeholder=" ...")
    print(f"{len(found.items):,} images of {len(found.classes)} classes: {classes}")
    machine, side = GPU if visible_gpus() else CPU, statistics.median(sides)
    size = max((one for one in SIDES if one <= min(side, machine.most_side)), default=SIDES[0])
    # A folder that holds its own images can be moved.
    place = images.relative_to(folder) if images.is_relative_to(folder) else images
    extent = data.extent
    name = re.sub(r"[^\w.+-]+", "-", images.resolve().stem).strip("_.+-")[:60] or "study"
    return Template(_text("study.yaml")).substitute(
        name=_quoted(name),
        folder=_quoted(str(place)),
        reading="".join(f"\n  {k}: {_quoted(v)}" for k, v in reading_keys(arguments).items()),
        about=f"{extent.classes} classes, and about {extent.train:,} training images",
        size=size,
        **machine._asdict(),
        epochs=min(max(machine.images_shown // extent.train, 3), 30),
        batch_size=min(machine.most_batch, max(8, 2 ** (extent.train // 20).bit_length())),
        stylizer=_stylizer_for(side),
        bank=min(100, max(1, extent.train - extent.classes)),
        delta=1 if extent.classes <= 10 else 3,
    )


def _stylizer_for(side: float) -> str:
    """Returns the lines of `style` that choose a stylizer for images of that short side."""
    if side >= SHIPPED_SIDE:
        return "weights: shipped # a trained one, over a VGG-16 that is downloaded once"
    size = 32 if side < 64 else 64
    return (
        "# These images are too small for the shipped stylizer, so a shallow one is trained.\n"
        "  encoder: {architecture: vgg16} # downloaded once\n"
        "  depth: relu2_1\n"
        f"  size: {size}\n"
        f"  decoder: {{steps: 1000, batch_size: {512 // size}}}"
    )


def _quoted(value: object) -> str:
    """Returns `value` as YAML, escaping what a file can't hold, such as a name's stray bytes."""
    text = json.dumps(value, ensure_ascii=False)
    return "".join(c if c.isprintable() else f"\\U{ord(c):08x}" for c in text)
