"""Runs a Python file of the user's: a method's part, or a network."""

import sys
from pathlib import Path
from types import ModuleType


def run_file(file: Path) -> ModuleType:
    """Returns the file as a module, run from source: a `.pyc` can miss a quick edit."""
    module = ModuleType(f"stylebench_plugin_{file.stem}")
    sys.modules[module.__name__] = module  # dataclasses look for it there
    sys.path.append(str(file.parent))  # last, so that a neighbour hides no library
    module.__file__ = str(file)
    exec(compile(file.read_bytes(), file, "exec", dont_inherit=True), module.__dict__)
    return module
