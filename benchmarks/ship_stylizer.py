"""Writes the package's stylizer from a trained one, and prints how far their pictures differ."""

import argparse
from pathlib import Path

import torch

from stylebench.core.pixels import to_float
from stylebench.data.dataset import Dataset
from stylebench.spec.style import SHIPPED_FILE
from stylebench.style.pretrained import hub_weights
from stylebench.style.shipped import load_compact, save_compact
from stylebench.style.stylizer import Stylizer, load_stylizer

IMAGES = 64

parser = argparse.ArgumentParser(description=__doc__)
parser.add_argument("stylizer", type=Path, help="what config/shipped-stylizer.yaml trains")
parser.add_argument("data", type=Path, help="a data.safetensors of the store")
arguments, cpu = parser.parse_args(), torch.device("cpu")
original = load_stylizer(arguments.stylizer, cpu)
assert isinstance(original, Stylizer)
vgg = hub_weights(original.encoder.architecture)
save_compact(SHIPPED_FILE, original, vgg)
images, pictures = to_float(Dataset.load(arguments.data).tests["test"].images[:IMAGES]), []
for stylizer in (original, load_compact(SHIPPED_FILE, vgg, cpu)):
    stylizer.precision = "float32"
    content = stylizer.content_of(images)
    styles = content.moments.take(torch.arange(len(images)).roll(1))
    pictures.append(stylizer.decode(stylizer.restyle(content, styles), images.shape[2:]))
error = pictures[0] - pictures[1]
print(f"{-10 * error.square().mean().log10():.1f} dB; at most {255 * error.abs().max():.2f} levels")
