"""The digest of the code that computes a step's result.

It covers the top-level definitions that the step's entry points reach, wherever they lie. So moving
one, or adding another beside it, renames nothing. Comments, docstrings, annotations, messages and
logging are left out. A user's own file counts whole, since running it may have any effect.
"""

import ast
import re
from collections import defaultdict
from collections.abc import Iterable, Iterator, Mapping, Sequence
from functools import cache, cached_property
from pathlib import Path
from typing import Any, Protocol

from stylebench.errors import StylebenchError
from stylebench.store.fingerprints import digest

SOURCE_ROOT = Path(__file__).parents[2]
# These are followed only for a step that names them itself.
NOT_FOLLOWED = re.compile(
    r"""stylebench\.(
        spec | plan | store | sources\.catalogue  # they describe work, and steps get their values
        | errors | files | core\.(storage|checkpoints|checks) | data\.archives  # file plumbing
        | data\.(packed|raw)  # one kind of data's reader, which that data's step names
        | steps\.judging | style\.(judge|quality)  # they check a result, and compute none
    )\b""",
    re.VERBOSE,
)
# In our own code, a phrase with one of these words is a message, and a data set's address is
# plumbing. Other text, such as a stream's or a class's name, may decide a result.
WORDS = "(a|and|are|has|in|is|it|its|no|not|of|or|than|the|they|to|with)"
PROSE = re.compile(rf"(^| ){WORDS} (\w\w|$)|\w\w {WORDS}\b|^https://\S+\.(tar|gz|zip)$", re.I)
# Only these methods, since `log` may as well be a tensor of logarithms.
LOG_METHODS = "(debug|info|warn|warning|error|exception|critical)"
LOGGING = re.compile(rf"print|(log|logger|logging|warnings)\.{LOG_METHODS}")
# Within a message, any other call may have an effect, such as drawing a random number.
READ_ONLY = {"float", "int", "len", "max", "min", "repr", "round", "sorted", "str", "sum", "type"}
READ_ONLY |= {"format", "item", "join", "mean", "size", "std", "tolist"}
UNHASHED_FIELDS = ("annotation", "returns", "ctx", "kind", "type_comment")
SIDE_EFFECTS = ""  # stands for a module's statements that define no name


class Outline(Protocol):
    """All of a module that a digest reads."""

    @property
    def definitions(self) -> Mapping[str, object]: ...

    @property
    def imports(self) -> list[tuple[str, str]]: ...

    @property
    def names(self) -> list[str]: ...

    def summary(self, name: str) -> tuple[str, list[str]]: ...


class Module:
    """A parsed file: its definitions and its imports, by the names that they bind."""

    def __init__(self, path: Path, is_ours: bool) -> None:
        try:
            self.tree, self.is_ours = ast.parse(path.read_bytes()), is_ours
        except (OSError, SyntaxError) as error:
            raise StylebenchError(f"{path} can't be read: {error}") from None
        self.definitions: dict[str, list[ast.stmt]] = defaultdict(list)
        for statement in self.tree.body:
            for name in _bound_by(statement):
                self.definitions[name].append(statement)
        self._summaries: dict[str, tuple[str, list[str]]] = {}

    @cached_property
    def imports(self) -> list[tuple[str, str]]:
        """Each name that the file imports, within functions too, with its dotted path."""
        found = []
        for node in ast.walk(self.tree):
            if isinstance(node, ast.Import):
                found += [(alias.asname or alias.name, alias.name) for alias in node.names]
            elif isinstance(node, ast.ImportFrom):
                parent = "." * node.level + (f"{node.module}." if node.module else "")
                found += [(alias.asname or alias.name, parent + alias.name) for alias in node.names]
        return found

    @property
    def names(self) -> list[str]:
        """The names that it defines, and those that a package imports to offer as its own."""
        return [*self.definitions, *(dict(self.imports) if "__all__" in self.definitions else ())]

    def summary(self, name: str) -> tuple[str, list[str]]:
        """The digest of a definition, and the dotted names that it uses."""
        if name not in self._summaries:
            uses: list[str] = []
            text = digest(self.essence(self.definitions.get(name, []), uses))
            self._summaries[name] = text, list(dict.fromkeys(uses))
        return self._summaries[name]

    def essence(self, node: Any, uses: list[str]) -> Any:
        """What of a syntax tree computes, in a form that is the same in every Python version."""
        match node:
            case list():
                return [kept for item in node if (kept := self.essence(item, uses)) != []]
            case ast.Expr(ast.Constant()) | ast.Pass() | ast.Assert(ast.Name()):
                return []
            case ast.Import() | ast.ImportFrom() if self.is_ours:
                return []
            case ast.Expr(ast.Call(function, arguments, keywords)) if self._logs(function):
                return self.essence(list(_effects([*arguments, *keywords])), uses)
            case ast.Raise(ast.Call(exception)):
                return ["raise", self.essence(exception, uses)]
            case ast.Assert(test):
                return ["assert", self.essence(test, uses)]
            case ast.If(test, body, []) if not self.essence(body, []):
                return self.essence(list(_effects([test])), uses)
            case ast.Constant(str()) | ast.JoinedStr() if self.is_ours and _is_prose(node):
                return "a message"
            case ast.JoinedStr(values):  # some versions add empty pieces
                return self.essence([v for v in values if getattr(v, "value", None) != ""], uses)
            case ast.Name(name) | ast.Attribute(ast.Name(name)):
                uses.append(f"{name}.{node.attr}" if isinstance(node, ast.Attribute) else name)
                return uses[-1]
            case ast.Call(ast.Attribute(ast.Constant(str(words)), "split"), []):
                return ["words", *words.split()]
            case ast.AST():
                fields = ((f, v) for f, v in ast.iter_fields(node) if f not in UNHASHED_FIELDS)
                kept = {f: self.essence(v, uses) for f, v in fields if v is not None}
                return [type(node).__name__, {f: v for f, v in kept.items() if v != []}]
        return repr(node)

    def _logs(self, function: ast.expr) -> bool:
        is_a_note = self.is_ours and getattr(function, "attr", "") == "note"  # on the fast path
        return is_a_note or bool(LOGGING.fullmatch(ast.unparse(function)))


def _bound_by(statement: ast.stmt) -> list[str]:
    match statement:
        case ast.FunctionDef(name) | ast.ClassDef(name) | ast.AnnAssign(ast.Name(name)):
            return [name]
        case ast.Assign([ast.Name(name)]) | ast.AugAssign(ast.Name(name)):
            return [name]
        case ast.Assign([ast.Tuple(names)]) if all(isinstance(n, ast.Name) for n in names):
            return list(map(ast.unparse, names))
    return [SIDE_EFFECTS]


def _is_prose(node: ast.AST) -> bool:
    pieces = (getattr(piece, "value", None) for piece in getattr(node, "values", [node]))
    return any(isinstance(piece, str) and PROSE.search(piece) for piece in pieces)


def _effects(nodes: Iterable[ast.AST]) -> Iterator[ast.AST]:
    """The calls and assignments within `nodes` that may change something."""
    for node in (inner for outer in nodes for inner in ast.walk(outer)):
        called = ast.unparse(node.func).rpartition(".")[2] if isinstance(node, ast.Call) else "len"
        if isinstance(node, ast.NamedExpr) or called not in READ_ONLY:
            yield node


@cache
def module_of(name: str, root: Path = SOURCE_ROOT) -> Module | None:
    """Returns the stylebench module or package of that name, parsed; or None if there is none."""
    paths = filter(Path.is_file, (_path(name, root), _path(f"{name}.__init__", root)))
    path = next(paths, None)
    return Module(path, True) if name.startswith("stylebench.") and path else None


class Code:
    """All that some entry points reach. Each is `module`, `module:name`, or a user's file."""

    def __init__(self, entries: Sequence[str], root: Path = SOURCE_ROOT) -> None:
        self.root, self.named = root, {entry.partition(":")[0] for entry in entries}
        self.reached: dict[tuple[str, str], int] = {}  # numbered, so that no path counts
        self.by_module: dict[str, set[str]] = defaultdict(set)
        self._hashed: list[Any] = []
        for entry in (entry for entry in entries if not entry.endswith(".py")):
            self._hashed.append(self._follow(entry.replace(":", ".")))
        for file in user_files(entries):
            module = Module(file, False)
            self.by_module[file.name].add(text := digest(module.essence(module.tree, [])))
            self._hashed += [text, *(self._follow(path) for _, path in module.imports)]

    @property
    def digest(self) -> str:
        return digest(self._hashed)

    @property
    def modules(self) -> dict[str, str]:
        """A digest of what it reaches in each module, to tell later where a change was made."""
        return {name: digest(sorted(texts)) for name, texts in self.by_module.items()}

    def module(self, name: str) -> Outline | None:
        return module_of(name, self.root)

    def follows(self, name: str) -> bool:
        return name in self.named or not NOT_FOLLOWED.match(name)

    def _definitions_at(self, dotted: str) -> list[tuple[str, str]]:
        """Returns (module, name) of the definition at a dotted path, or of all in a module."""
        parts = dotted.removesuffix(".*").split(".")
        for length in range(len(parts), 1, -1):
            if module := self.module(name := ".".join(parts[:length])):
                return [(name, one) for one in parts[length:][:1] or module.names]
        return []

    def _follow(self, dotted: str) -> Any:
        """Adds what a dotted path reaches, and returns what stands for it in the digest."""
        if not dotted.startswith("stylebench."):
            return dotted
        return [self._add(m, n) for m, n in self._definitions_at(dotted) if self.follows(m)]

    def _add(self, name: str, definition: str) -> Any:
        module = self.module(name)
        assert module
        imports = dict(module.imports)
        if definition not in module.definitions and definition in imports:
            return self._follow(imports[definition])
        text, uses = module.summary(definition)
        if (name, definition) not in self.reached and (definition or text != digest([])):
            self.reached[name, definition] = len(self.reached)
            meanings = []
            for first, dot, rest in (use.partition(".") for use in uses):
                if first in module.definitions:
                    meanings.append(self._add(name, first))
                elif first in imports:
                    meanings.append(self._follow(imports[first] + dot + rest))
                elif first == "stylebench":  # after `import stylebench.x.y`
                    meanings += [self._follow(n) for n in imports if n.startswith("stylebench.")]
            self._hashed.append([text, meanings, self._add(name, SIDE_EFFECTS)])
            self.by_module[name].add(digest([text, [m for m in meanings if isinstance(m, str)]]))
        return self.reached.get((name, definition))


def user_files(entries: Sequence[str]) -> list[Path]:
    """Returns the methods' files, and what they import from their folders or the study's."""
    waiting = [Path(entry).resolve() for entry in entries if entry.endswith(".py")]
    folders, found = [*(file.parent for file in waiting), Path.cwd()], []
    while waiting:
        if (file := waiting.pop()) not in found:
            found.append(file)
            paths = (path for _, path in Module(file, False).imports)
            for name in (path for path in paths if not path.startswith("stylebench.")):
                level = len(name) - len(name := name.lstrip("."))
                bases = file.parents[level - 1 : level] if level else folders
                waiting += [path.resolve() for base in bases for path in _files_of(name, base)]
    return found


def _files_of(module: str, folder: Path) -> list[Path]:
    """The module's file, and those of the packages that it is in."""
    parents = [module.rsplit(".", n)[0] for n in range(module.count(".") + 1) if module]
    paths = (_path(name + ending, folder) for name in parents for ending in ("", ".__init__"))
    return [path for path in paths if path.is_file()]


def _path(module: str, root: Path) -> Path:
    return root / f"{module.replace('.', '/')}.py"


def text_digest(path: Path) -> str:
    """The digest of a whole Python file, messages too, less its comments and docstrings."""
    tree = Module(path, False).tree
    for node in ast.walk(tree):
        is_documented = isinstance(node, ast.Module | ast.ClassDef | ast.FunctionDef)
        if is_documented and ast.get_docstring(node) is not None:  # type: ignore[arg-type]
            del node.body[0]  # type: ignore[attr-defined]
    return digest(ast.unparse(tree))
