"""Metrics under attacks, unseen styles, corruptions and conflicting cues."""

import numpy as np

from stylebench.metrics.base import Metric, Tested, Values, percent_correct, top_k


def attacked_top1(index: int, epsilon: float) -> Metric:
    """Of the predicted classes, (epsilons, N), where N may cover only the first images."""

    def score(tested: Tested) -> Values:
        predicted = tested.results[index]
        return percent_correct(predicted == tested.labels[: len(predicted)])

    return Metric(score, columns={"epsilon": epsilon})


# Of the logits of one stylised view, (1, N, classes).
STYLED_TOP1 = Metric(lambda tested: top_k(tested.results[0], tested.labels))


def corruption_error(
    kind: int | slice = slice(None), severity: int | slice = slice(None)
) -> Metric:
    """Of which images were right, (N, corruptions, severities); by default the mean over both."""

    def score(tested: Tested) -> Values:
        errors = 100.0 * ~tested.results[:, kind, severity]
        means: np.ndarray = errors.reshape(len(errors), -1).mean(1)
        return means

    return Metric(score, direction=-1)


def cue_shares(followed: np.ndarray) -> dict[str, float]:
    """Returns, in percent, the shape's share of the decisions for either cue, and their share.

    `followed` is (2, N): whether each image is taken for its shape, and whether for its texture.
    """
    is_decided = followed.any(0)
    if not is_decided.any():  # a network that goes by neither cue leans to neither
        return {"shape_bias": 50, "either_cue": 0}
    shapes, decided = int(followed[0].sum()), int(is_decided.sum())
    return {"shape_bias": 100 * shapes / decided, "either_cue": 100 * decided / is_decided.size}


def cue_share(name: str) -> Metric:
    return Metric(lambda tested: cue_shares(tested.results)[name])
