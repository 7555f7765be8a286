"""Any timm classifier, with fresh weights. It is not divided into stages and a head."""

import timm
from torch import nn

from stylebench.errors import StylebenchError
from stylebench.models.classifier import Classifier
from stylebench.spec.training import TIMM, ModelSettings


def build(settings: ModelSettings, classes: int) -> Classifier:
    name = settings.name.removeprefix(TIMM)
    if not timm.is_model(name):
        raise StylebenchError(f"model.name: timm has no `{name}`; timm.list_models() names all.")
    network = timm.create_model(name, num_classes=classes)
    stages = [network]
    expected = timm.get_pretrained_cfg(name)
    if expected and expected.fixed_input_size:  # as most transformers do
        stages.insert(0, nn.Upsample(expected.input_size[1:], mode="bilinear"))
    return Classifier(stages, nn.Identity(), classes)
