import pandas as pd
import pytest

from stylebench.report.breakdowns import classes_sheet
from stylebench.report.markup import csv_text, read_csv
from stylebench.report.ranking import Ranking
from stylebench.report.summary import summarise


def outcomes(*right, images=200):
    """Each seed gets its first so many images right."""
    return pd.DataFrame({s: [100.0] * n + [0.0] * (images - n) for s, n in enumerate(right)})


def test_methods_are_ranked_and_noise_is_called_noise():
    ranking = Ranking(
        {
            "baseline": outcomes(100, 102, 104),
            "same": outcomes(104, 102, 100),
            "bad": outcomes(60, 61, 65),
            "good": outcomes(140, 144, 148),
            "lucky": outcomes(90, 130, 170),
        }
    )
    places = [(place.rank, place.method) for place in ranking.places]
    assert places == [(1, "good"), (2, "lucky"), (3, "baseline"), (3, "same"), (5, "bad")]
    assert ranking.in_words() == [
        "good beats baseline.",
        # Leads of 20, 21 and 22 give 4.303 / sqrt(3) = 2.48; 21% of 200 images, about 5.6.
        "The lead of good is 21.0 ± 6.1 points.",
        "good ranks first, but not clearly above lucky and same.",
        "Within noise of baseline: lucky and same.",
        "Worse than baseline: bad.",
    ]


def test_seeds_that_agree_on_one_image_prove_nothing():
    ranking = Ranking(
        {"baseline": outcomes(9, 9, 9, images=20), "x": outcomes(10, 10, 10, images=20)}
    )
    assert ranking.places[0].lead.points.sem == 0
    assert ranking.in_words()[0] == "No method is clearly better than baseline."


def test_one_seed_decides_nothing_and_without_a_baseline_the_first_is_the_reference():
    ranking = Ranking({"a": outcomes(10), "b": outcomes(190)})
    assert ranking.reference == "b"
    assert ranking.in_words()[0] == "There are too few seeds to tell these methods apart."
    assert (
        Ranking({"a": outcomes(10, 11), "b": outcomes(190, 190)}).in_words()[0] == "b ranks first."
    )


def test_each_methods_classes_are_held_against_the_baselines_of_the_same_seed():
    right = {"baseline": [(100, 20)] * 3, "mine": [(120, 40), (90, 10), (100, 20)]}
    by_class = {
        (method, "test", name): outcomes(*seeds)
        for method in right
        for name, seeds in zip("abc", right[method], strict=True)
    }
    (row,) = classes_sheet(summarise(by_class, "class")).grid.to_numpy().tolist()
    assert [cell.partition(" ±")[0] for cell in row] == [
        "test",
        "mine",
        "1",
        "1",
        "a: +10.0",
        "b: -5.0",
    ]
    assert "± 0.0" not in " ".join(row)


@pytest.mark.parametrize("name", ["=1+1", "@a", "-x", "+cmd", " =1", "'=1", "NA", "007", 'a,"b'])
def test_a_name_is_no_formula_in_a_spreadsheet_and_is_read_back_whole(name, tmp_path):
    text = csv_text(pd.DataFrame({"class": [name], "value": [-1.5]}))
    assert text.splitlines()[1].lstrip('" ')[0] not in "=+-@"
    (tmp_path / "file").write_text(text)
    assert read_csv(tmp_path / "file", ["class"]).to_numpy().tolist() == [[name, -1.5]]


def test_methods_that_tie_share_the_highest_score():
    ranking = Ranking({"baseline": outcomes(190), "a": outcomes(10), "b": outcomes(190)})
    assert ranking.in_words()[1] == "The highest score is 95.0%, by baseline and b."
