"""Digests of settings, input files and source code."""

import ast
import hashlib
import json
from collections.abc import Iterable, Sequence
from functools import cache
from pathlib import Path
from typing import Any

from stylebench.errors import StylebenchError

SOURCE_ROOT = Path(__file__).parents[2]

# These only describe the work. Their values are digested as settings, so that adding a setting
# for one method does not rename the runs of all the others.
DESCRIPTIVE = ("stylebench.spec", "stylebench.plan", "stylebench.store")


def digest(value: Any) -> str:
    return hashlib.sha256(json.dumps(value, sort_keys=True).encode()).hexdigest()[:12]


def file_digest(path: Path) -> str:
    with path.open("rb") as file:
        return hashlib.file_digest(file, "sha256").hexdigest()


def code_digest(modules: Iterable[str], root: Path = SOURCE_ROOT) -> str:
    return digest(module_digests(list(modules), root))


def module_digests(modules: Sequence[str], root: Path = SOURCE_ROOT) -> dict[str, str]:
    """Of `modules` and all of the package that they import, less comments and docstrings.

    One that ends in `.py` is a method's file. It goes by its name, and not by its place.
    """
    code: dict[str, str] = {}
    waiting = [module.partition(":")[0] for module in modules if not module.endswith(".py")]
    for file in own_files(modules):
        own, imported = _parse(file)
        code[file.name] = digest([own, code.get(file.name)])
        waiting += _ours(imported, root)
    while waiting:
        module = waiting.pop()
        if module not in code and not module.startswith(DESCRIPTIVE):
            code[module], imported = _parse_module(module, root)
            waiting += _ours(imported, root)
    return code


def own_files(modules: Sequence[str]) -> list[Path]:
    """Methods' files, and all that they import from their folders or from the study's."""
    waiting = [Path(module).resolve() for module in modules if module.endswith(".py")]
    folders, found = [*(file.parent for file in waiting), Path.cwd()], []
    while waiting:
        if (file := waiting.pop()) not in found:
            found.append(file)
            for name in (name for name in _parse(file)[1] if not name.startswith("stylebench.")):
                level = len(name) - len(name := name.lstrip("."))
                bases = file.parents[level - 1 : level] if level else folders
                waiting += [path.resolve() for base in bases for path in _files_of(name, base)]
    return found


def _files_of(module: str, folder: Path) -> list[Path]:
    """With those of the packages that it is in."""
    parents = [module.rsplit(".", n)[0] for n in range(module.count(".") + 1) if module]
    paths = (_path(name + ending, folder) for name in parents for ending in ("", ".__init__"))
    return [path for path in paths if path.is_file()]


def _path(module: str, root: Path) -> Path:
    return root / f"{module.replace('.', '/')}.py"


def _ours(names: Iterable[str], root: Path) -> list[str]:
    return [
        name for name in names if name.startswith("stylebench.") and _path(name, root).is_file()
    ]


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
            case ast.ImportFrom():
                parent = "." * node.level + (f"{node.module}." if node.module else "")
                names += [
                    parent[: -1 if node.module else None],
                    *(parent + alias.name for alias in node.names),
                ]
            case ast.Module() | ast.ClassDef() | ast.FunctionDef():
                if ast.get_docstring(node) is not None:
                    del node.body[0]
    # Unlike `ast.dump`, `ast.unparse` does not show fields that Python versions add to the tree.
    return digest(ast.unparse(tree)), names
