"""The style methods, fusion inference and trained networks as plain PyTorch modules.

Each takes a study's results, such as `results/demo`, or a stylizer's file.
See docs/how-to/use-results.md.
"""

from stylebench.nn.augmentation import STDA, AutoStyleCutMix, StyleCutMix, StyleMix
from stylebench.nn.fusion import Fusion
from stylebench.nn.trained import load_classifier, load_predictions

__all__ = [
    "STDA",
    "AutoStyleCutMix",
    "Fusion",
    "StyleCutMix",
    "StyleMix",
    "load_classifier",
    "load_predictions",
]
