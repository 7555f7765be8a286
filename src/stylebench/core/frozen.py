"""A module that is safe inside a user's model, even when that is cast or initialised."""

from collections.abc import Callable
from typing import Self

from torch import Tensor, nn


class Frozen(nn.Module):
    """Follows its parent module to a device, but keeps its own dtypes and weights."""

    def _apply(self, fn: Callable[[Tensor], Tensor], recurse: bool = True) -> Self:
        def moved(tensor: Tensor) -> Tensor:
            changed = fn(tensor)
            return changed if changed.dtype == tensor.dtype else tensor.to(changed.device)

        return super()._apply(moved, recurse)  # type: ignore[no-untyped-call, no-any-return]

    def apply(self, fn: Callable[[nn.Module], None]) -> Self:
        """Does nothing, so that `model.apply(initialise)` keeps the stylizer's trained weights."""
        return self
