import numpy as np
import pytest
import torch
from torch import nn
from torch.testing import assert_close

from stylebench.data.dataset import Split
from stylebench.evaluate.attacks import classes_under, fgsm, pgd
from stylebench.evaluate.predict import accuracy, predict
from stylebench.metrics import base
from stylebench.metrics.clean import ece
from stylebench.metrics.fusion import BETAS, cross_fit, fuse, sweep, tuned_on_the_test_set
from stylebench.metrics.robustness import corruption_error
from stylebench.models.classifier import build_classifier
from stylebench.spec.training import ModelSettings


@pytest.fixture
def model():
    model = build_classifier(ModelSettings(width=4), 5)
    # Far from (0, 1), so that an epsilon on the standardised scale would show.
    model.mean, model.std = torch.full((3,), 0.5), torch.full((3,), 0.1)
    return model


def test_top_k_accuracy_is_in_percent():
    logits = torch.tensor([6.0, 5, 4, 3, 2, 1]).expand(4, 6)
    labels = torch.tensor([0, 1, 4, 5])
    assert (accuracy(logits, labels), accuracy(logits, labels, top=5)) == (25, 75)


def test_epsilon_0_changes_nothing(model):
    images, labels = torch.rand(4, 3, 8, 8), torch.arange(4)
    assert torch.equal(fgsm(model, 0)(images, labels), images)
    split = Split(torch.randint(256, (150, 3, 8, 8)).byte(), torch.arange(150) % 5)
    assert torch.equal(
        classes_under(fgsm(model, 0), model, split), predict(model, split.images).argmax(1)
    )


def test_pixels_move_by_epsilon_and_no_further_and_the_network_not_at_all(model):
    images, before = torch.rand(8, 3, 8, 8), {k: v.clone() for k, v in model.state_dict().items()}
    attacked = fgsm(model, 8 / 255)(images, torch.arange(8) % 5)
    moved = (attacked - images).abs() * 255
    assert moved.max() <= 8 + 1e-4
    assert moved.median().item() == pytest.approx(8, abs=1e-4)
    assert 0 <= attacked.min() <= attacked.max() <= 1
    assert all(torch.equal(before[name], value) for name, value in model.state_dict().items())


def test_fgsm_steps_against_the_true_class():
    linear = nn.Linear(3, 2, bias=False).requires_grad_(False)
    linear.weight[:] = torch.tensor([[1, -1, 1], [0, 0, 0]])
    images = torch.tensor([0.5, 0.5, 0.05]).view(1, 3, 1, 1)
    attacked = fgsm(nn.Sequential(nn.Flatten(), linear), 0.1)(images, torch.tensor([0]))
    assert_close(attacked.flatten(), torch.tensor([0.4, 0.6, 0]))


def test_fusion_is_eq_6():
    assert fuse(torch.tensor([4.0, 0]), torch.tensor([0.0, 8]), 0.75).tolist() == [3, 2]


def test_beta_1_is_the_base_test():
    logits, labels = np.random.default_rng(0).normal(size=(4, 200, 4)), np.arange(200) % 4
    correct = sweep(logits[0], logits[1:], labels)
    assert np.array_equal(correct[BETAS.index(1)], logits[0].argmax(1) == labels)
    assert not np.array_equal(correct[BETAS.index(0)], correct[BETAS.index(1)])


def test_rounds_are_averaged_as_logits():
    # Class 1 leads by 3 on average, though two of the three rounds vote against it. The base
    # trails by 2, so class 1 wins while 3 (1 - beta) > 2 beta, that is, below 0.6.
    stylised = np.array([[[2.0, 0]], [[2, 0]], [[0, 13]]])
    correct = sweep(np.array([[2.0, 0]]), stylised, np.array([1]))[:, 0]
    assert correct[BETAS.index(0.59)]
    assert not correct[BETAS.index(0.61)]


def test_a_beta_is_never_scored_on_the_half_that_chose_it():
    correct = np.zeros((len(BETAS), 8), bool)
    correct[BETAS.index(0.2)] = [1, 1, 1, 0, 1, 0, 1, 0]  # even 4 of 4, odd 1
    correct[BETAS.index(0.6)] = [1, 1, 1, 1, 0, 1, 0, 0]  # even 2 of 4, odd 3
    # Either beta scores 62.5 on the whole; crossed, they get 1 + 2 of 8.
    crossed, tuned = cross_fit(correct), tuned_on_the_test_set(correct)
    assert (crossed.hits.tolist(), crossed.beta) == ([1, 1, 1, 0, 0, 0, 0, 0], pytest.approx(0.4))
    assert (tuned.hits.sum(), tuned.beta) == (5, 0.6)


def test_a_tie_goes_to_the_base_test():
    assert cross_fit(np.ones((len(BETAS), 5), bool)).beta == 1


def test_pgd_follows_a_gradient_that_turns_where_fgsm_overshoots():
    class Peak(nn.Module):
        """Class 1 wins only where every pixel is close to 0.55."""

        def __init__(self):
            super().__init__()
            self.top = nn.Parameter(torch.tensor(0.55))

        def forward(self, images):
            score = 0.02 - (images - self.top).abs().mean((1, 2, 3))
            return torch.stack([torch.zeros_like(score), score], 1)

    model, split = Peak(), Split(torch.full((5, 3, 2, 2), 128).byte(), torch.zeros(5).long())
    assert classes_under(fgsm(model, 0.1), model, split).tolist() == [0] * 5
    assert classes_under(pgd(model, 0.1, 20), model, split, first=3).tolist() == [1] * 3
    attacked = pgd(model, 0.01, 20)(torch.full((1, 3, 2, 2), 0.5), torch.tensor([0]))
    assert attacked.flatten().tolist() == pytest.approx([0.51] * 12)


def as_tested(results, labels):
    return base.Tested(np.array(results), np.array(results), np.array(labels), "last")


def test_calibration_error_weighs_each_bins_gap_by_its_images():
    # At 0.9, one of two is right: a gap of 0.4. At 0.62 and 0.64, all three are: 0.3667.
    confidence = np.array([0.9, 0.9, 0.62, 0.64, 0.64])
    logits = np.log(np.stack([confidence, 1 - confidence], 1))
    error = ece(as_tested(logits, [0, 1, 0, 0, 0])).mean()
    assert error == pytest.approx(100 * (2 * 0.4 + 3 * 0.36667) / 5, rel=1e-4)
    assert ece(as_tested([[99.0, 0]], [0])) == 0


def test_a_tie_among_the_top_k_goes_to_the_lower_class():
    logits = np.array([[1.0, 3, 3, 2]] * 4)
    assert base.top_k(logits, np.arange(4), 1).tolist() == [0, 100, 0, 0]
    assert base.top_k(logits, np.arange(4), 3).tolist() == [0, 100, 100, 100]


def test_corruption_error_by_kind_and_by_severity():
    tested = as_tested(
        [[[True, False], [False, False], [True, True]]], [0]
    )  # 3 kinds, 2 severities
    assert corruption_error().score(tested).tolist() == [50]
    assert corruption_error(kind=1).score(tested).tolist() == [100]
    assert corruption_error(severity=0).score(tested) == pytest.approx([100 / 3])
