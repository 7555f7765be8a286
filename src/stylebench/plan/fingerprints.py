"""Digests of settings, input files and source code."""

import ast
import hashlib
import json
from collections.abc import Iterable
from functools import cache
from pathlib import Path
from typing import Any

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
    """Of `modules` and all of the package that they import, less comments and docstrings."""
    code: dict[str, str] = {}
    waiting = list(modules)
    while waiting:
        module = waiting.pop()
        if module not in code and not module.startswith(DESCRIPTIVE):
            code[module], imported = _parse(module, root)
            waiting += imported
    return code


def _path(module: str, root: Path) -> Path:
    return root / f"{module.replace('.', '/')}.py"


@cache
def _parse(module: str, root: Path) -> tuple[str, list[str]]:
    tree = ast.parse(_path(module, root).read_bytes())
    names: list[str] = []
    for node in ast.walk(tree):
        match node:
            case ast.Import():
                names += [alias.name for alias in node.names]
            case ast.ImportFrom(module=str(parent)):
                names += [parent, *(f"{parent}.{alias.name}" for alias in node.names)]
            case ast.Module() | ast.ClassDef() | ast.FunctionDef():
                if ast.get_docstring(node) is not None:
                    del node.body[0]
    ours = [n for n in names if n.startswith("stylebench.") and _path(n, root).is_file()]
    # Unlike `ast.dump`, `ast.unparse` does not show fields that Python versions add to the tree.
    return digest(ast.unparse(tree)), ours
