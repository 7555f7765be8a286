"""Keeps the weights of the decoder's judge in the store, which nodes without internet can read."""

import shutil
from pathlib import Path

from stylebench.files import replacing
from stylebench.sources.hub import downloaded_weights
from stylebench.store.layout import JUDGE

JUDGE_REPOSITORY = "timm/resnet18.a1_in1k"


def stored_judge(at_hand: Path | None) -> Path:
    """Returns the store's copy of the judge's weights, made from `at_hand` or else downloaded."""
    if not JUDGE.is_file():
        cached = at_hand or downloaded_weights(JUDGE_REPOSITORY, "resnet18", "style.judge")
        with replacing(JUDGE) as partial:
            shutil.copyfile(cached, partial)
    return JUDGE
