"""`stylebench.run`, in the folder where the tiny study has run."""

from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from support import ROOT, TINY, environment, finished, forking, python

import stylebench
from stylebench.errors import StylebenchError


@pytest.fixture
def folder(copy, monkeypatch):
    monkeypatch.chdir(copy)
    # The other reports would only take time.
    Path("quick").mkdir()
    Path("quick/config.yaml").write_text("until: metrics")
    for name, value in environment(ROOT, **forking(ROOT)).items():
        monkeypatch.setenv(name, value)
    return copy


def test_it_returns_the_metrics_of_the_overridden_study(folder, capsys):
    every = pd.read_csv("results/tiny/metrics.csv", keep_default_na=False, na_values=[""])
    before = finished(folder)
    config = {"name": "seed 1", "seeds": np.array([1]), "data_dir": Path("Ada's")}
    metrics = stylebench.run(TINY, config, cores=1, profile="quick")
    pd.testing.assert_frame_equal(metrics, every.query("seed == 1").reset_index(drop=True))
    assert set(metrics["method"]) == {"baseline", "NA"}
    assert finished(folder) == before
    assert "Provided cores: 1 " in capsys.readouterr().out
    assert not Path("results/seed 1/report.html").exists()


def test_a_failure_raises_with_its_reason_and_log(folder):
    Path("broken.py").write_text("def transform(batch, rng):\n    raise ValueError('my slip')\n")
    config = {"seeds": [0], "methods": {"broken": {"broken.py": {}}}}
    with pytest.raises(StylebenchError, match=r"(?s)did not finish.*my slip.*log: results/"):
        stylebench.run(TINY, config, profile="quick")


@pytest.mark.parametrize(
    ("config", "message"),
    [({"training": {"epoch": 3}}, "epoch: No such setting"), ({"seeds": {0}}, "seeds can't be")],
)
def test_a_wrong_setting_is_refused_before_snakemake_starts(here, config, message):
    with pytest.raises(StylebenchError, match=message):
        stylebench.run(TINY, config)
    assert not list(here.iterdir())


def test_the_package_imports_no_library():
    script = "import stylebench, sys; print(*sys.modules)"
    assert not {"pandas", "pydantic", "torch"} & set(python(ROOT, "-c", script).split())
