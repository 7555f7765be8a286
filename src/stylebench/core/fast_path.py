"""Whether the work is compiled and captured as a CUDA graph. Its mathematics is the same."""

import logging
import time
from collections.abc import Callable, Iterator
from contextlib import AbstractContextManager, contextmanager
from contextvars import ContextVar
from dataclasses import dataclass, field, replace
from functools import cache, wraps
from importlib import import_module
from typing import ParamSpec, TypeVar

import torch

from stylebench.core import hardware

P = ParamSpec("P")
T = TypeVar("T")

# One function compiles every stage of a network, in each mode and at each phase's crop.
MAX_VARIANTS = 64
# Jobs share the compiler's cache, and on a network file system one may lose a race for a file.
ATTEMPTS = 2

log = logging.getLogger(__name__)


@dataclass(frozen=True)
class FastPath:
    compiles: bool = False
    captures: bool = False
    is_forced: bool = False  # by `compile: true`, which compiles a user's own layers too
    # What became of each part, such as "the network": for the log, and for the step's record.
    notes: dict[str, str] = field(default_factory=dict)
    uncompilable: set[str] = field(default_factory=set)
    # The time of each call that compiled. It depends on the cache, so a method's cost excludes it.
    compile_seconds: list[float] = field(default_factory=list)

    def note(self, part: str, outcome: str) -> None:
        if self.notes.get(part) != outcome:
            self.notes[part] = outcome
            log.info("%s: %s", part, outcome)


_CHOSEN: ContextVar[FastPath] = ContextVar("fast_path")
_EAGER = FastPath()


def current() -> FastPath:
    return _CHOSEN.get(_EAGER)


@contextmanager
def using(path: FastPath) -> Iterator[FastPath]:
    token = _CHOSEN.set(path)
    try:
        yield path
    finally:
        _CHOSEN.reset(token)


def eagerly() -> AbstractContextManager[FastPath]:
    """Turns the fast path off, for a shape too rare to compile, such as an epoch's last batch."""
    return using(replace(current(), compiles=False, captures=False))


def compiled(part: str) -> Callable[[Callable[P, T]], Callable[P, T]]:
    """Decorates a function to be compiled, once for each input shape, if the fast path compiles.

    If that fails twice, all functions of that `part` run eagerly from then on. Elsewhere the
    compiler, which takes seconds to import, is never touched.
    """

    def decorate(function: Callable[P, T]) -> Callable[P, T]:
        lazily_compiled = cache(lambda: _compile(function))

        @wraps(function)
        def call(*arguments: P.args, **keywords: P.kwargs) -> T:
            if torch.compiler.is_compiling():
                return function(*arguments, **keywords)
            path = current()
            if not path.compiles or part in path.uncompilable:
                return function(*arguments, **keywords)
            for _ in range(ATTEMPTS):
                try:
                    result = lazily_compiled()(*arguments, **keywords)
                except torch.OutOfMemoryError:
                    raise
                except Exception as error:  # Dynamo's, Triton's and the C compiler's share no base
                    log.debug("compiling %s failed", part, exc_info=True)
                    reason = " ".join(f"{type(error).__name__}: {error}".split())[:200]
                else:
                    path.note(part, "compiled")
                    return result
            result = function(*arguments, **keywords)  # a fault of our own is raised here
            path.uncompilable.add(part)
            path.note(part, f"eager, since compiling failed ({reason})")
            return result

        return call

    return decorate


def _compile(function: Callable[P, T]) -> Callable[P, T]:
    torch.compiler.assume_constant_result(hardware.has_bfloat16)
    dynamo, autograd = map(import_module, ("torch._dynamo.config", "torch._functorch.config"))
    stats = import_module("torch._dynamo.utils").counters
    graph = torch.compile(function, fullgraph=True, dynamic=False)

    def call(*arguments: P.args, **keywords: P.kwargs) -> T:
        # A stage's gradients are reduced while the next runs, so DDP need not cut graphs up.
        # The backward pass compiles with the forward one, where a failure can still be got round;
        # and it leaves its buffers whole, for an objective that goes through it twice.
        with (
            dynamo.patch(recompile_limit=MAX_VARIANTS, optimize_ddp=False),
            autograd.patch(force_non_lazy_backward_lowering=True, donated_buffer=False),
        ):
            began, graphs = time.monotonic(), stats["stats"]["unique_graphs"]
            try:
                return graph(*arguments, **keywords)
            finally:
                if stats["stats"]["unique_graphs"] > graphs:
                    current().compile_seconds.append(time.monotonic() - began)

    return call
