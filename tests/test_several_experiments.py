"""Each domain left out in turn, with a grid and corruptions, through the real Snakefile."""

import html
import os
import re
import shlex
import shutil
import subprocess
import sys
import urllib.request
from contextlib import chdir
from pathlib import Path

import pandas as pd
import pytest
from support import (
    Page,
    environment,
    finished,
    free_port,
    make_steps,
    planned,
    snakemake,
    stylebench,
    write_classes,
)

from stylebench.errors import Missing
from stylebench.plan.graph import plan_study
from stylebench.plan.imports import listing_of
from stylebench.plan.selection import select
from stylebench.report.scores import Scores
from stylebench.report.tables.overview import overview_table
from stylebench.spec.load import load_study
from stylebench.tracking.client import MlflowClient

STUDY = """\
seeds: [0, 1]
data: {folder: images, size: 32, targets: each}
model: {width: 4}
training: {epochs: 2}
methods:
  baseline: {}
  my_mix: {mixup: {alpha: [0.2, 1], p: 0.5}}
evaluate: [corruptions]
corruptions: {images: 3}
"""
DOMAINS, FILE, LONGER = ("art", "photo"), "each.yaml", "training={epochs: 3}"


@pytest.fixture(scope="module")
def folder(tmp_path_factory):
    folder = tmp_path_factory.mktemp("each")
    sizes = {f"{domain}/{name}": 10 for domain in DOMAINS for name in ("50% _a", "b & [c]")}
    write_classes(folder / "images", sizes)
    (folder / FILE).write_text(STUDY)
    with chdir(folder):
        plan = planned(Path(FILE), training={"epochs": 3})
        # The last run is left to the workflow, with its trials and their data.
        make_steps(plan, [step for run in plan.runs[:-2] for step in run.steps.values()])
    output = snakemake(folder, "--config", LONGER, study=FILE)
    (folder / "output.txt").write_text(output, encoding="utf-8")
    return folder


@pytest.fixture
def results(folder):
    return folder / "results/each"


def test_each_has_the_standard_results_and_one_table_has_them_all(results):
    for domain in DOMAINS:
        tables = {path.stem for path in results.glob(f"tables/{domain}/*.tex")}
        assert tables > {"main", "corruptions", "severities", "tuning"}
        figures = {path.stem for path in results.glob(f"figures/{domain}/*.png")}
        assert figures > {"data", "curves", "tuning"}
    rows = pd.read_csv(results / "metrics.csv").query("metric == 'top1' and split == experiment")
    expected = rows.groupby(["method", "split"])["value"].mean().to_dict()
    expected |= {(m, "mean"): x for m, x in rows.groupby("method")["value"].mean().items()}
    overview = pd.read_csv(results / "tables/overview.csv").set_index(["method", "split"])
    assert overview["mean"].to_dict() == pytest.approx(expected)


def test_a_caption_says_once_what_its_own_numbers_come_from(results):
    names = ("overview", "art/main", "art/corruptions")
    texts = [(results / f"tables/{name}.md").read_text("utf-8") for name in names]
    assert [text.count("3-epoch schedule") for text in texts] == [1, 1, 1]
    assert ["corruptions were made here" in text for text in texts] == [False, False, True]


def test_logs_and_mlflow_name_a_run_as_the_user_did(folder):
    output = (folder / "output.txt").read_text("utf-8")
    assert "train: trial photo/my_mix (p=0.5, alpha=0.2), as " in output
    assert re.search(r"train photo/my_mix \(p=0.5, alpha=(0.2|1)\) seed 1: epoch", output)
    client = MlflowClient(f"sqlite:///{folder}/results/_mlflow/mlflow.db")
    runs = client.search_runs([client.get_experiment_by_name("each").experiment_id])
    names = [run.info.run_name for run in runs if "my_mix" in run.info.run_name]
    assert len(names) == 2 * (2 + 2)
    assert all("(p=0.5, alpha=" in name for name in names)


def test_the_command_in_the_report_makes_that_methods_numbers_again(folder, tmp_path):
    page = Page(folder / "results/each/report.html")
    first, *_ = commands = re.findall('<pre class="command">(.*?)</pre>', page.source)
    assert len(commands) == 4
    shutil.copytree(folder / "images", tmp_path / "images")
    shutil.copy(folder / FILE, tmp_path)
    program, *words = shlex.split(html.unescape(first))
    assert program == "snakemake"
    due = snakemake(tmp_path, "--dry-run", *words, study=None)
    made = {path.name for path in finished(folder, "train")}
    trained = re.findall(r"train: art/baseline seed \d, as (\S+)", due)
    assert (len(trained), due.count(": train: ")) == (2, 2)
    assert set(trained) < made


def test_run_files_give_the_same_overview_without_the_images(folder, results, tmp_path):
    shutil.copy(folder / FILE, tmp_path)
    with chdir(tmp_path):
        with pytest.raises(Missing, match="there is no images"):
            load_study([FILE], {}, listing_of)
        shutil.copytree(results / "runs", "results/from elsewhere")
        plan = plan_study(load_study([FILE], {"training": {"epochs": 3}}, listing_of))
        assert plan.refused == {}
        means = overview_table(Scores(plan)).data["mean"].tolist()
    assert means == pytest.approx(
        pd.read_csv(results / "tables/overview.csv")["mean"].tolist(), 1e-5
    )


@pytest.mark.parametrize(("only", "names"), [("overview", DOMAINS), ("tables/art/main", ["art"])])
def test_a_standard_table_can_be_chosen_as_a_part(folder, only, names):
    with chdir(folder):
        methods = select(load_study([FILE]), [only]).methods
    assert methods == {(name, method) for name in names for method in ("baseline", "my_mix")}


def test_a_figure_for_a_paper_has_no_caption(folder, results):
    files = [results / f"figures/art/{name}" for name in ("tuning.svg", "data.pdf")]
    targets = [file.relative_to(folder) for file in files]
    snakemake(folder, "--config", LONGER, "--", *targets, study=FILE)
    drawn = files[0].read_text("utf-8")  # Matplotlib leaves each text in a comment
    assert ("alpha=0.2" in drawn, "Reduced study" in drawn) == (True, False)
    assert files[1].read_bytes().startswith(b"%PDF")


@pytest.mark.skipif(
    not (shutil.which("pdflatex") or os.environ.get("CI")), reason="there is no pdflatex"
)
@pytest.mark.parametrize("packages", ["booktabs", "booktabs,graphicx"])
def test_every_table_compiles(results, study, tmp_path, packages):
    files = [*results.rglob("*.tex"), *study.glob("results/tiny/tables/*.tex")]
    tables = "\\clearpage\n".join(file.read_text("utf-8") for file in files)
    assert len(set(re.findall(r"\\label\{tab:.*", tables))) == len(files) > 20
    start = rf"\documentclass{{article}}\usepackage{{{packages}}}\begin{{document}}"
    (tmp_path / "paper.tex").write_text(rf"{start}{tables}\end{{document}}", encoding="utf-8")
    command = ["pdflatex", "-interaction=nonstopmode", "-halt-on-error", "paper.tex"]
    done = subprocess.run(command, cwd=tmp_path, capture_output=True, text=True, errors="replace")
    assert done.returncode == 0, done.stdout


def test_the_ui_leads_to_the_studys_runs(folder):
    assert "it has each" in stylebench(folder, "ui", "other", fails=True)
    command = [sys.executable, "-m", "stylebench", "ui", f"--port={(port := free_port())}"]
    options = {"stdout": subprocess.PIPE, "text": True, "env": environment(folder, BROWSER="true")}
    with subprocess.Popen(command, cwd=folder, **options) as server:
        try:
            line = next(line for line in server.stdout if "The runs are at" in line)
            number = re.search(rf"http://127.0.0.1:{port}/#/experiments/(\d+)/runs", line)[1]
            address = f"http://127.0.0.1:{port}/api/2.0/mlflow/experiments/get"
            opener = urllib.request.build_opener(urllib.request.ProxyHandler({}))
            assert b'"each"' in opener.open(f"{address}?experiment_id={number}").read()
        finally:
            server.terminate()
