import copy
from pathlib import Path

import pytest
import torch
from support import CPU, assert_same_weights

from stylebench.core.checkpoints import Checkpoints
from stylebench.core.streams import seeded_weights
from stylebench.data.dataset import Split
from stylebench.errors import StylebenchError
from stylebench.evaluate.predict import accuracy, predict
from stylebench.models.classifier import build_classifier, load_classifier, save_classifier
from stylebench.spec.training import ModelSettings, TrainingSettings
from stylebench.train.loop import Task, Training, build_optimiser, plain
from stylebench.train.schedule import learning_rate

pytestmark = pytest.mark.usefixtures("here")

NETWORK = ModelSettings(width=4)


@pytest.fixture
def data():
    """Thirteen images, dark or bright by class: batches of 4 leave a last one of 1."""
    labels = torch.arange(13) % 2
    return Split(
        (torch.randint(100, (13, 3, 8, 8)) + 150 * labels.view(-1, 1, 1, 1)).byte(), labels
    )


def start(seed=0, transforms=None, objective=plain, **settings):
    with seeded_weights(seed):
        task = Task(build_classifier(NETWORK, 2), objective)
    settings = TrainingSettings(**{"epochs": 2, "batch_size": 4, "learning_rate": 0.05} | settings)
    return Training(task, transforms or {}, settings, 2, seed, Checkpoints(Path()))


def train(data, *arguments, **options):
    training = start(*arguments, **options)
    training.run(data, lambda: {"test": 0})
    return training.task.model, [point.value for point in training.curves if point.metric == "loss"]


def test_the_rate_warms_up_and_then_follows_a_cosine():
    settings = TrainingSettings(epochs=1, learning_rate=0.4, warmup=0.2)
    rates = [learning_rate(progress, settings) for progress in (0, 0.1, 0.2, 0.6, 1)]
    assert rates == pytest.approx([0, 0.2, 0.4, 0.2, 0])


def test_it_learns_and_the_saved_network_answers_alike(data, tmp_path):
    model, losses = train(data, epochs=15)
    assert losses[-1] < losses[0]
    assert accuracy(predict(model, data.images), data.labels) == 100
    model.mean += 0.1
    save_classifier(tmp_path / "model", model.state_dict(), NETWORK, 2)
    loaded = load_classifier(tmp_path / "model", CPU)
    assert torch.equal(predict(loaded, data.images), predict(model, data.images))


def test_the_seed_alone_decides_the_weights(data):
    first, again, other = (train(data, seed)[0].state_dict() for seed in (0, 0, 1))
    assert all(torch.equal(first[name], again[name]) for name in first)
    assert not torch.equal(first["head.2.weight"], other["head.2.weight"])


def test_another_transforms_draws_shift_neither_the_order_nor_a_transforms_own(data):
    def watched(**others):
        seen = []

        def watch(batch, rng):
            seen.append((batch.images.sum().item(), len(batch.images), rng.random()))
            return batch

        train(data, transforms={**others, "watch": watch})
        return seen

    def greedy(batch, rng):
        rng.random(100), torch.rand(100)
        return batch

    alone = watched()
    assert watched(greedy=greedy) == alone
    assert [count for _, count, _ in alone] == [4, 4, 4, 1] * 2
    assert len({draw for *_, draw in alone}) == 8
    assert [total for total, *_ in alone[:4]] != [total for total, *_ in alone[4:]]


@pytest.mark.parametrize("bad", [float("nan"), float("inf")])
def test_one_non_finite_loss_fails_the_run(data, bad):
    extras = iter([0, 0, 0, 0, 0, bad, 0, 0])

    def objective(model, batch, rng):
        scored = plain(model, batch, rng)
        return scored._replace(loss=scored.loss + next(extras))

    with pytest.raises(StylebenchError, match="not finite in epoch 2"):
        train(data, objective=objective)


def test_the_best_epoch_is_the_first_with_the_highest_test_score(data):
    training, scores, weights = start(epochs=4), iter([10, 30, 30, 20]), []

    def test():
        weights.append(copy.deepcopy(training.task.model.state_dict()))
        return {"test": next(scores), "other": len(weights)}

    training.run(data, test)
    assert_same_weights(training.best, weights[1])


def test_each_phase_has_its_own_batch_size_and_crop(data):
    shapes = []

    def watch(batch, rng):
        shapes.append((len(batch.images), batch.images.shape[3]))
        return batch

    phases = {
        "late": {"until": 1, "crop": 24, "batch_size": 5},
        "early": {"until": "1/3", "crop": 20, "batch_size": 8},
    }
    train(data, transforms={"watch": watch}, epochs=3, phases=phases)
    assert shapes == [(8, 20), (5, 20), *[(5, 24), (5, 24), (3, 24)] * 2]


@pytest.mark.parametrize(("decay_batch_norm", "scale"), [(True, 0.95), (False, 1)])
def test_weight_decay_can_spare_batch_norm(decay_batch_norm, scale):
    layers = torch.nn.Sequential(torch.nn.Conv2d(1, 1, 1), torch.nn.BatchNorm2d(1))
    for weight in layers.parameters():
        weight.data.fill_(1)
        weight.grad = torch.zeros_like(weight)
    given = {"momentum": 0, "weight_decay": 0.5, "decay_batch_norm": decay_batch_norm}
    optimiser = build_optimiser(layers, TrainingSettings(epochs=1, **given))
    for group in optimiser.param_groups:
        group["lr"] = 0.1
    optimiser.step()
    assert [layer.weight.item() for layer in layers] == pytest.approx([0.95, scale])


def test_a_last_batch_of_one_trains_where_a_feature_map_has_one_position(data):
    small = data._replace(images=data.images[:, :, :4, :4])  # two poolings leave 1 x 1
    # At a higher rate, the last loss depends on the processor's rounding.
    model, losses = train(small, epochs=15, learning_rate=0.01)
    assert losses[-1] < losses[0]
    norms = [layer for layer in model.modules() if isinstance(layer, torch.nn.BatchNorm2d)]
    assert [int(norm.num_batches_tracked) for norm in norms] == [60, 60, 60, 45, 45]
    assert all(norm.training for norm in norms)
