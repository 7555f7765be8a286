"""A module that a user's model may hold, and cast or initialise along with its own."""

from collections.abc import Callable
from typing import Self

from torch import Tensor, nn


class Frozen(nn.Module):
    """It moves with a model that holds it, but keeps its own types and weights."""

    def _apply(self, fn: Callable[[Tensor], Tensor], recurse: bool = True) -> Self:
        def moved(tensor: Tensor) -> Tensor:
            changed = fn(tensor)
            return changed if changed.dtype == tensor.dtype else tensor.to(changed.device)

        return super()._apply(moved, recurse)  # type: ignore[no-untyped-call, no-any-return]

    def apply(self, fn: Callable[[nn.Module], None]) -> Self:
        """`model.apply(initialise)` would draw the stylizer's weights anew."""
        return self
