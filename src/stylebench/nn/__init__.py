"""The style methods and fusion inference as plain PyTorch modules, for a loop of your own.

Each takes a study's results, such as `results/demo`, or a stylizer's file. See docs/your-loop.md.
"""

from stylebench.nn.augmentation import STDA, AutoStyleCutMix, StyleCutMix, StyleMix
from stylebench.nn.fusion import Fusion

__all__ = ["STDA", "AutoStyleCutMix", "Fusion", "StyleCutMix", "StyleMix"]
