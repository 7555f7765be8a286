"""Small trainings on the best device, for the tests of the fast path."""

import sys
from dataclasses import replace
from pathlib import Path

import torch

from stylebench.augment.pipeline import Pipeline
from stylebench.core import fast_path, hardware
from stylebench.core.checkpoints import Checkpoints
from stylebench.core.crop_flip import CropFlip
from stylebench.core.streams import seeded_weights
from stylebench.data.dataset import Split
from stylebench.evaluate.predict import predict
from stylebench.models.classifier import build_classifier
from stylebench.spec.methods import Method
from stylebench.spec.training import ModelSettings, TrainingSettings
from stylebench.train.loop import Task, Training, plain

DEVICE = hardware.best_device()
ON_GPU = DEVICE.type == "cuda"
IS_PRETEND = "without_a_card.pretend_gpu" in sys.modules
CONVNET, PYRAMIDNET = {"width": 4}, {"name": "pyramidnet200", "width": 3, "blocks": 1}
# Sums in another order, through a few steps of training.
CLOSE = {"atol": 2e-3, "rtol": 2e-3}


class StopsAt(Checkpoints):
    def __init__(self, step):
        super().__init__(Path())
        self.step = step

    def after_step(self, step, state):
        self.stop_asked = step == self.step
        super().after_step(step, state)


def train(path, resources, method=(), network=CONVNET, stop=None, **settings):
    """Two epochs of five full batches and a smaller one."""
    resources, generator = replace(resources, device=DEVICE), torch.Generator().manual_seed(0)
    images = torch.randint(256, (44, 3, 32, 32), generator=generator).byte()
    given = {"epochs": 2, "batch_size": 8, "learning_rate": 0.003, "precision": "float32"}
    with fast_path.using(path), seeded_weights(0):
        model = build_classifier(ModelSettings(**network), 5)
        parts = Method.model_validate(dict.fromkeys(method)).resolved
        _, transforms, objective = Pipeline.build(parts, resources, CropFlip(2, flip=True))
        task = Task(model, objective or plain)
        task.to(DEVICE, memory_format=torch.channels_last)
        model.take_fast_path()
        training = Training(
            task, transforms, TrainingSettings(**given | settings), 5, 0, StopsAt(stop)
        )
        data = Split(images, torch.arange(44) % 5).to(DEVICE)
        training.run(data, lambda: {"test": predict(model, images[:20]).mean().item()})
    return training


def outcome(training):
    curves = torch.tensor([point.value for point in training.curves if point.metric == "loss"])
    tests = torch.tensor([point.value for point in training.curves if point.split == "test"])
    return training.task.state_dict() | {"losses": curves, "mean logits": tests}
