"""A network that is the user's own file, with a function `network(classes, ...)`."""

import inspect

from torch import nn

from stylebench.core.user_file import run_file
from stylebench.errors import StylebenchError
from stylebench.models.classifier import Classifier
from stylebench.spec.base import expanded
from stylebench.spec.training import ModelSettings


def build(settings: ModelSettings, classes: int) -> Classifier:
    if not (file := expanded(settings.name)).is_file():
        raise StylebenchError(f"model.name: there is no file {file}. Start in the study's folder.")
    if not callable(network := getattr(run_file(file), "network", None)):
        raise StylebenchError(f"model.name: {file} should define network(classes).")
    try:
        inspect.signature(network).bind(classes, **settings.arguments)
    except TypeError as error:
        raise StylebenchError(f"model.arguments do not suit {file}: {error}.") from None
    if not isinstance(model := network(classes, **settings.arguments), nn.Module):
        raise StylebenchError(f"{file}: network should return a torch.nn.Module.")
    return model if isinstance(model, Classifier) else Classifier([model], nn.Identity(), 0)
