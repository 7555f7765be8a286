"""Turns a study file and its overrides into a `Study`, or says which keys are wrong."""

import json
from collections.abc import Callable, Mapping, Sequence
from functools import reduce
from pathlib import Path
from typing import Any

from pydantic import ValidationError
from pydantic_core import ErrorDetails
from ruamel.yaml import YAML
from ruamel.yaml.constructor import DuplicateKeyError
from ruamel.yaml.error import YAMLError

from stylebench.errors import Missing, StylebenchError
from stylebench.sources.listing import SPLITS, printable
from stylebench.sources.survey import domains_in
from stylebench.spec.base import expanded
from stylebench.spec.data import OWN, OWN_KEYS, FolderIsAway
from stylebench.spec.declarations import MAIN
from stylebench.spec.experiment import Experiment
from stylebench.spec.study import Origin, Study

# For a folder of images that is not on this machine: what it holds, as each experiment reads it.
Listings = Callable[[Path], Mapping[str, Any]]


def load_study(
    files: Sequence[str | Path],
    overrides: Mapping[str, Any] | None = None,
    listing_of: Listings = lambda folder: {},
) -> Study:
    """Returns the study. Later files win, and `overrides` over all; the last file names it."""
    paths = [Path(file) for file in files]
    given = _layered(*map(_with_parents, paths))
    given = merged(given, dict(overrides or {}))
    # An experiment's keys at the top of a file hold for every experiment, and win.
    common = {key: given.pop(key) for key in Experiment.model_fields if key in given}
    listed = merged(given.get("recipes", {}), given.pop("experiments", {})) or {MAIN: {}}
    if isinstance(listed, dict):
        listed = {
            name: _with_listing(name, experiment, listing_of)
            for typed, own in listed.items()
            for name, experiment in _expand_leave_one_out(
                typed, merged(own or {}, common), listing_of
            ).items()
        }
    given |= {"experiments": listed, "origin": _origin(paths, overrides or {})}
    try:
        return Study.model_validate({"name": paths[-1].stem, **given})
    except ValidationError as error:
        problems = dict.fromkeys(describe(_as_typed(e, common)) for e in error.errors())
        lines = "".join(f"\n  {problem}" for problem in problems)
        causes = (one.get("ctx", {}).get("error") for one in error.errors())
        kind = Missing if all(isinstance(one, FolderIsAway) for one in causes) else StylebenchError
        raise kind(f"The settings of {paths[-1].name} are refused:{lines}") from None


def _origin(paths: Sequence[Path], overrides: Mapping[str, Any]) -> Origin:
    """Returns the files and overrides, with no path that a shared report would give away."""

    def shown(value: Any) -> Any:
        if isinstance(value, dict):
            return {str(key): shown(inner) for key, inner in value.items()}
        if isinstance(value, list | tuple):
            return list(map(shown, value))
        if isinstance(value, str | Path) and (path := Path(value)).is_absolute():
            is_here = path.is_relative_to(Path.cwd())
            value = path.relative_to(Path.cwd()) if is_here else f"PATH/TO/{path.name}"
        return printable(str(value)) if isinstance(value, str | Path) else value

    def as_typed(value: Any) -> str:
        return (
            value if isinstance(value, str) else json.dumps(value, ensure_ascii=False, default=str)
        )

    # Which part is made changes no number.
    lasting = shown({key: own for key, own in overrides.items() if key not in ("only", "partial")})
    pairs = (f"{key}={as_typed(value)}" for key, value in lasting.items())
    return Origin(files=shown(paths), overrides=tuple(pairs))


def _expand_leave_one_out(name: str, experiment: Any, listing_of: Listings) -> dict[str, Any]:
    """Returns the experiment by its name; or for `data.targets: each`, one for each domain."""
    match experiment:
        case {"data": {"targets": "each", "folder": str() | Path() as folder} as data}:
            if data.get("sources"):
                raise StylebenchError(
                    "data.targets: `each` trains on all other domains, so remove data.sources."
                )
            if len(domains := _domains(expanded(folder), data.get("label"), listing_of)) < 2:
                raise StylebenchError(
                    f"data.targets: `each` needs two domains or more in {folder}."
                )
            prefix = "" if name == MAIN else f"{name}-"
            return {prefix + d: merged(experiment, {"data": {"targets": [d]}}) for d in domains}
    return {name: experiment}


def _domains(folder: Path, label: Any, listing_of: Listings) -> list[str]:
    if folder.exists():
        return domains_in(folder, label)
    if not (listings := listing_of(folder).values()):
        raise Missing(f"data.folder: there is no {folder}.")
    names = {name for one in listings for name in (*one.get("sources", ()), *one.get("images", ()))}
    return sorted(names - SPLITS.keys())


def _with_listing(name: str, experiment: Any, listing_of: Listings) -> Any:
    match experiment:
        case {"data": {"folder": str() | Path() as path} as data} if not expanded(path).exists():
            if listings := listing_of(expanded(path)):
                # An experiment without run files is only priced, for which any will do.
                listed = listings.get(name) or next(iter(listings.values()))
                return experiment | {"data": data | {"name": OWN, "listed": listed}}
    return experiment


def _layered(*files: dict[str, Any]) -> dict[str, Any]:
    """Merges the files. Only the last gives `name`, so a variant has results of its own."""
    unnamed = ({key: own for key, own in file.items() if key != "name"} for file in files[:-1])
    whole: dict[str, Any] = reduce(merged, [*unnamed, files[-1]], {})
    return whole


def merged(under: Any, over: Any) -> Any:
    """Mappings merge key by key; anything else, a list too, is replaced whole."""
    if not (isinstance(under, dict) and isinstance(over, dict)):
        return over
    whole = under | {key: merged(under.get(key), value) for key, value in over.items()}
    if _names_a_data_set(over.get("data")):  # the earlier folder would win over it
        whole["data"] = {k: v for k, v in whole["data"].items() if k not in OWN_KEYS} | over["data"]
    return whole


def _names_a_data_set(data: Any) -> bool:
    return isinstance(data, dict) and data.get("name", OWN) != OWN and "folder" not in data


def read_yaml(path: Path, as_text: bool = False) -> dict[str, Any]:
    """Returns the file's mapping. Unlike Snakemake's reader, it refuses a repeated key."""
    try:
        content = YAML(typ="base" if as_text else "safe").load(path)
    except DuplicateKeyError as error:
        line = error.problem_mark.line + 1
        raise StylebenchError(
            f"{path.name}, line {line}: {error.problem.partition(' with value')[0]}"
        ) from None
    except (OSError, ValueError, YAMLError) as error:
        raise StylebenchError(f"{path} can't be read: {error}") from None
    if not isinstance(content, dict | None):
        raise StylebenchError(f"{path} should hold `key: value` pairs.")
    return content or {}


def _with_parents(path: Path, children: tuple[Path, ...] = ()) -> dict[str, Any]:
    if path.resolve() in children:
        raise StylebenchError(f"{path} extends itself.")
    own = read_yaml(path)
    names = own.pop("extends", None) or []
    parents = [
        _with_parents(path.parent / expanded(str(name)), (*children, path.resolve()))
        for name in (names if isinstance(names, list) else [names])
    ]
    whole = _layered(*parents, own)
    listed = own.get("experiments")
    for name, experiment in listed.items() if isinstance(listed, dict) else ():
        if key := _overruled(experiment, whole):
            raise StylebenchError(
                f"{path.name}: experiments.{name}.{key} would have no effect, since the {key} at "
                "the top level wins. Give it in each experiment, and not at the top."
            )
    return whole


def _overruled(own: Any, top: Any) -> str:
    """Returns the first dotted key to which `own` and `top` give different values."""
    if not (isinstance(own, dict) and isinstance(top, dict)):
        return ""
    for key in (key for key in own if key in top and own[key] != top[key]):
        if not (isinstance(own[key], dict) and isinstance(top[key], dict)):
            return str(key)
        if inner := _overruled(own[key], top[key]):
            return f"{key}.{inner}"
    return ""


def _as_typed(problem: ErrorDetails, common: dict[str, Any]) -> ErrorDetails:
    """Locate a problem at the top of the file, if that is where its key was written."""
    match problem["loc"]:
        case ("experiments", name, *inside) if name == MAIN or (inside and _holds(common, inside)):
            return problem | {"loc": tuple(inside)}
    return problem


def _holds(tree: Any, keys: Sequence[str | int]) -> bool:
    if not keys or not isinstance(tree, dict):
        return True
    return keys[0] in tree and _holds(tree[keys[0]], keys[1:])


def describe(problem: ErrorDetails) -> str:
    key = ".".join(str(part) for part in problem["loc"] if part != "[key]")
    message = problem["msg"].removeprefix("Value error, ")
    match problem["type"]:
        case "extra_forbidden":
            message = "No such setting; docs/reference/settings.md lists them"
        case "string_pattern_mismatch":
            message = "A name starts with a letter or digit, and may also hold spaces and _ . + -"
        case "string_type":
            message = 'Input should be text; put a number in "quotes"'
        case "model_type" | "dict_type":
            message = "Input should be `key: value` pairs, or {} for none"
        case "tuple_type":
            message = "Input should be a list in [brackets]"
    if key and not isinstance(problem["input"], dict):
        message += f" (got {problem['input']!r})"
    return f"{key}: {message}" if key else message
