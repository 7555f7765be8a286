"""The paper study's every table and figure, at the miniature's scale: `make test-miniature`."""

from contextlib import chdir

import pandas as pd
import pytest
from support import CONFIG, NOTHING, Page, make_steps, planned, shows_data, snakemake

pytestmark = pytest.mark.miniature

MINIATURE = CONFIG / "miniature.yaml"
SMALLER = {
    "model": {"width": 2},
    "data": {"train_per_class": 25, "test_per_class": 6},
    "training": {"epochs": 2},
    # No bank can be larger than the training set.
    "experiments": {
        "caltech256": {"methods": {"in_random_771": {"stda": {"bank": {"size": 249}}}}}
    },
}
OPTIONS = ["--config", *(f"{key}={value}" for key, value in SMALLER.items())]


@pytest.fixture(scope="module")
def results(tmp_path_factory):
    folder = tmp_path_factory.mktemp("miniature")
    # In one process, since hundreds of jobs would spend half of their time on imports.
    with chdir(folder):
        make_steps(planned(MINIATURE, **SMALLER))
    snakemake(folder, "--cores", "all", *OPTIONS, study=MINIATURE)
    return folder / "results" / "miniature"


def test_every_table_and_figure_is_made(results):
    assert [len(list(results.glob(f"tables/*.{form}"))) for form in ("csv", "md", "tex")] == [
        14
    ] * 3
    figures = list(results.glob("figures/*.png"))
    assert len(figures) == 12
    assert [figure.name for figure in figures if not shows_data(figure)] == []


def test_every_cell_is_measured_and_none_claims_a_reproduction(results):
    cells = pd.read_csv(results / "cells.csv")
    columns = "table,row,column,seeds,mean,ci95,authors_protocol,published,status,gpu_hours_left"
    assert ",".join(cells) == columns
    assert not cells["gpu_hours_left"].any()
    assert len(cells.dropna(subset=["mean", "authors_protocol", "published"])) == len(cells) == 235
    assert cells["status"].str.startswith("not comparable: reduced").all()


def test_every_claim_has_a_difference_and_one_seed_decides_none(results):
    claims = pd.read_csv(results / "claims.csv")
    assert claims["difference"].notna().all()
    assert set(claims["verdict"]) == {"undecided"}
    assert claims["against"].str.contains("tta_top1_m15").any()


def test_the_report_ranks_only_contests_and_sets_published_numbers_beside_ours(results):
    page = Page(results / "report.html")
    assert "stl10. On the test split" in page.text
    assert "cifar100_wrn28-4. On the" not in page.text
    assert "published 3.85\nauthors' protocol" in page.text
    assert {target[1:] for target in page.targets if target[0] == "#"} <= page.ids


def test_a_second_start_has_nothing_to_do(results):
    assert NOTHING in snakemake(results.parents[1], *OPTIONS, study=MINIATURE)
