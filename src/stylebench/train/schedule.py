"""The learning rate and the phase, as functions of the fraction of the training that is done."""

import math

import numpy as np

from stylebench.spec.training import Phase, TrainingSettings


def phase_of(epoch: int, settings: TrainingSettings) -> Phase | None:
    ahead = [p for p in (settings.phases or {}).values() if epoch / settings.epochs < p.until]
    return min(ahead, key=lambda phase: phase.until, default=None)


def learning_rate(progress: float, settings: TrainingSettings, phase: Phase | None = None) -> float:
    """Returns the rate at `progress`: the phase's own, or warm-up then step or cosine decay."""
    if phase and phase.rates:
        return float(np.interp(progress, *np.transpose(phase.rates)))
    if progress < settings.warmup:
        return settings.learning_rate * progress / settings.warmup
    if settings.steps is not None:
        factors = (factor for start, factor in settings.steps if progress >= start)
        return settings.learning_rate * math.prod(factors)
    decayed = (progress - settings.warmup) / (1 - settings.warmup)
    return settings.learning_rate * (1 + math.cos(math.pi * decayed)) / 2
