"""An exponential moving average of a network's weights and batch-norm statistics."""

from collections.abc import Iterator, Mapping
from contextlib import contextmanager

import torch
from torch import Tensor, nn


class WeightAverage:
    """It copies in place, since a CUDA graph and an optimiser hold the network's own tensors."""

    def __init__(self, network: nn.Module, decay: float) -> None:
        self.network, self.decay = network, decay
        self.average = [tensor.clone() for tensor in self._live()]

    def _live(self) -> list[Tensor]:
        tensors = (*self.network.parameters(), *self.network.buffers())
        return [tensor.detach() for tensor in tensors if tensor.is_floating_point()]

    def update(self, steps: int) -> None:
        """Adds step number `steps`. With Adam's bias correction, the start has no part."""
        torch._foreach_lerp_(self.average, self._live(), (1 - self.decay) / (1 - self.decay**steps))

    def apply(self) -> None:
        torch._foreach_copy_(self._live(), self.average)

    @contextmanager
    def applied(self) -> Iterator[None]:
        own = [tensor.clone() for tensor in self._live()]
        self.apply()
        yield
        torch._foreach_copy_(self._live(), own)

    def state(self) -> dict[str, Tensor]:
        """Returns the average as the network's state dict, which fits any device's padding."""
        with self.applied():
            return {name: tensor.clone() for name, tensor in self.network.state_dict().items()}

    def restore(self, state: Mapping[str, Tensor]) -> None:
        """It overwrites the network's weights, so restore those afterwards."""
        self.network.load_state_dict(state)
        torch._foreach_copy_(self.average, self._live())
