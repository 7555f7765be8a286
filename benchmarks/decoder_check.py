"""Does the check of the decoder tell good stylizers from poor ones, and from mere recolouring?

Pretrains small decoders for the encoder of a trained relu4_1 stylizer, and prints as CSV what the
check measures of each along the way. FOLDER keeps the decoders, and a picture for each line.
"""

import argparse
from functools import cache
from importlib import import_module
from pathlib import Path

import torch
from torch import Tensor
from torchvision.utils import save_image

from stylebench.core.checkpoints import Checkpoints
from stylebench.core.hardware import best_device
from stylebench.core.pixels import to_float
from stylebench.core.streams import seeded_weights
from stylebench.sources.hub import downloaded_weights
from stylebench.spec.style import DecoderSettings, Depth
from stylebench.store.judge import JUDGE_REPOSITORY
from stylebench.style.adain import Moments, adain
from stylebench.style.judge import Judge
from stylebench.style.pretraining import MAX_HELD_OUT, pretrain
from stylebench.style.quality import Pictures, measure
from stylebench.style.stylizer import Stylizer, load_stylizer
from stylebench.style.verdict import Quality

IMAGES, HELD_OUT, SHOWN = 5000, 256, 12
SMALL = {"batch_size": 8, "crop": 48}
PAPERS = SMALL | {"learning_rate": 1e-4, "learning_rate_decay": 5e-5, "style_weight": 10}
PAPERS |= {"pixel_weight": 0, "self_paired": 0}
WITH_PIXELS = SMALL | {"learning_rate": 4e-4, "learning_rate_decay": 3e-4, "style_weight": 3}
WITH_PIXELS |= {"pixel_weight": 100, "self_paired": 0.25}
# Data, depth and settings. `tuned` starts from the trained decoder, and the others from nothing.
DECODERS = {
    "tuned": ("stl10", "relu4_1", PAPERS | {"steps": 200, "crop": 64}),
    "brief": ("stl10", "relu4_1", WITH_PIXELS | {"steps": 1200}),
    "papers": ("stl10", "relu4_1", PAPERS | {"steps": 800}),
    "diverged": ("stl10", "relu4_1", PAPERS | {"steps": 300, "crop": 32, "learning_rate": 1e-2}),
    "cifar100": ("cifar100", "relu2_1", {"steps": 1000}),
    "digits": ("digits", "relu2_1", {"steps": 500}),
    "tiny": ("digits", "relu1_1", {"steps": 200, "batch_size": 4, "learning_rate": 1e-2}),
}
JUDGED_STEPS = (100, 200, 400, 800)

parser = argparse.ArgumentParser(description=__doc__)
parser.add_argument("stylizer", type=Path)
parser.add_argument("data_dir", type=Path, help="with STL-10 and CIFAR-100")
parser.add_argument("folder", type=Path)
parser.add_argument("--only", nargs="+", default=["trained", *DECODERS])
arguments = parser.parse_args()

device, folder = best_device(), arguments.folder
trained = load_stylizer(arguments.stylizer, device)
judge = Judge(downloaded_weights(JUDGE_REPOSITORY, "resnet18", "style.judge"), device)
folder.mkdir(parents=True, exist_ok=True)


@cache
def images_of(data: str) -> Tensor:
    return import_module(f"stylebench.data.{data}").read(arguments.data_dir).train.images[:IMAGES]


def unseen(data: str) -> Tensor:
    return to_float(images_of(data)[:MAX_HELD_OUT], device)


def show(name: str, data: str, pictures: Pictures) -> None:
    rows = torch.cat([row[:SHOWN] for row in pictures])
    save_image(rows, folder / f"{name}-{data}.png", nrow=SHOWN)
    quality = measure(judge, pictures)
    figures = ",".join(f"{figure:.2f}" for figure in quality)
    print(f'{name},{data},{figures},"{quality.verdict}"', flush=True)


def snapshots(name: str, data: str, depth: Depth, settings: DecoderSettings) -> list[Path]:
    """Returns the stylizer's files along its pretraining, which is done if they are not there."""
    steps = [step for step in JUDGED_STEPS if step < settings.steps] + [settings.steps]
    files = {step: folder / f"{name}-{step}.safetensors" for step in steps}
    if not files[settings.steps].is_file():
        with seeded_weights(0):
            stylizer = Stylizer(trained.encoder, depth, None, "mixed")
        if name == "tuned":
            stylizer.decoder.load_state_dict(trained.decoder.state_dict())
        stylizer.to(device, memory_format=torch.channels_last)
        for step, _ in pretrain(stylizer, images_of(data), settings, Checkpoints(folder), HELD_OUT):
            if step in files:
                stylizer.save(files[step])
    return list(files.values())


print("stylizer,data", *Quality._fields, "verdict", sep=",")
for name in arguments.only:
    if name == "trained":
        for data in ("stl10", "digits"):
            show(name, data, Pictures.of(trained, images := unseen(data)))
            recoloured = adain(images, Moments.of(images.roll(1, 0))).clamp(0, 1)
            show("recolouring", data, Pictures(images, images, recoloured))
    else:
        data, depth, settings = DECODERS[name]
        for file in snapshots(name, data, depth, DecoderSettings(**settings)):
            show(file.stem, data, Pictures.of(load_stylizer(file, device), unseen(data)))
