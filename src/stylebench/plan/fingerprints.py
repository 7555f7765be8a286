"""Digests of settings, input files and source code."""

import ast
import hashlib
import json
from collections.abc import Iterable
from functools import cache
from pathlib import Path
from typing import Any

from stylebench.errors import StylebenchError

SOURCE_ROOT = Path(__file__).parents[2]

# These only describe the work. Their values are digested as settings, so that adding a setting
# for one method does not rename the runs of all the others.
DESCRIPTIVE = ("stylebench.spec", "stylebench.plan")


def digest(value: Any) -> str:
    return hashlib.sha256(json.dumps(value, sort_keys=True).encode()).hexdigest()[:12]


def file_digest(path: Path) -> str:
    with path.open("rb") as file:
        return hashlib.file_digest(file, "sha256").hexdigest()


def code_digest(modules: Iterable[str], root: Path = SOURCE_ROOT) -> str:
    return digest(module_digests(modules, root))


def module_digests(modules: Iterable[str], root: Path = SOURCE_ROOT) -> dict[str, str]:
    """Of `modules` and all of the package that they import, less comments and docstrings.

    One that ends in `.py` is a method's file. It goes by its name, and not by its place.
    """
    code: dict[str, str] = {}
    waiting, files = list(modules), set()
    while waiting:
        module = waiting.pop()
        if not module.endswith(".py"):
            if module not in code and not module.startswith(DESCRIPTIVE):
                code[module], imported = _parse_module(module, root)
                waiting += _ours(imported, root)
        elif (file := Path(module)).resolve() not in files:
            files.add(file.resolve())
            own, imported = _parse(file)
            code[file.name] = digest([own, code.get(file.name)])
            waiting += _ours(imported, root) + _neighbours(imported, file)
    return code


def _path(module: str, root: Path) -> Path:
    return root / f"{module.replace('.', '/')}.py"


def _ours(names: Iterable[str], root: Path) -> list[str]:
    return [
        name for name in names if name.startswith("stylebench.") and _path(name, root).is_file()
    ]


def _neighbours(names: Iterable[str], file: Path) -> list[str]:
    """The user's own modules and packages, beside `file` or in the study's folder."""
    parents = (name.rsplit(".", n)[0] for name in names for n in range(name.count(".") + 1))
    modules = (module for name in parents for module in (name, f"{name}.__init__"))
    paths = (_path(module, folder) for module in modules for folder in (file.parent, Path()))
    return [str(path) for path in paths if path.is_file()]


@cache
def _parse_module(module: str, root: Path) -> tuple[str, list[str]]:
    return _parse(_path(module, root))


def _parse(path: Path) -> tuple[str, list[str]]:
    """The digest, and the names that may be modules which it imports."""
    try:
        tree = ast.parse(path.read_bytes())
    except (OSError, SyntaxError) as error:
        raise StylebenchError(f"{path} can't be read: {error}") from None
    names: list[str] = []
    for node in ast.walk(tree):
        match node:
            case ast.Import():
                names += [alias.name for alias in node.names]
            case ast.ImportFrom(module=None):
                names += [alias.name for alias in node.names]
            case ast.ImportFrom(module=str(parent)):
                names += [parent, *(f"{parent}.{alias.name}" for alias in node.names)]
            case ast.Module() | ast.ClassDef() | ast.FunctionDef():
                if ast.get_docstring(node) is not None:
                    del node.body[0]
    # Unlike `ast.dump`, `ast.unparse` does not show fields that Python versions add to the tree.
    return digest(ast.unparse(tree)), names
