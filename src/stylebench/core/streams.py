"""Independent random streams, so that no component's draws shift another's."""

import zlib
from collections.abc import Iterator
from contextlib import contextmanager

import numpy as np
import torch


def stream(seed: int, name: str, step: int = 0) -> np.random.Generator:
    """Draws are made on the host, so they are the same for every device."""
    return np.random.default_rng([seed, zlib.crc32(name.encode()), step])


@contextmanager
def seeded_weights(seed: int) -> Iterator[None]:
    """Modules built inside get initial weights that depend on `seed` alone."""
    with torch.random.fork_rng(devices=[]):
        torch.default_generator.manual_seed(int(stream(seed, "weights").integers(2**63)))
        yield
