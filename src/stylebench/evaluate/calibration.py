"""How far a classifier's confidence is from its accuracy (Guo et al., ICML 2017)."""

from torch import Tensor

BINS = 15


def calibration_gaps(logits: Tensor, labels: Tensor) -> Tensor:
    """Returns one term for each image, whose mean is the expected calibration error in percent.

    The bins are of equal width, and include their upper edge.
    """
    confidence, predicted = logits.double().softmax(1).max(1)
    bins, gaps = (confidence * BINS).ceil().long(), confidence - (predicted == labels).double()
    return 100 * gaps * bins.bincount(weights=gaps).sign()[bins]
