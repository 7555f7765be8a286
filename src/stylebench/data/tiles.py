"""Built-in out-of-data styles: 32 px tiles of scikit-learn's two sample photographs."""

from pathlib import Path

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view
from sklearn.datasets import load_sample_images

from stylebench.data.dataset import Dataset
from stylebench.data.pictures import unlabelled

SIDE, STRIDE = 32, 24


def read(place: Path) -> Dataset:
    """Returns tiles of scikit-learn's two photographs, so `place` is unused."""
    windows = sliding_window_view(np.stack(load_sample_images().images), (1, SIDE, SIDE, 3))
    return unlabelled(windows[:, ::STRIDE, ::STRIDE].reshape(-1, SIDE, SIDE, 3))
