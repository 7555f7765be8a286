"""How far a classifier's confidence is from its accuracy (Guo et al., ICML 2017)."""

from torch import Tensor

BINS = 15


def calibration_error(logits: Tensor, labels: Tensor) -> float:
    """The expected one, in percent, over bins of equal width that include their upper edge."""
    confidence, predicted = logits.double().softmax(1).max(1)
    bins = (confidence * BINS).ceil().long()
    gaps = bins.bincount(weights=confidence - (predicted == labels).double())
    return 100 * float(gaps.abs().sum()) / len(labels)
