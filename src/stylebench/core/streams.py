"""Independent random streams, so that no component's draws shift another's."""

import zlib
from collections.abc import Iterator
from contextlib import AbstractContextManager, contextmanager

import numpy as np
import torch


def stream(seed: int, name: str, step: int = 0) -> np.random.Generator:
    """Returns the generator of component `name` at `step`. It draws the same for every device."""
    return np.random.default_rng([seed, zlib.crc32(name.encode()), step])


@contextmanager
def drawing_from(rng: np.random.Generator) -> Iterator[None]:
    """Seeds torch's global CPU generator from `rng` inside the block, and restores it after."""
    with torch.random.fork_rng(devices=[]):
        torch.default_generator.manual_seed(int(rng.integers(2**63)))
        yield


def seeded_weights(seed: int) -> AbstractContextManager[None]:
    """Modules built inside get initial weights that depend on `seed` alone."""
    return drawing_from(stream(seed, "weights"))


def seed_dropout(device: torch.device, rng: np.random.Generator) -> None:
    """Seeds the device's global generator, from which layers such as dropout draw."""
    on_cuda = device.type == "cuda"
    generator = torch.cuda.default_generators[device.index] if on_cuda else torch.default_generator
    generator.manual_seed(int(rng.integers(2**63)))
