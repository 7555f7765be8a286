"""Takes in networks that were trained elsewhere, and writes ours as timm loads them."""

from collections.abc import Sequence
from pathlib import Path
from typing import Any

import timm
import torch
from timm.data.imagenet_info import ImageNetInfo
from timm.models._helpers import clean_state_dict, load_state_dict
from timm.models._hub import save_for_hf
from torch import Tensor, nn

from stylebench.errors import StylebenchError, is_out_of_memory
from stylebench.models.classifier import Classifier, build_classifier
from stylebench.models.from_timm import configuration_of
from stylebench.spec.training import ModelSettings

# timm's word for each `data.fit`.
CROP_MODES = {"stretch": "squash", "pad": "border", "crop": "center"}


def _is_timms(settings: ModelSettings) -> bool:
    return settings.module == configuration_of.__module__


def _network_in(model: Classifier) -> nn.Module:
    """Returns the network as timm or the user's file made it, without what we put around it."""
    of_timm = (layer for layer in model.modules() if hasattr(layer, "pretrained_cfg"))
    return next(of_timm, model if model.channels else model.stages[0])


def from_checkpoint(
    settings: ModelSettings,
    path: Path,
    classes: Sequence[str] | None = None,
    outputs: Sequence[str] | None = None,
) -> Classifier:
    """Returns the network with a logit for each of `classes`, or for all that it knows.

    `outputs` names the classes of the checkpoint's logits, in their order.
    """
    # The last layer's tensors are those whose shape follows the number of classes.
    two, three = (_network_in(build_classifier(settings, n)).state_dict() for n in (2, 3))
    head = [key for key in two if two[key].shape != three[key].shape]
    if not head:
        raise StylebenchError(f"The network of {settings.name} should use its argument `classes`.")
    weights = _without_prefix(_weights_in(path), next(iter(two)), path)
    odd = [key for key in two if key not in weights] + [key for key in weights if key not in two]
    odd = odd or [key for key in two if key not in head and weights[key].shape != two[key].shape]
    if odd := [key for key in odd if not key.endswith("num_batches_tracked")]:
        raise StylebenchError(
            f"{path} does not have the layers of {settings.name}: they differ in {odd[0]}."
        )
    count = len(weights[head[0]])
    rows = list(range(count)) if classes is None else _rows_for(classes, outputs, count)
    model = build_classifier(settings, len(rows))
    _network_in(model).load_state_dict(weights | {key: weights[key][rows] for key in head})
    expected: Any = configuration_of(settings) if _is_timms(settings) else settings
    model.mean = torch.tensor(settings.mean or expected.mean)
    model.std = torch.tensor(settings.std or expected.std)
    model.to(memory_format=torch.channels_last)
    return model.eval()


def _weights_in(path: Path) -> dict[str, Tensor]:
    try:  # it finds them within a training's checkpoint, and drops DistributedDataParallel's prefix
        found: dict[str, Any] = load_state_dict(str(path), use_ema=False)
        # The key of torch's tutorial, which timm does not know.
        return dict(clean_state_dict(found.get("model_state_dict", found)))
    except Exception as error:  # unpickling a damaged file can raise almost anything
        if is_out_of_memory(error):
            raise
        raise StylebenchError(
            f"{path} is damaged, or holds more than weights. Save the network's state_dict()."
        ) from None


def _without_prefix(weights: dict[str, Tensor], first: str, path: Path) -> dict[str, Tensor]:
    """Returns the weights under their own names, where a module around the network was saved.

    `first` is the name of the network's first tensor.
    """
    prefixes = [key.removesuffix(first) for key in weights if key.endswith(f".{first}")]
    if first in weights or not prefixes:
        return weights
    prefix = min(prefixes, key=len)
    # They may be a second copy of the network, or layers that it was trained with.
    if others := [key for key in weights if not key.startswith(prefix)]:
        raise StylebenchError(
            f"{path} holds {others[0]} besides the network with the prefix `{prefix}`. Save the "
            "state_dict() of the network alone."
        )
    return {key.removeprefix(prefix): weight for key, weight in weights.items()}


def _rows_for(classes: Sequence[str], outputs: Sequence[str] | None, count: int) -> list[int]:
    """Returns the index of each class among a network's `count` logits."""
    synsets = ImageNetInfo().label_names()  # type: ignore[no-untyped-call]
    if outputs is None and count == len(synsets) and set(classes) <= set(synsets):
        outputs = synsets
    if outputs is None and count != len(classes):
        raise StylebenchError(
            f"The network has {count:,} classes, and the data {len(classes):,}. Name its classes "
            "with --classes; an ImageNet network also knows folders with names such as n01440764."
        )
    outputs = list(classes if outputs is None else outputs)
    if len(set(outputs)) != count or len(outputs) != count:
        raise StylebenchError(f"--classes should name each of the {count:,} classes once.")
    if unknown := [name for name in classes if name not in outputs]:
        raise StylebenchError(f"The network does not know the data's class {unknown[0]}.")
    return [outputs.index(name) for name in classes]


def save_for_timm(
    folder: Path,
    model: Classifier,
    settings: ModelSettings,
    classes: list[str],
    view: dict[str, Any],
) -> None:
    """Writes the weights and their `config.json`. `view` says how test images were made square."""
    network: Any = _network_in(model)
    is_usual = settings.stem in (None, "imagenet") and settings.size[0] == 64
    if settings.name == "resnet50" and is_usual and not settings.blocks:
        network = timm.create_model("resnet50", num_classes=len(classes))
        # Both hold the same tensors in the same order, under other names.
        ours = [weight for key, weight in model.state_dict().items() if key not in ("mean", "std")]
        network.load_state_dict(dict(zip(network.state_dict(), ours, strict=True)))
    elif not _is_timms(settings):
        raise StylebenchError(
            f"timm has no network like this {settings.name}. Load the run with "
            "stylebench.nn.load_classifier."
        )
    config = view | {"mean": model.mean.tolist(), "std": model.std.tolist()}
    if network.pretrained_cfg.get("fixed_input_size"):  # it was shown the images enlarged to that
        config["input_size"] = network.pretrained_cfg["input_size"]
    network.to(memory_format=torch.contiguous_format)  # as safetensors needs
    save_for_hf(network, str(folder), {"label_names": classes}, None, True, config)
