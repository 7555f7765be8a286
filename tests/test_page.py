"""The tiny study's report.html, and the further results that it shows."""

import re

import pandas as pd
import pytest
from support import Page


def read(study, name):
    return pd.read_csv(study / "results/tiny" / name, keep_default_na=False, na_values=[""])


@pytest.fixture(scope="module")
def page(study):
    return Page(study / "results/tiny/report.html")


def test_it_needs_no_other_file_and_names_no_folder_of_the_machine(page, study):
    assert all(target.startswith(("#", "data:")) for target in page.targets)
    assert len([t for t in page.targets if t.startswith("data:image")]) == 9
    assert str(study.parent) not in page.source
    assert "url(" not in page.source


def test_it_opens_with_the_answer_and_ends_with_the_runs(page):
    sections = re.findall('<section id="(.*?)"', page.source)
    assert sections == ["answer", "tables", "figures", "scale", "runs"]


def test_each_number_leads_to_the_seeds_whose_mean_it_is(page):
    assert {target[1:] for target in page.targets if target[0] == "#"} <= page.ids
    means = [
        (text, page.rows[at]) for text, at in page.links if at in page.rows and text[0].isdigit()
    ]
    assert len(means) > 40
    for text, (_, _, *seeds) in means:
        assert float(text.split()[0]) == pytest.approx(sum(map(float, seeds)) / 2, abs=0.06)


def test_it_gives_each_runs_folder_and_settings(page, study):
    for folder in study.glob("results/_store/train/*"):
        assert f"train/{folder.name}" in page.text
    assert "batch_size: 17" in page.text


def test_the_classes_add_up_to_the_accuracy(study):
    keys, classes = ["method", "seed", "split"], read(study, "classes.csv")
    right = (classes["value"] * classes["images"]).groupby([classes[key] for key in keys]).sum()
    top1 = read(study, "metrics.csv").query("metric == 'top1'").set_index(keys)["value"]
    assert (right / 40).to_dict() == pytest.approx(top1.to_dict())


def test_only_style_methods_are_charged_for_the_decoder(study):
    shared = read(study, "tables/cost.csv").groupby("method")["shared_seconds"].mean()
    assert shared["baseline"] == 0 < shared["NA"]


def test_the_answer_holds_every_measure_against_the_baseline(page, study):
    answer = page.source.partition('<section id="tables">')[0]
    for subject in ("calibration", "FGSM", "PGD", "unseen styles", "fusion"):
        assert subject in answer
    rows = read(study, "tables/unseen-styles.csv").query("method == 'NA' and split == 'test'")
    assert "{diff:+z.1f} ± {diff_ci95:.1f}".format(**rows.iloc[0]) in answer
