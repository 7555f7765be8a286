"""Finiteness checks that a loop can defer, since reading a GPU tensor forces a synchronisation."""

from collections.abc import Iterator
from contextlib import contextmanager
from contextvars import ContextVar

from torch import Tensor

from stylebench.errors import StylebenchError


class Deferred:
    """Accumulates the checks made inside `collecting`. `settle` raises the first that failed."""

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
    """Raises `message` if a value is not finite: at once, or later if a `Deferred` collects."""
    collector = _COLLECTOR.get()
    checks = collector or Deferred()
    # A sum stays non-finite, so a later check still catches a fault in any earlier call.
    checks.totals[message] = checks.totals.get(message, 0) + values.detach().sum()
    if collector is None:
        checks.settle()
