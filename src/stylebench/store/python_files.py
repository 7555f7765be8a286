"""Reads Python files without running them: their digests, and the files that they import."""

import ast
from collections.abc import Sequence
from pathlib import Path
from typing import Any, NamedTuple, Self

from stylebench.errors import StylebenchError
from stylebench.store.fingerprints import digest

BLOCKS = ("body", "handlers", "cases", "orelse", "finalbody")
DOCUMENTED = (ast.Module, ast.ClassDef, ast.FunctionDef, ast.AsyncFunctionDef)


class PythonFile(NamedTuple):
    digest: str  # of all but its comments, docstrings and layout
    imports: list[str]  # the dotted path of all that it imports, within functions too

    @classmethod
    def read(cls, path: Path) -> Self:
        tree = without_docstrings(parse(path))
        return cls(digest(_portable(tree)), imports_of(tree))


def parse(path: Path) -> ast.Module:
    try:
        return ast.parse(path.read_bytes())
    except (OSError, SyntaxError) as error:
        raise StylebenchError(f"{path} can't be read: {error}") from None


def without_docstrings(tree: ast.Module) -> ast.Module:
    for node in _statements(tree):
        if isinstance(node, DOCUMENTED) and ast.get_docstring(node, clean=False) is not None:
            del node.body[0]
    return tree


def imports_of(tree: ast.Module) -> list[str]:
    found = []
    for node in _statements(tree):
        if isinstance(node, ast.Import):
            found += [alias.name for alias in node.names]
        elif isinstance(node, ast.ImportFrom):
            parent = "." * node.level + (f"{node.module}." if node.module else "")
            found += [parent + alias.name for alias in node.names]
    return found


def _statements(tree: ast.Module) -> list[ast.AST]:
    """As `ast.walk`, in its order, without the expressions, which take most of its time."""
    found: list[ast.AST] = [tree]
    for node in found:  # which grows meanwhile
        for block in BLOCKS:
            found += getattr(node, block, ())
    return found


def _portable(node: Any) -> Any:
    """A syntax tree as JSON. Unlike `ast.dump` and `ast.unparse`, every Python gives the same."""
    if isinstance(node, list):
        return list(map(_portable, node))
    if not isinstance(node, ast.AST):
        return node
    if isinstance(node, ast.Constant):
        return ascii(node.value)
    if isinstance(node, ast.JoinedStr):  # some versions add empty pieces
        return ["f", *(_portable(p) for p in node.values if getattr(p, "value", None) != "")]
    fields = {}
    for name in node._fields:
        # Newer versions add fields, which older syntax leaves empty.
        if (value := getattr(node, name)) is not None and value != []:
            fields[name] = _portable(value)
    return [type(node).__name__, fields]


def user_files(entries: Sequence[str]) -> list[Path]:
    """Returns the files among `entries`, and what they import from their folders or the study's."""
    waiting = [Path(entry).resolve() for entry in entries if entry.endswith(".py")]
    folders, found = [*(file.parent for file in waiting), Path.cwd()], []
    while waiting:
        if (file := waiting.pop()) not in found:
            found.append(file)
            paths = imports_of(parse(file))
            for name in (path for path in paths if not path.startswith("stylebench.")):
                level = len(name) - len(name := name.lstrip("."))
                bases = file.parents[level - 1 : level] if level else folders
                waiting += [path.resolve() for base in bases for path in files_of(name, base)]
    return found


def files_of(dotted: str, folder: Path) -> list[Path]:
    """The file in `folder` that holds a dotted path, and then those of the packages around it."""
    names = [dotted.rsplit(".", n)[0] for n in range(dotted.count(".") + 1) if dotted]
    stems = (name.replace(".", "/") + ending for name in names for ending in ("", "/__init__"))
    return [path for stem in stems if (path := folder / f"{stem}.py").is_file()]
