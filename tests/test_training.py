import pytest
import torch

from stylebench.core.streams import seeded_weights
from stylebench.data.dataset import Split
from stylebench.errors import StylebenchError
from stylebench.evaluate.predict import accuracy, predict
from stylebench.models.classifier import build_classifier, load_classifier, save_classifier
from stylebench.spec.training import ModelSettings, TrainingSettings
from stylebench.train.loop import cross_entropy, learning_rate, train_epochs

NETWORK = ModelSettings(width=4)


@pytest.fixture
def data():
    """Thirteen images, dark or bright by class: batches of 4 leave a last one of 1."""
    labels = torch.arange(13) % 2
    return Split(
        (torch.randint(100, (13, 3, 8, 8)) + 150 * labels.view(-1, 1, 1, 1)).byte(), labels
    )


def train(data, seed=0, transforms=None, epochs=2, **options):
    with seeded_weights(seed):
        model = build_classifier(NETWORK, 2)
    settings = TrainingSettings(epochs=epochs, batch_size=4, learning_rate=0.05)
    return model, list(train_epochs(model, data, 2, transforms or {}, settings, seed, **options))


def test_the_rate_warms_up_and_then_follows_a_cosine():
    settings = TrainingSettings(epochs=1, learning_rate=0.4, warmup=0.2)
    rates = [learning_rate(progress, settings) for progress in (0, 0.1, 0.2, 0.6, 1)]
    assert rates == pytest.approx([0, 0.2, 0.4, 0.2, 0])


def test_it_learns_and_the_saved_network_answers_alike(data, tmp_path):
    model, losses = train(data, epochs=15)
    assert losses[-1] < losses[0]
    assert accuracy(predict(model, data.images), data.labels) == 100
    model.mean += 0.1
    save_classifier(tmp_path / "model", model, NETWORK, 2)
    loaded = load_classifier(tmp_path / "model", torch.device("cpu"))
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
        return cross_entropy(model, batch, rng) + next(extras)

    with pytest.raises(StylebenchError, match="not finite in epoch 2"):
        train(data, objective=objective)
