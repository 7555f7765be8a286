"""Fusion inference (STDA-inf Eq. 6) around any classifier."""

import torch
from torch import Tensor, nn

from stylebench.core.hardware import without_autocast
from stylebench.metrics.fusion import fuse
from stylebench.nn.base import (
    LazyCompile,
    Source,
    Styles,
    as_unit_floats,
    beside,
    stylizer_of,
    torch_stream,
)


class Fusion(nn.Module):
    """Returns beta x an image's logits + (1 - beta) x the mean logits of `rounds` stylised views.

    `model` takes images in [0, 1], so any normalising belongs inside it. It runs in eval mode.
    """

    def __init__(
        self,
        model: nn.Module,
        source: Source,
        *,
        styles: Tensor | Source | None = None,
        rounds: int = 10,
        beta: float = 0.5,
    ) -> None:
        super().__init__()
        if rounds < 1 or not 0 <= beta <= 1:
            raise ValueError("`rounds` should be 1 or more, and `beta` between 0 and 1.")
        self.model, self.stylizer, self.rounds, self.beta = model, stylizer_of(source), rounds, beta
        self.lazy_compile = LazyCompile()
        self.styles = Styles(
            self.stylizer, beside(source, "bank", "styles") if styles is None else styles
        )

    @torch.no_grad()
    def forward(self, images: Tensor) -> Tensor:
        modes = {layer: layer.training for layer in self.model.modules()}
        self.model.eval()
        try:
            with self.lazy_compile.of_a_call(images.device):
                return self._fused(images)
        finally:
            for layer, was_training in modes.items():
                layer.training = was_training

    def _fused(self, images: Tensor) -> Tensor:
        weights = (weight for weight in self.model.parameters() if weight.is_floating_point())
        dtype = next(weights, images if images.is_floating_point() else torch.empty(0)).dtype
        images, rng, stylizer = as_unit_floats(images), torch_stream(), self.stylizer
        with without_autocast(images.device):
            content = stylizer.content_of(images)
        logits = []
        for _ in range(self.rounds):
            with without_autocast(images.device):
                features = stylizer.restyle(content, self.styles.bank.draw(len(images), rng))
                views = stylizer.decode(features, images.shape[2:])
            logits.append(self.model(views.contiguous().to(dtype)))
        base = self.model(images.contiguous().to(dtype))
        fused: Tensor = fuse(base, torch.stack(logits).mean(0), self.beta)
        return fused
