"""Any timm classifier, with fresh weights. A convolutional one is divided into stages."""

from contextlib import ExitStack
from typing import Any

import timm
import torch
from timm.models import PretrainedCfg
from torch import Tensor, nn

from stylebench.errors import StylebenchError
from stylebench.models.classifier import Classifier
from stylebench.spec.training import TIMM, ModelSettings

# The stem reduces the side by this much, and belongs to the first stage, as in our ResNet-50.
STEM_STRIDE = 4


class Divided(Classifier):
    """Its weights are stored as those of an undivided network are: `stages.0.<timm's name>`."""

    parts: list[nn.Module]  # made once, so that they stay compiled

    def __init__(self, network: Any, stages: list[nn.Sequential]) -> None:
        super().__init__([network], nn.Identity(), network.num_features)
        first, *rest = stages
        parts = [part for part in (first[:1], first[1:-1], first[-1:]) if len(part)] + rest
        # Views of the same layers. Set as attributes, they would replace the registered network.
        vars(self).update(stages=nn.Sequential(*stages), head=network.forward_head, parts=parts)

    def stem_and_stages(self) -> list[nn.Module]:
        return list(self.parts)


def configuration_of(settings: ModelSettings) -> PretrainedCfg:
    """Returns timm's description of the network's weights and input."""
    name = settings.name.removeprefix(TIMM)
    if not timm.is_model(name):
        raise StylebenchError(f"model.name: timm has no `{name}`; timm.list_models() names all.")
    try:
        return timm.get_pretrained_cfg(name) or PretrainedCfg()
    except RuntimeError:
        known = ", ".join(timm.list_pretrained(f"{name.partition('.')[0]}.*")) or "none"
        raise StylebenchError(f"model.name: timm has no weights `{name}`; it has {known}") from None


def build(settings: ModelSettings, classes: int) -> Classifier:
    expected = configuration_of(settings)
    network = timm.create_model(settings.name.removeprefix(TIMM), num_classes=classes)
    if expected.fixed_input_size:  # as most transformers do
        enlarge = nn.Upsample(expected.input_size[1:], mode="bilinear")
        return Classifier([enlarge, network], nn.Identity(), channels=0)
    if stages := _stages_of(network, torch.zeros(1, *expected.input_size)):
        return Divided(network, stages)
    return Classifier([network], nn.Identity(), channels=0)


def load_backbone(model: Classifier, weights: dict[str, Tensor]) -> None:
    """Loads `weights`, which have timm's names and lack the classifier, into what `build` made."""
    network = next(layer for layer in model.modules() if hasattr(layer, "pretrained_cfg"))
    network.load_state_dict(network.state_dict() | weights)


def _stages_of(network: Any, image: Tensor) -> list[nn.Sequential]:
    """Returns the layers, cut at timm's feature maps; or none, unless they form a plain chain."""
    described = getattr(network, "feature_info", None) or []
    maps = {one["module"]: one for one in described if one["reduction"] >= STEM_STRIDE}
    holders = {name.rsplit(".", n)[0] for name in maps for n in range(1, name.count(".") + 1)}
    layers = {
        layer: name
        for name, layer in network.named_modules()
        if name and name not in holders and name.rpartition(".")[0] in {"", *holders}
    }
    stages, features, is_chain = [nn.Sequential()], image, True

    def follow(layer: nn.Module, given: tuple[Any, ...], named: Any, output: Any) -> None:
        nonlocal features, is_chain
        is_chain &= len(given) == 1 and given[0] is features and not named
        features = output
        stages[-1].append(layer)
        if ending := maps.get(layers[layer]):
            is_chain &= _has_channels(output, ending["num_chs"])
            stages.append(nn.Sequential())

    with ExitStack() as undo, torch.no_grad():
        undo.callback(network.train)
        for layer in layers:
            undo.enter_context(layer.register_forward_hook(follow, with_kwargs=True))
        is_whole = bool(maps) and network.eval().forward_features(image) is features
    *stages, ending = stages
    if not (is_whole and is_chain and stages and _has_channels(features, network.num_features)):
        return []
    stages[-1].extend(ending)
    return stages


def _has_channels(features: Any, count: int) -> bool:
    return isinstance(features, Tensor) and features.ndim == 4 and features.shape[1] == count
