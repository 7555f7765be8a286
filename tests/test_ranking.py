import pandas as pd
import pytest

from stylebench.report.breakdowns import classes_sheet
from stylebench.report.markup import csv_text, read_csv
from stylebench.report.ranking import Ranking


def outcomes(*right, images=200):
    """Each seed gets its first so many images right."""
    return pd.DataFrame({s: [100.0] * n + [0.0] * (images - n) for s, n in enumerate(right)})


def test_methods_are_ranked_and_noise_is_called_noise():
    ranking = Ranking(
        {
            "baseline": outcomes(100, 102, 104),
            "same": outcomes(104, 102, 100),
            "bad": outcomes(60, 61, 66),
            "good": outcomes(140, 144, 148),
            "lucky": outcomes(90, 130, 170),
        }
    )
    places = [(place.rank, place.method) for place in ranking.places]
    assert places == [(1, "good"), (2, "lucky"), (3, "baseline"), (3, "same"), (5, "bad")]
    assert ranking.in_words() == [
        "good beats baseline.",
        "The lead of good is 21.0 ± 2.5 points.",  # leads of 20, 21 and 22: 4.303 / sqrt(3)
        "good ranks first, but not clearly above lucky.",
        "Within noise of baseline: lucky and same.",
        "Worse than baseline: bad.",
    ]


def test_seeds_that_agree_on_one_image_prove_nothing():
    ranking = Ranking(
        {"baseline": outcomes(9, 9, 9, images=20), "x": outcomes(10, 10, 10, images=20)}
    )
    assert ranking.places[0].lead.over_seeds.ci95 == 0
    assert ranking.in_words()[0] == "No method is clearly better than baseline."


def test_one_seed_decides_nothing_and_without_a_baseline_the_first_is_the_reference():
    ranking = Ranking({"a": outcomes(10), "b": outcomes(190)})
    assert ranking.reference == "b"
    assert ranking.in_words()[0] == "There are too few seeds to tell these methods apart."
    assert (
        Ranking({"a": outcomes(10, 11), "b": outcomes(190, 190)}).in_words()[0] == "b ranks first."
    )


def test_each_methods_classes_are_held_against_the_baselines_of_the_same_seed():
    values = {"baseline": [[50, 50, 50], [10, 10, 10]], "mine": [[60, 45, 50], [20, 5, 10]]}
    frame = pd.DataFrame(
        {"method": method, "seed": seed, "split": "test", "class": name, "value": value}
        for method, seeds in values.items()
        for seed, own in enumerate(seeds)
        for name, value in zip("abc", own, strict=True)
    )
    (row,) = classes_sheet(frame).grid.to_numpy().tolist()
    assert row == ["test", "mine", "1", "1", "a: +10.0 ± 0.0", "b: -5.0 ± 0.0"]


@pytest.mark.parametrize("name", ["=1+1", "@a", "-x", "+cmd", " =1", "'=1", "NA", "007", 'a,"b'])
def test_a_name_is_no_formula_in_a_spreadsheet_and_is_read_back_whole(name, tmp_path):
    text = csv_text(pd.DataFrame({"class": [name], "value": [-1.5]}))
    assert text.splitlines()[1].lstrip('" ')[0] not in "=+-@"
    (tmp_path / "file").write_text(text)
    assert read_csv(tmp_path / "file", ["class"]).to_numpy().tolist() == [[name, -1.5]]


def test_methods_that_tie_share_the_highest_score():
    ranking = Ranking({"baseline": outcomes(190), "a": outcomes(10), "b": outcomes(190)})
    assert ranking.in_words()[1] == "The highest score is 95.0%, by baseline and b."
