"""How well do our CIFAR-100 class distances at 224 px rank with the StyleMix authors'?

Takes one more image of every class at a time, until the images or the minutes run out, and prints
Spearman's rank correlation over the 4,950 pairs of classes as CSV.
"""

import argparse
import time
from pathlib import Path

import numpy as np
import torch
from scipy.stats import spearmanr

from stylebench.core.hardware import autocast, best_device, describe
from stylebench.data.cifar100 import read
from stylebench.data.dataset import rank_in_class
from stylebench.style.distances import class_distances, style_vectors
from stylebench.style.pretrained import hub_weights, normalise, pretrained_encoder
from stylebench.style.resolution import chunks_at_size

SIZE = 224
CALIBRATION_IMAGES = 500

parser = argparse.ArgumentParser(description=__doc__)
parser.add_argument("data_dir", type=Path)
parser.add_argument("authors", type=Path, help="their 100 x 100 matrix as CSV, in label order")
parser.add_argument("--architecture", choices=["vgg16", "vgg19"], default="vgg19")
parser.add_argument("--minutes", type=float, default=60)
arguments = parser.parse_args()

started, device = time.monotonic(), best_device()
pairs = np.triu_indices(100, 1)
theirs = np.loadtxt(arguments.authors, delimiter=",")[pairs]
train = read(arguments.data_dir).train
encoder = pretrained_encoder(arguments.architecture, hub_weights(arguments.architecture)).to(device)
normalise(encoder, chunks_at_size(train.images[:CALIBRATION_IMAGES], SIZE, device))

print(f"# {arguments.architecture}, {describe(device)}, threads: {torch.get_num_threads()}")
print("images_a_class,minutes,spearman")
ranks, totals = rank_in_class(train.labels), torch.zeros(100, 2, 960)
for count in range(1, int(ranks.max()) + 2):
    images, labels = train.take(ranks == count - 1)
    with autocast(device, "mixed"):
        chunks = chunks_at_size(images, SIZE, device)
        totals[labels] += torch.cat([style_vectors(encoder, chunk).cpu() for chunk in chunks])
    correlation = spearmanr(class_distances(totals / count)[pairs], theirs).statistic
    minutes = (time.monotonic() - started) / 60
    print(f"{count},{minutes:.1f},{correlation:.3f}", flush=True)
    if minutes >= arguments.minutes:
        break
