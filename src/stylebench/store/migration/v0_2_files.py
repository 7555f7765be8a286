"""What 0.2.0 digested of a user's file: its syntax tree, less annotations and messages."""

import ast
import re
from collections.abc import Iterable, Iterator
from typing import Any

LOGGING = re.compile(
    r"print|(log|logger|logging|warnings)\.(debug|info|warn|warning|error|exception|critical)"
)
# Within a message, any other call counted, since it might have an effect.
PURE_CALLS = {"float", "int", "len", "max", "min", "repr", "round", "sorted", "str", "sum", "type"}
PURE_CALLS |= {"format", "item", "join", "mean", "size", "std", "tolist"}
UNHASHED_FIELDS = ("annotation", "returns", "ctx", "kind", "type_comment")


def essence(node: Any) -> Any:
    match node:
        case list():
            return [kept for item in node if (kept := essence(item)) != []]
        case ast.Expr(ast.Constant()) | ast.Pass() | ast.Assert(ast.Name()):
            return []
        case ast.Expr(ast.Call(function, given, named)) if LOGGING.fullmatch(ast.unparse(function)):
            return essence(list(_effects([*given, *named])))
        case ast.Raise(ast.Call(exception)):
            return ["raise", essence(exception)]
        case ast.Assert(test):
            return ["assert", essence(test)]
        case ast.If(test, body, []) if not essence(body):
            return essence(list(_effects([test])))
        case ast.JoinedStr(values):
            return essence([value for value in values if getattr(value, "value", None) != ""])
        case ast.Name(name):
            return name
        case ast.Attribute(ast.Name(name), attribute):
            return f"{name}.{attribute}"
        case ast.Call(ast.Attribute(ast.Constant(str(words)), "split"), []):
            return ["words", *words.split()]
        case ast.AST():
            fields = ((f, v) for f, v in ast.iter_fields(node) if f not in UNHASHED_FIELDS)
            kept = {f: essence(v) for f, v in fields if v is not None}
            return [type(node).__name__, {f: v for f, v in kept.items() if v != []}]
    return repr(node)


def _effects(nodes: Iterable[ast.AST]) -> Iterator[ast.AST]:
    """The calls and assignments within `nodes` that may change something."""
    for node in (inner for outer in nodes for inner in ast.walk(outer)):
        called = ast.unparse(node.func).rpartition(".")[2] if isinstance(node, ast.Call) else "len"
        if isinstance(node, ast.NamedExpr) or called not in PURE_CALLS:
            yield node
