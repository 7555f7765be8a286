"""A run's measurements, exported in one folder and counted in another."""

import json
import lzma
import shutil
from contextlib import chdir
from pathlib import Path

import pandas as pd
import pytest
from support import (
    NOTHING,
    TINY,
    finished,
    make_steps,
    planned,
    snakemake,
    stylebench,
    write_classes,
)

from stylebench.cli.main import main
from stylebench.errors import StylebenchError
from stylebench.plan import outputs
from stylebench.plan.graph import plan_study
from stylebench.plan.imports import listing_of
from stylebench.report.captions import standard_caption
from stylebench.report.exports import write_cells, write_metrics
from stylebench.report.html.report import write_report
from stylebench.spec.load import load_study
from stylebench.store.layout import folder_of
from stylebench.store.record import Record
from stylebench.store.run_files import RunFile
from stylebench.tracking.sync import sync


@pytest.fixture
def files(study, here):
    """The tiny study's four, as a colleague would send them."""
    shutil.copytree(study / "results/tiny/runs", here / "results/from a colleague")
    return sorted(Path("results/from a colleague").iterdir())


def imported(plan):
    return [(run.method, run.seed) for run in plan.runs if run.file]


def rewrite(file, change):
    text, _, outcomes = lzma.decompress(file.read_bytes()).partition(b"\n")
    change(header := json.loads(text))
    file.write_bytes(lzma.compress(json.dumps(header).encode() + b"\n" + outcomes))


def test_the_files_alone_fill_the_tables_and_nothing_is_due(study, files, here):
    assert len(files) == 4
    output = snakemake(here)
    assert not any(f": {rule}: " in output for rule in ("train", "prepare_data", "evaluate"))
    assert not list(here.rglob("*.safetensors"))
    assert not finished(here)
    for name in ("metrics", "curves", "sweep", "classes", "costs", "tables/main", "tables/pgd"):
        assert (here / f"results/tiny/{name}.csv").read_text() == (
            study / f"results/tiny/{name}.csv"
        ).read_text()
    ours, theirs = (pd.read_csv(f / "results/tiny/tables/calibration.csv") for f in (here, study))
    pd.testing.assert_frame_equal(ours, theirs, rtol=0.02)
    assert "4 run(s) are from run files." in (here / "results/tiny/report.html").read_text()
    assert NOTHING in snakemake(here, "--dry-run")


def test_a_file_that_is_replaced_while_the_study_runs_is_not_read(files, caplog):
    plan = planned(TINY)
    shutil.copy(files[1], files[0])
    plan.results.mkdir()
    with pytest.raises(StylebenchError, match="has changed since the study began"):
        write_metrics(plan)
    sync(plan)
    assert f"{files[0]} has changed since the study began, so its run" in caplog.text


def test_a_file_holds_no_path_of_its_machine(study, files):
    assert str(study).encode() not in lzma.decompress(files[0].read_bytes())
    header = RunFile.load(files[0]).header
    assert (header.method, header.seed) == ("NA", 0)
    assert header.steps[header.train].input_checksums.keys() == {"data", "stylizer"}


def test_only_the_runs_without_a_file_are_due(files, capsys):
    files[0].unlink()
    assert imported(planned(TINY, seeds=[0, 1, 2])) == [("baseline", 0), ("baseline", 1), ("NA", 1)]
    main(["plan", str(TINY), "--config", "seeds=[0,1,2]", "--json"])
    assert json.loads(capsys.readouterr().out)["runs"] == 3


@pytest.mark.parametrize("place", ["_measured/tiny", "backup"])
def test_a_stores_own_file_does_not_hide_a_deleted_run_and_a_copy_does(copy, place):
    with chdir(copy):
        run = planned(TINY).runs[0]
        shutil.rmtree(folder_of(run.train))
        assert (imported(planned(TINY)), planned(TINY, training={"epochs": 3}).refused) == ([], {})
        shutil.copytree("results/tiny/runs", f"results/{place}/runs")
        assert imported(planned(TINY)) == [(run.method, run.seed)]


@pytest.mark.parametrize(
    ("change", "counted", "why"),
    [
        ({"training": {"epochs": 3}}, 0, "another recipe (training.epochs)"),
        ({"methods": {"NA": {"mixup": {"alpha": 2}}}}, 2, "another recipe (mixup.alpha)"),
        ({"style": {"decoder": {"steps": 7}}}, 0, "another recipe (decoder.steps)"),
        ({"data": {"train_per_class": 11}}, 0, "another recipe (data.train_per_class)"),
        ({"fgsm": {"epsilons": ["1/255"]}}, 0, "another recipe (epsilons.last)"),
        ({"seeds": [1]}, 2, "the study's `seeds` lack 0"),
    ],
)
def test_a_file_of_another_recipe_is_named_and_not_counted(files, change, counted, why):
    plan = planned(TINY, **change)
    assert (len(imported(plan)), len(plan.refused)) == (counted, 4 - counted)
    assert all(why in reason for reason in plan.refused.values())


def test_snakemake_names_such_a_file_before_it_trains_anything(files, here):
    output = snakemake(here, "--dry-run", "--config", "seeds=[1]")
    assert f"Not counted: {files[0]}, since the study's `seeds` lack 0." in output


def test_a_file_that_lacks_an_evaluation_is_not_counted(files):
    table = {
        "title": "T",
        "columns": {"c": {"metric": "tta_top1_m1"}},
        "rows": {"r": {"method": "NA"}},
    }
    assert set(planned(TINY, tables={"t": table}).refused.values()) == {"it lacks tta"}


def test_a_file_of_other_code_counts_only_once_that_is_declared_harmless(files, capsys):
    rewrite(files[0], lambda header: header["steps"][header["train"]].update(code="earlier"))
    assert planned(TINY).refused[str(files[0])].startswith("other code made it")
    main(["keep", str(TINY), "--reason", "A renamed variable"])
    assert len(imported(plan := planned(TINY))) == 4
    assert "A renamed variable" in standard_caption(plan)


def test_seeds_of_two_stylizers_are_not_pooled_silently(files):
    assert "different" not in standard_caption(planned(TINY))

    def with_another(header):
        header["steps"][header["train"]]["input_checksums"]["stylizer"] = "f" * 64

    rewrite(files[1], with_another)
    assert "The runs used 2 different stylizers: " in standard_caption(planned(TINY))
    assert "ffffffff (seed 1)" in standard_caption(planned(TINY))


def test_nor_are_those_of_two_stores_that_were_merged(copy):
    with chdir(copy):
        plan = planned(TINY)
        record = Record.load(plan.runs[-1].train)
        record.input_checksums["stylizer"] = "0" * 64
        record.save()
        assert "2 different stylizers" in standard_caption(plan)


DAMAGE = {
    "cut short": lambda content: content[:-40],
    "no run file": lambda content: b"<html>",
    "too large": lambda content: lzma.compress(bytes(2**27 + 1), preset=0),
    "do not fit": lambda content: lzma.compress(lzma.decompress(content) + b"\0"),
    "Corrupt": lambda content: content[:200] + bytes(9) + content[209:],
    "recursion": lambda content: lzma.compress(b"[" * 10**6),
}
FORGERY = {
    "update stylebench": lambda h: h.update(version=2),
    "not the mean": lambda h: h["evaluations"]["clean"]["metrics"][0].update(value=99.9),
    "finite number": lambda h: h["steps"][0].update(seconds=float("nan")),
    "does not hold": lambda h: h["steps"][0].update(inputs={"data": 0}),
    "pattern": lambda h: h["steps"][0].update(hardware="\x1b[2J"),
    "fit its classes": lambda h: h.update(classes=["one"]),
    "another recipe": lambda h: h["steps"][h["train"]].update(label="../../elsewhere"),
    "lacks what": lambda h: h["steps"][0].update(stats={"train": "many"}),
    "other images": lambda h: h["steps"][0]["stats"].update(train=7),
    "images than": lambda h: h["splits"]["test"]["labels"].reverse(),
}


@pytest.mark.parametrize("why", [*DAMAGE, *FORGERY])
def test_a_damaged_or_forged_file_is_refused_and_the_others_count(files, why):
    if why in DAMAGE:
        files[1].write_bytes(DAMAGE[why](files[1].read_bytes()))
    else:
        rewrite(files[1], FORGERY[why])
    plan = planned(TINY)
    assert why in plan.refused[str(files[1])]
    assert len(imported(plan)) == 3


def test_a_file_whose_test_images_are_in_another_order_than_this_stores_is_not_counted(copy):
    with chdir(copy):
        shutil.rmtree(folder_of(planned(TINY).runs[0].train))
        file = Path(
            shutil.copy(next(Path("results/tiny/runs").glob("*baseline-seed0*")), "results")
        )
        rewrite(file, lambda header: header["splits"]["test"]["labels"].reverse())
        assert "other images" in planned(TINY).refused[str(file)]


def test_a_files_text_stays_text(files):
    def hostile(header):
        header["classes"][0] = "=HYPERLINK(1)"
        for step in header["steps"]:
            step.update(hardware="<script>x</script> {0}", stats=step["stats"] | {"range": "{x}"})

    for file in files:
        rewrite(file, hostile)
    plan = planned(TINY)
    plan.results.mkdir()
    write_metrics(plan)
    write_report(plan)
    assert "<script>x" not in outputs.page(plan).read_text()
    assert ",'=HYPERLINK(1)," in (plan.results / "classes.csv").read_text()


def test_stylebench_train_makes_the_file_and_it_counts_without_the_users_images(tmp_path):
    (theirs := tmp_path / "theirs").mkdir()
    write_classes(theirs / "pets", {"cat": 10, "dog": 10})
    rival = "{method: baseline, metric: fgsm_top1_eps1}"
    claim = f"{{measure: {{experiment: a, method: mixup}}, beats: [{rival}]}}"
    text = (
        "seeds: [0]\ntraining: {epochs: 1}\nmodel: {width: 4}\nstyle: {bank: {size: 2}}\n"
        "recipes: {a: {data: {name: digits}, training: {epochs: 1}, methods: {}}}\n"
        "experiments: {a: {data: {folder: pets}, methods: {baseline: {}, mixup: {mixup: {}}}}}\n"
        f"claims: {{Mixup wins: {claim}}}\n"
    )
    (theirs / "s.yaml").write_text(text)
    said = stylebench(theirs, "train", "s.yaml", "baseline", "--experiment", "a")
    assert "test fgsm_top1_eps1: " in said
    (ours := tmp_path / "ours/results").mkdir(parents=True)
    file = shutil.copy(theirs / said.rpartition("Run file: ")[2].strip(), ours)
    assert {metric.epoch for metric in RunFile.load(Path(file)).header.metrics()} == {
        "last",
        "best",
    }
    with chdir(theirs):
        make_steps(plan := planned("s.yaml"))
        write_metrics(plan)
        write_cells(plan)
    with chdir(ours.parent):
        Path("s.yaml").write_text(text)
        half = plan_study(load_study(["s.yaml"], {}, listing_of))
        assert (imported(half), half.missing) == (
            [("baseline", 0)],
            {"a": "there is no folder pets."},
        )
        shutil.copytree(theirs / "results/s/runs", "results/s/runs")
        write_cells(whole := plan_study(load_study(["s.yaml"], {}, listing_of)))
        assert (whole.missing, whole.refused) == ({}, {})
        assert (ours / "s/claims.csv").read_text() == (theirs / "results/s/claims.csv").read_text()
        assert not Path("results/_store").exists()


@pytest.mark.parametrize("place", ["a", "z"])
def test_of_two_files_that_disagree_the_earlier_counts_and_the_other_is_named(files, place):
    def made_again(header):
        header["steps"][header["train"]]["started"] = "2100-01-01T00:00:00Z"
        next(m for m in header["evaluations"]["fusion"]["metrics"] if not m["images"])["value"] = 7

    shutil.copy(files[0], other := Path(f"results/{place}.run.xz"))
    assert planned(TINY).refused == {}
    rewrite(other, made_again)
    plan = planned(TINY)
    assert {run.file for run in plan.runs} == set(files)
    assert plan.refused == {
        str(other): f"{files[0]} holds this run with other results, and began earlier"
    }
