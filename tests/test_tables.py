import csv
import re
from types import SimpleNamespace

import pandas as pd
import pytest
from support import TINY, planned

from stylebench.report.metrics import class_gains, summarise
from stylebench.report.tables.formats import csv_text, to_latex, to_markdown, write_table
from stylebench.report.tables.model import Cell, Table, text_cells
from stylebench.report.tables.standard import classes_table, metrics_table
from stylebench.spec.evaluations import StandardTable
from stylebench.spec.load import load_study

TOP1 = StandardTable("Top-1 (%).", {"top1": "top-1"}, across="split", note="At relu2_1.")
T_2 = 4.3027  # Student's t at 97.5% with 2 degrees of freedom, from a printed table


def top1_table(estimates, **options):
    return metrics_table(TOP1, estimates, lambda metric: 1, **options)


def summary(**by_method):
    """Of values without images, whose intervals are the seeds' alone."""
    return summarise(
        {(name, "test", "top1"): pd.DataFrame([own]) for name, own in by_method.items()}
    )


def texts(table):
    return [[cell.text for cell in row] for row in table.rows]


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
    paths = [tmp_path / f"main.{form}" for form in ("csv", "md", "tex")]
    write_table(top1_table(three_seeds), paths)
    assert pd.read_csv(tmp_path / "main.csv")["mean"].tolist() == [20, 22]
    markdown, latex = (path.read_text("utf-8") for path in paths[1:])
    assert "| my_mix | 22.0 ± 27.3 | +2.0 ± 2.5 | 3 |" in " ".join(markdown.split())
    assert r"my\_mix & \textbf{22.0 $\pm$ 27.3} & +2.0 $\pm$ 2.5 & 3 \\" in latex
    assert r"Top-1 (\%)." in latex
    assert r"relu2\_1" in latex
    assert latex.isascii()


@pytest.mark.parametrize(
    ("metric", "values", "bold"),
    [
        ("top1", [10, 30.04, 29.96], ["30.0", "30.0"]),
        ("ece", [10, 30, 5], ["5.0"]),
        ("top1", [10, 10, 10], []),
    ],
)
def test_the_best_as_shown_is_bold(metric, values, bold):
    outcomes = {(f"m{n}", "test", metric): pd.DataFrame([{0: x}]) for n, x in enumerate(values)}
    layout, experiment = TOP1._replace(metrics={metric: metric}), load_study([TINY]).main
    table = metrics_table(layout, summarise(outcomes), direction_of=experiment.direction_of)
    assert re.findall(r"\\textbf\{(.*?)\}", to_latex(table)) == bold


def test_decimals_are_the_same_throughout_and_nothing_is_ours_without_a_reference(three_seeds):
    latex = to_latex(top1_table(three_seeds, decimals=2))
    assert {len(digits) for digits in re.findall(r"\d\.(\d+)", latex)} == {2}
    assert "ours" not in latex


def test_one_seed_has_no_interval():
    table = top1_table(summary(baseline={0: 10}, other={0: 9.99}))
    assert texts(table) == [["baseline", "10.0", "", "1"], ["other", "10.0", "+0.0", "1"]]


def test_the_baseline_alone_makes_a_table():
    table = top1_table(summary(baseline={0: 10, 1: 10}))
    assert texts(table) == [["baseline", "10.0 ± 0.0", "", "2"]]


def test_references_get_rows_of_their_own_and_text_stays_text():
    rows = [
        [Cell("a|b"), Cell("1.0", references={"published": "2.0"}), Cell()],
        [Cell("*c*"), Cell(), Cell("3.0", references={"published": ""})],
    ]
    table = Table(["", "x", "50%"], rows, title="A <b>.", notes="For $5.")
    markdown, latex = " ".join(to_markdown(table).split()), " ".join(to_latex(table).split())
    body = r"| a\|b | ours | 1.0 | | | | published | 2.0 | | | \*c\* | ours | | 3.0 |"
    assert markdown.endswith(rf"{body} A \<b\>. For \$5.")
    assert r"\caption{A $<$b$>$.} \label{tab:table}" in latex
    assert r"\footnotesize For \$5.}" in latex
    assert r"\begin{tabular}{llrr} \toprule & & x & 50\% \\" in latex
    assert r"a$|$b & ours & 1.0 & \\ & published & 2.0 & \\ {*}c{*} & ours & & 3.0 \\" in latex


def test_only_a_constant_column_moves_into_the_notes():
    rows = [text_cells("test", "a", 3), text_cells("test", "b", 2)]
    table = Table(["split", "method", "seeds"], rows, label_columns=2, notes="Means.")
    table = table.with_constant_in_notes("split").with_constant_in_notes("seeds")
    assert (table.headings, table.label_columns) == (["method", "seeds"], 1)
    assert (texts(table), table.caption) == ([["a", "3"], ["b", "2"]], "Means. Split: test.")


@pytest.mark.usefixtures("here")
def test_each_methods_classes_are_held_against_the_baselines_of_the_same_seed():
    # Of 200 images in each class, by seed.
    right = {"baseline": [(100, 20)] * 3, "NA": [(120, 40), (90, 10), (100, 20)]}

    def outcomes_by_class(measure):
        for name, seeds in zip("abc", right[measure.method], strict=True):
            if measure.split == "test":
                yield name, pd.DataFrame([[100.0] * n + [0.0] * (200 - n) for n in seeds]).T

    scores = SimpleNamespace(plan=planned(TINY), outcomes_by_class=outcomes_by_class)
    (row,) = texts(classes_table(class_gains(scores)))
    means = [text.partition(" ±")[0] for text in row]
    assert means == ["test", "NA", "1", "1", "a: +10.0", "b: -5.0"]
    assert "± 0.0" not in " ".join(row)


@pytest.mark.parametrize(
    ("name", "prefix"),
    [(name, "'") for name in ("=1+1", "@a", "-x", "+cmd", " =1", "'=1")]
    + [(name, "") for name in ("NA", "007", "-0.3", 'a,"b')],
)
def test_a_name_is_no_formula_in_a_spreadsheet(name, prefix):
    text = csv_text(pd.DataFrame({"class": [name], "value": [-1.5]}))
    assert list(csv.reader(text.splitlines())) == [["class", "value"], [prefix + name, "-1.5"]]
