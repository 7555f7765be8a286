"""Finds a user's own Python in a network, which may draw, count or branch on the host.

A CUDA graph would replay one call's choices for good, and the compiler would start again at every
count. No test of a few steps can rule that out, so only code that is known not to is trusted.
"""

import sys
from collections.abc import Iterator
from functools import partial

from torch import nn

TRUSTED = {"stylebench", "timm", "torch", "torchvision", *sys.stdlib_module_names}


def why_untrusted(layer: nn.Module) -> str:
    """Returns a clause that names such a class or function within `layer`, or "" without one.

    A layer vouches for itself and all within it by an attribute `capturable = True`.
    """
    if getattr(layer, "capturable", False):
        return ""
    for code in _code_of(layer):
        if (getattr(code, "__module__", None) or "builtins").partition(".")[0] not in TRUSTED:
            name = getattr(code, "__qualname__", type(code).__qualname__)
            return (
                f"your {name} may draw or count in Python; if it does neither, give its layer the "
                "attribute `capturable = True`"
            )
    return next(filter(None, map(why_untrusted, layer.children())), "")


def _code_of(layer: nn.Module) -> Iterator[object]:
    """Yields its class, its hooks, and the functions among its attributes."""
    yield type(layer)
    for attribute in vars(layer).values():
        for held in attribute.values() if isinstance(attribute, dict) else [attribute]:
            if callable(held) and not isinstance(held, nn.Module):
                yield held.func if isinstance(held, partial) else held
