"""How near is mixed precision to the plain float32 reference, with a trained relu4_1 decoder?

Trains a decoder on CIFAR-100 at 64 px, and prints as CSV the PSNR of its transfers of test images.
"""

import argparse
from pathlib import Path
from tempfile import TemporaryDirectory

import torch

from stylebench.bench.reference import Reference
from stylebench.core.checkpoints import Checkpoints
from stylebench.core.hardware import best_device, describe
from stylebench.core.pixels import to_float
from stylebench.data.cifar100 import read
from stylebench.spec.style import DecoderSettings
from stylebench.style.pretrained import hub_weights, normalise, pretrained_encoder
from stylebench.style.pretraining import pretrain
from stylebench.style.quality import psnr
from stylebench.style.resolution import chunks_at_size
from stylebench.style.stylizer import Stylizer

TRAINING_SIZE, SIZES = 64, (32, 96, 224)
CALIBRATION_IMAGES, JUDGED = 500, 64

parser = argparse.ArgumentParser(description=__doc__)
parser.add_argument("data_dir", type=Path)
parser.add_argument("--architecture", choices=["vgg16", "vgg19"], default="vgg19")
parser.add_argument("--steps", type=int, default=2500)
arguments = parser.parse_args()

torch.manual_seed(0)
device, data = best_device(), read(arguments.data_dir)
encoder = pretrained_encoder(arguments.architecture, hub_weights(arguments.architecture)).to(device)
normalise(encoder, chunks_at_size(data.train.images[:CALIBRATION_IMAGES], TRAINING_SIZE, device))
stylizer = Stylizer(encoder, "relu4_1", TRAINING_SIZE, "mixed").to(device)
settings = DecoderSettings(steps=arguments.steps, batch_size=8, learning_rate=3e-4)
with TemporaryDirectory() as folder:
    for step, loss in pretrain(stylizer, data.train.images, settings, Checkpoints(Path(folder))):
        print(f"# step {step}, loss {loss:.1f}", flush=True)
stylizer.requires_grad_(False).to(memory_format=torch.channels_last)

print(f"# {arguments.architecture}, {describe(device)}")
print("size,db,worst_image_db")
images, swap = to_float(data.tests["test"].images[:JUDGED], device), torch.tensor([1, 0])
for stylizer.size in SIZES:
    reference, pairs = Reference(stylizer), images.split(2)
    ours = torch.cat([stylizer(pair[swap], stylizer.style_of(pair)) for pair in pairs])
    # With the whole image for a box, and r_s and gamma at 0, StyleCutMix is a plain transfer.
    plain = torch.cat([reference.stylecutmix(pair, swap, (0, 32, 0, 32), 0, 0) for pair in pairs])
    print(f"{stylizer.size},{psnr(ours, plain):.1f},{min(map(psnr, ours, plain)):.1f}", flush=True)
