"""How near is a trained stylizer in mixed precision to the plain float32 reference?

Prints as CSV the PSNR of its transfers among the first images below a folder.
"""

import argparse
from pathlib import Path

import torch

from stylebench.bench.reference import Reference
from stylebench.core import fast_path, hardware
from stylebench.core.pixels import resample, to_float
from stylebench.data import pictures
from stylebench.style.quality import psnr
from stylebench.style.stylizer import load_stylizer

# The images' side, and that at which they are stylised: CIFAR, STL-10, ImageNet, reduced studies.
SIZES = ((32, 224), (96, 96), (224, 224), (32, 32))
JUDGED = 32

parser = argparse.ArgumentParser(description=__doc__)
parser.add_argument("stylizer", type=Path)
parser.add_argument("images", type=Path)
parser.add_argument("--float16", action="store_true", help="on a CPU, the type that a GPU uses")
parser.add_argument("--compile", action="store_true")
arguments = parser.parse_args()

if arguments.float16:
    hardware.reduced_dtype = lambda *_: torch.float16
hardware.tune_cudnn()
device = hardware.best_device()
stylizer, photographs = load_stylizer(arguments.stylizer, device), pictures.read(arguments.images)
stylizer.precision, partners = "mixed", torch.arange(JUDGED, device=device).roll(1)

print(f"# {hardware.describe(device)}, {hardware.reduced_dtype(device, 'mixed', True)}")
print("side,size,db,worst_image_db")
for side, stylizer.size in SIZES:
    images = to_float(resample(photographs.train.images[:JUDGED], (side, side)), device)
    with fast_path.using(fast_path.FastPath(arguments.compile)) as path:
        ours = stylizer(images[partners], stylizer.style_of(images))
    assert not path.uncompilable, path.notes
    # With the whole image for a box, and r_s and gamma at 0, StyleCutMix is a plain transfer.
    plain = Reference(stylizer).stylecutmix(images, partners, (0, side, 0, side), 0, 0)
    worst = min(map(psnr, ours, plain))
    print(f"{side},{stylizer.size},{psnr(ours, plain):.1f},{worst:.1f}", flush=True)
