"""Checks of values that lie on a GPU. Looking at one waits for the GPU, so a loop puts that off."""

from collections.abc import Iterator
from contextlib import contextmanager
from contextvars import ContextVar

from torch import Tensor

from stylebench.errors import StylebenchError


class Deferred:
    """Gathers the checks that are made while it is `collecting`, until it is told to `settle`."""

    def __init__(self) -> None:
        self.totals: dict[str, Tensor] = {}

    @contextmanager
    def collecting(self) -> Iterator[None]:
        token = _COLLECTOR.set(self)
        try:
            yield
        finally:
            _COLLECTOR.reset(token)

    def settle(self) -> None:
        for message, total in self.totals.items():
            if not total.isfinite():
                raise StylebenchError(message)


_COLLECTOR: ContextVar[Deferred | None] = ContextVar("collector", default=None)


def require_finite(values: Tensor, message: str) -> None:
    """Raises `message` at once, unless a `Deferred` is collecting."""
    collector = _COLLECTOR.get()
    checks = collector or Deferred()
    # A sum stays non-finite, so a late look finds the fault of any earlier call.
    checks.totals[message] = checks.totals.get(message, 0) + values.detach().sum()
    if collector is None:
        checks.settle()
