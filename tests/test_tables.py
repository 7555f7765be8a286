import pandas as pd
import pytest

from stylebench.report.summary import summarise
from stylebench.report.tables import Table

TABLE = Table("Top-1 (%).", {"top1": "top-1"}, across="split")
T_2 = 4.3027  # Student's t at 97.5% with 2 degrees of freedom, from a printed table


def summary(**by_method):
    """Of values without images, whose intervals are the seeds' alone."""
    return summarise(
        {(name, "test", "top1"): pd.DataFrame([own]) for name, own in by_method.items()}
    )


@pytest.fixture
def three_seeds():
    # The seeds are listed out of order: pairs must be found by seed, not by position.
    return summary(baseline={0: 10, 1: 20, 2: 30}, my_mix={2: 33, 0: 11, 1: 22})


def test_intervals_are_students_and_differences_are_paired(three_seeds):
    baseline, mine = three_seeds.to_dict("records")
    assert (baseline["mean"], baseline["seeds"]) == (20, 3)
    assert baseline["ci95"] == pytest.approx(T_2 * 10 / 3**0.5, rel=1e-4)
    assert (mine["diff"], mine["diff_ci95"]) == pytest.approx((2, T_2 * 1 / 3**0.5), rel=1e-4)


def test_the_three_forms_say_the_same(three_seeds, tmp_path):
    TABLE.sheet(three_seeds).write(tmp_path / "main", "At relu2_1.")
    assert pd.read_csv(tmp_path / "main.csv")["mean"].tolist() == [20, 22]
    markdown, latex = ((tmp_path / f"main.{form}").read_text("utf-8") for form in ("md", "tex"))
    assert "| my_mix | 22.0 ± 27.3 | +2.0 ± 2.5 | 3 |" in " ".join(markdown.split())
    assert r"my\_mix & 22.0 $\pm$ 27.3 & +2.0 $\pm$ 2.5 & 3 \\" in latex
    assert r"Top-1 (\%)." in latex
    assert r"relu2\_1" in latex
    assert latex.isascii()


def test_one_seed_has_no_interval():
    cells = TABLE.cells(summary(baseline={0: 10}, other={0: 9.99}))
    assert cells.to_numpy().tolist() == [
        ["baseline", "10.0", "", "1"],
        ["other", "10.0", "+0.0", "1"],
    ]


def test_the_baseline_alone_makes_a_table():
    assert TABLE.cells(summary(baseline={0: 10, 1: 10}))["test"].tolist() == ["10.0 ± 0.0"]
