import pandas as pd

from stylebench.report.ranking import Ranking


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
    ranks = [(row.rank, row.method) for row in ranking.rows]
    assert ranks == [(1, "good"), (2, "lucky"), (3, "baseline"), (3, "same"), (5, "bad")]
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
    assert ranking.rows[0].lead.points.sem == 0
    assert ranking.in_words()[0] == "No method is clearly better than baseline."


def test_one_seed_decides_nothing_and_without_a_baseline_the_first_is_the_reference():
    ranking = Ranking({"a": outcomes(10), "b": outcomes(190)})
    assert ranking.reference == "b"
    assert ranking.in_words()[0] == "There are too few seeds to tell these methods apart."
    assert (
        Ranking({"a": outcomes(10, 11), "b": outcomes(190, 190)}).in_words()[0] == "b ranks first."
    )


def test_methods_that_tie_share_the_highest_score():
    ranking = Ranking({"baseline": outcomes(190), "a": outcomes(10), "b": outcomes(190)})
    assert ranking.in_words()[1] == "The highest score is 95.0%, by baseline and b."
