"""Keeps the weights of the decoder's judge in the store, which nodes without internet can read."""

import shutil
from pathlib import Path

from stylebench.files import replacing
from stylebench.sources.hub import downloaded_weights
from stylebench.store.layout import JUDGE

JUDGE_REPOSITORY = "timm/resnet18.a1_in1k"


def stored_judge() -> Path:
    """Returns the store's copy of the judge's weights, which it downloads if there is none."""
    if not JUDGE.is_file():
        cached = downloaded_weights(JUDGE_REPOSITORY, "resnet18", "style.judge")
        with replacing(JUDGE) as partial:
            shutil.copyfile(cached, partial)
    return JUDGE
