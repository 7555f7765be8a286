"""Intervals and verdicts, in seeded simulations of whole studies whose truth is known."""

import math

import numpy as np
import pandas as pd
import pytest
from scipy.stats import norm

from stylebench.report.ranking import Ranking
from stylebench.report.stats import Estimate, comparisons_among, pooled, verdict

IMAGE_SPREAD, RUN_NOISE = 1.5, 0.7


class World:
    """A run gets an image right if the image's ease, its seed's luck and noise add up above 0."""

    def __init__(self, images, seeds, luck, accuracy=70, affinity=0.0):
        self.rng, self.shape = np.random.default_rng(0), (images, seeds)
        # `affinity` is how far a method suits some images and not others, whatever its seed.
        self.luck, self.accuracy, self.affinity = luck, accuracy, affinity
        self.spread = math.hypot(IMAGE_SPREAD, RUN_NOISE, luck, affinity)

    def study(self, *gains):
        """One method for each true gain, in points, on a fresh test set."""
        normal, (images, seeds) = self.rng.normal, self.shape
        ease = normal(0, IMAGE_SPREAD, (images, 1))

        def runs(gain):
            skill = self.spread * norm.ppf((self.accuracy + gain) / 100)
            own = normal(0, self.luck, seeds) + normal(0, self.affinity, (images, 1))
            return pd.DataFrame(100.0 * (skill + ease + own + normal(0, RUN_NOISE, self.shape) > 0))

        return list(map(runs, gains))


WORLDS = {
    "seeds matter": {"images": 2000, "seeds": 3, "luck": 0.1},
    "images matter": {"images": 300, "seeds": 5, "luck": 0, "affinity": 1},
    "both matter": {"images": 500, "seeds": 10, "luck": 0.05, "affinity": 0.5},
    "nearly all are right": {"images": 20, "seeds": 2, "luck": 0.01, "accuracy": 93},
}


def ranked(methods):
    return Ranking(dict(zip(["baseline", *"abcdefgh"], methods, strict=True)))


@pytest.mark.parametrize("name", WORLDS)
def test_nine_equal_methods_give_a_false_winner_in_at_most_5_percent_of_studies(name):
    world = World(**WORLDS[name])
    headlines = [ranked(world.study(*[0] * 9)).in_words()[0] for _ in range(250)]
    assert (
        np.mean([line != "No method is clearly better than baseline." for line in headlines])
        <= 0.05
    )


@pytest.mark.parametrize("name", WORLDS)
def test_intervals_cover_the_truth_at_least_93_times_in_100(name):
    world, covered = World(**WORLDS[name]), []
    for _ in range(1000):
        base, own = world.study(0, 2)
        pairs = ((Estimate.of(base), world.accuracy), (Estimate.of_difference(own, base), 2))
        covered.append([abs(estimate.mean - truth) <= estimate.ci95 for estimate, truth in pairs])
    assert np.mean(covered, 0).min() >= 0.93


@pytest.mark.parametrize(
    ("seeds", "methods", "power"),
    [(3, 2, 39), (3, 9, 5), (5, 2, 83), (5, 9, 36), (10, 2, 100), (10, 9, 95)],
)
def test_the_power_for_a_gain_of_one_point_is_what_the_docs_state(seeds, methods, power):
    """With 10,000 test images, on which a run's accuracy has a deviation of 0.4 points."""
    world, comparisons = World(10_000, seeds, luck=0.013), comparisons_among(methods, 1)
    signs = [Estimate.of_difference(*world.study(1, 0)).sign(comparisons) for _ in range(500)]
    assert 100 * np.mean(signs) == pytest.approx(power, abs=3)


def test_seeds_that_agree_still_leave_the_test_sets_own_error():
    estimate = Estimate.of(pd.DataFrame(np.tile(100.0 * (np.arange(597) < 568), (3, 1)).T))
    # The binomial's 1.96 x sqrt(0.9514 x 0.0486 / 597) is 1.72.
    assert (estimate.mean, estimate.sem) == pytest.approx((95.14, 0), abs=0.01)
    assert 1.72 < estimate.ci95 < 1.82


def test_measures_on_other_images_are_not_paired_by_image():
    own = pd.DataFrame(np.tile(100.0 * (np.arange(400) < 200), (2, 1)).T)
    paired, apart = (Estimate.of_difference(own, own.rename_axis(n)).ci95 for n in (None, "other"))
    assert paired < 1
    assert apart == pytest.approx(1.966 * 50 * math.sqrt(2 / 400), rel=0.02)


def test_an_undecided_claim_says_how_many_seeds_would_decide_it():
    # A lead of 1 with a deviation of 1: 2.571 / sqrt(6) = 1.05, and 2.447 / sqrt(7) = 0.92.
    lead = Estimate(1, 1 / math.sqrt(3), 3)
    assert verdict([lead]) == ("undecided", 0, "about 7 seeds would decide it")
    assert "even 100 seeds" in verdict([lead._replace(image_sem=0.6, images=500)]).advice


def test_a_claim_and_the_ranking_agree():
    world, seen = World(2000, 3, 0.02), set()
    for gain in np.linspace(-20, 20, 41):
        ranking = ranked(world.study(0, gain, *[0] * 7))
        lead = ranking.lead("a", "baseline")
        seen.add((lead.verdict, verdict([lead.points], comparisons_among(9, 1)).outcome))
    assert seen == {
        ("better", "supported"),
        ("within noise", "undecided"),
        ("worse", "contradicted"),
    }


def test_intervals_cover_the_truth_where_test_images_have_copies():
    rng, covered = np.random.default_rng(0), []
    for _ in range(400):
        marks = 100.0 * (rng.random((100, 5)) < rng.beta(0.3, 0.3, (100, 1)))
        groups = np.repeat(np.arange(100), rng.integers(1, 6, 100))
        outcomes = pd.DataFrame(marks[groups])
        estimates = map(Estimate.of, (outcomes, pooled(outcomes, groups)))
        covered.append([abs(one.mean - 50) <= one.ci95 for one in estimates])
    alone, together = np.mean(covered, 0)
    assert alone < 0.85 < 0.93 <= together
