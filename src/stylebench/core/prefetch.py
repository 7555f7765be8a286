"""Work that is done ahead on threads, so that a GPU does not wait for it."""

from collections import deque
from collections.abc import Callable, Iterable, Iterator
from concurrent.futures import Future, ThreadPoolExecutor
from typing import TypeVar

A = TypeVar("A")
T = TypeVar("T")


def ahead(function: Callable[[A], T], items: Iterable[A], threads: int) -> Iterator[T]:
    """Yields each `function(item)` in order. Unlike `Executor.map`, it runs only a few ahead."""
    with ThreadPoolExecutor(threads) as pool:
        pending: deque[Future[T]] = deque()
        for item in items:
            pending.append(pool.submit(function, item))
            if len(pending) > threads:
                yield pending.popleft().result()
        yield from (future.result() for future in pending)
