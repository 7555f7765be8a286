"""The part of a study that the setting `only` names."""

from collections.abc import Iterable
from difflib import get_close_matches
from typing import NamedTuple

from stylebench.errors import StylebenchError
from stylebench.spec.declarations import Measure
from stylebench.spec.study import OVERVIEW, STANDARD_CHARTS, TUNING, Study


class Selection(NamedTuple):
    methods: frozenset[tuple[str, str]] = frozenset()  # each with its experiment first
    figures: frozenset[str] = frozenset()

    @classmethod
    def of(cls, measures: Iterable[Measure]) -> "Selection":
        return cls(frozenset(measure[:2] for measure in measures))


def union(selections: Iterable[Selection]) -> Selection:
    return Selection(*(frozenset().union(*sets) for sets in zip(*selections, strict=True)))


def selections_of(study: Study) -> dict[str, Selection]:
    """Each thing that can be asked for, as `<group>/<name>`. A claim also goes by its number."""
    found = {f"tables/{name}": Selection.of(t.measures()) for name, t in study.tables.items()}
    found |= {f"figures/{name}": Selection(figures=frozenset([name])) for name in study.figures}
    for number, (text, claim) in enumerate(study.claims.items(), 1):
        found[f"claims/{text}"] = found[f"claims/{number}"] = Selection.of(claim.measures())
    for name, experiment in study.experiments.items():
        measures = [Measure(name, method) for method in experiment.methods]
        found[f"experiments/{name}"] = Selection.of(measures)
        found |= {f"methods/{name}/{m.method}": Selection.of([m]) for m in measures}
    for paper, prefix in study.papers.items():
        names = [key for key in found if key.startswith((f"tables/{prefix}", f"figures/{prefix}"))]
        for text, claim in study.claims.items():
            if claim.source.casefold().startswith(prefix.casefold()):
                names.append(f"claims/{text}")
        found[f"papers/{paper}"] = found[f"papers/{prefix}"] = union(map(found.__getitem__, names))
    for name in study.standard:
        standard = {"tables": study.tables_of(name), "figures": [*STANDARD_CHARTS, TUNING]}
        keys = (f"{group}/{study.name_of(name, n)}" for group in standard for n in standard[group])
        found |= dict.fromkeys(keys, found[f"experiments/{name}"])
    if study.has_overview:
        found[f"tables/{OVERVIEW}"] = union(found[f"experiments/{n}"] for n in study.standard)
    return found


def select(study: Study, names: Iterable[str]) -> Selection:
    """Without its group, a name means the first thing that has it. Commas or spaces join them."""
    known: dict[str, Selection] = {}
    for key, selection in selections_of(study).items():
        group, _, bare = key.partition("/")
        method = bare.removeprefix("main/") if group == "methods" else bare
        for name in (key, bare, method):
            known.setdefault(name.casefold(), selection)

    def look_up(name: str) -> Selection:
        if (key := " ".join(name.split()).casefold()) in known:
            return known[key]
        if "," in name:
            return union(map(look_up, filter(str.strip, name.split(","))))
        if key and all(word in known for word in key.split()):
            return union(map(look_up, key.split()))
        close = "".join(f" Did you mean {one}?" for one in get_close_matches(key, known, 1))
        raise StylebenchError(
            f"only: the study has no table, figure, claim, experiment, method or paper {name!r}."
            f"{close} docs/how-to/cluster.md says how they are named."
        )

    return union(map(look_up, names))
