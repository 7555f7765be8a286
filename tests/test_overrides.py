"""`--config` means the same to Snakemake, in a profile, and to `stylebench`."""

import re
from argparse import Namespace

import pytest
from support import TINY, planned, snakemake

from stylebench.cli.study_arguments import study_from
from stylebench.errors import StylebenchError
from stylebench.plan.graph import plan_study
from stylebench.spec.overrides import read_overrides

METHOD = "def transform(batch, rng, sizes=None):\n    return batch\n"
MEANT = {
    "seeds": [0],
    "model": {"width": None},
    "methods": {"mine": {"mine.py": {"sizes": [3, 5, None, True, "7"]}}},
}
TYPED = {
    "seeds": "[0]",
    "model": "{width: null}",
    "methods": "{mine: {mine.py: {sizes: [3, 5, null, true, '7']}}}",
}


def trainings(plan):
    return {run.train.removeprefix("train/") for run in plan.runs}


def test_snakemake_a_profile_and_stylebench_plan_the_same_runs(here):
    (here / "mine.py").write_text(METHOD)
    (here / "mine").mkdir()
    lines = "".join(f"  {key}: {text}\n" for key, text in TYPED.items())
    (here / "mine/config.yaml").write_text(f"config:\n{lines}")
    pairs = [f"{key}={text}" for key, text in TYPED.items()]
    meant = trainings(planned(TINY, **MEANT))
    assert trainings(plan_study(study_from(Namespace(study=TINY, config=pairs)))) == meant
    for given in (["--config", *pairs], ["--profile", "mine"]):
        output = snakemake(here, "--dry-run", *given)
        assert set(re.findall(r"(?m)^Job \d+: train: .*, as (.+)$", output)) == meant


@pytest.mark.parametrize(
    ("pairs", "overrides"),
    [
        (["a=1e-3", "b=8/255", "c=x=y", "d="], {"a": 0.001, "b": "8/255", "c": "x=y", "d": None}),
        (["name=2027-01-31", "only=1,2"], {"name": "2027-01-31", "only": "1,2"}),
        (["name='2024'", "data_dir=@a/\udcff"], {"name": "2024", "data_dir": "@a/\udcff"}),
        (["model={width: 4}", "model={'blocks': None}"], {"model": {"width": 4, "blocks": None}}),
    ],
)
def test_values_are_read_as_they_were_meant(pairs, overrides):
    assert read_overrides(pairs) == overrides


@pytest.mark.parametrize("pair", ["seeds", "seeds=[0, 1", "model={width: 4, width: 8}"])
def test_a_malformed_pair_is_refused(pair):
    with pytest.raises(StylebenchError, match=f"--config.*{pair.partition('=')[0]}"):
        read_overrides([pair])
