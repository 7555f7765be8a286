"""Keeps a timm network's pretrained weights in the store, which nodes without internet can read."""

import timm

from stylebench.core import storage
from stylebench.errors import StylebenchError, is_out_of_memory
from stylebench.models.from_timm import configuration_of
from stylebench.sources.hub import downloaded_weights
from stylebench.spec.training import TIMM, ModelSettings
from stylebench.steps.job import Job, Stats
from stylebench.style.pretrained import read_weights


def run(job: Job) -> Stats:
    repository = job.settings["name"]
    name, expected = repository.removeprefix(TIMM), configuration_of(ModelSettings(name=repository))
    path = job.source_paths.get("weights") or downloaded_weights(repository, name, "model.weights")
    given = {"state_dict": read_weights(path)}
    try:  # through timm, which renames the layers of older files
        network = timm.create_model(name, pretrained=True, pretrained_cfg_overlay=given)
    except Exception as error:  # each family's renaming fails in its own way
        if is_out_of_memory(error):
            raise
        raise StylebenchError(
            f"model.weights: {path} does not have the layers of timm's `{name}`, with its "
            f"{expected.num_classes} classes. Make model.weights and model.name agree."
        ) from None
    # Even as many classes as the weights know need not be the same ones, in the same order.
    heads = expected.classifier or ()
    fresh = tuple(f"{head}." for head in ([heads] if isinstance(heads, str) else heads))
    backbone = {key: w for key, w in network.state_dict().items() if not key.startswith(fresh)}
    storage.save(job.output, "pretrained", backbone, mean=expected.mean, std=expected.std)
    return {}
