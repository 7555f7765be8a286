"""Finds a user's own Python in a network, which may draw, count or branch on the host.

A CUDA graph would replay one call's choices for good, and the compiler would start again at every
count. No test of a few steps can rule that out, so only code that is known not to is trusted.
"""

import sys
from collections.abc import Iterable, Iterator
from functools import partial

from torch import nn

TRUSTED = {"stylebench", "timm", "torch", "torchvision", *sys.stdlib_module_names}


def why_untrusted(layer: nn.Module) -> str:
    """Returns a clause that names such a class or function within `layer`, or "" without one.

    A layer vouches for itself and all within it by an attribute `capturable = True`.
    """
    for code in _callables_in(layer, set()):
        if (getattr(code, "__module__", None) or "builtins").partition(".")[0] not in TRUSTED:
            name = getattr(code, "__qualname__", type(code).__qualname__)
            return (
                f"your {name} may draw or count in Python; if it does neither, give its layer the "
                "attribute `capturable = True`"
            )
    return ""


def _callables_in(held: object, seen: set[int]) -> Iterator[object]:
    """Yields layers, hooks and functions, from containers and from each other's attributes."""
    if id(held) in seen or (isinstance(held, nn.Module) and getattr(held, "capturable", False)):
        return
    seen.add(id(held))
    within: Iterable[object] = ()
    match held:
        case dict():
            within = held.values()
        case list() | tuple():
            within = held
        case partial():
            within = [held.func, held.args, held.keywords]
        case type():
            yield held
        case _ if callable(held):
            yield held
            within = getattr(held, "__dict__", {}).values()
    for one in within:
        yield from _callables_in(one, seen)
