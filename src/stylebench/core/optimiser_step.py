"""An optimiser's steps, in a form that a CUDA graph can replay and a checkpoint can resume."""

from collections.abc import Mapping
from typing import Any

import torch
from torch import Tensor

from stylebench.core import fast_path, hardware, storage
from stylebench.core.padding import cut, grown, true_shape
from stylebench.spec.base import Precision


class OptimiserStep:
    def __init__(self, optimiser: torch.optim.Optimizer, precision: Precision) -> None:
        self.optimiser = optimiser
        self.weights = [weight for group in optimiser.param_groups for weight in group["params"]]
        device = self.weights[0].device
        is_float16 = hardware.reduced_dtype(device, precision) == torch.float16
        self.scaler = torch.amp.GradScaler(device.type, enabled=is_float16)
        # A float would be frozen into the graph.
        self.rate = torch.zeros((), device=device) if fast_path.current().captures else None
        for group in optimiser.param_groups:
            if self.rate is not None and "capturable" in group:
                group["capturable"] = True
            # Fused SGD can't make its own momentum if the first step is one that the scaler skips,
            # or that leaves a weight without a gradient, as stochastic depth may.
            for weight in group["params"] if group.get("momentum") else ():
                optimiser.state[weight]["momentum_buffer"] = torch.zeros_like(weight)

    def set_rate(self, rate: float) -> None:
        value = rate if self.rate is None else self.rate.fill_(rate)
        for group in self.optimiser.param_groups:
            group["lr"] = value

    def step(self, loss: Tensor) -> None:
        self.optimiser.zero_grad()
        self.scaler.scale(loss).backward()
        self.scaler.step(self.optimiser)
        self.scaler.update()

    def state(self) -> tuple[dict[str, Tensor], dict[str, Any]]:
        """Returns the optimiser's tensors, keyed `<weight index>/<name>`, and the loss scale."""
        by_weight = {
            str(index): {
                name: cut(value, true_shape(weight)) if value.ndim else value
                for name, value in self.optimiser.state[weight].items()
            }
            for index, weight in enumerate(self.weights)
            if weight in self.optimiser.state
        }
        return storage.joined(by_weight), self.scaler.state_dict()

    def restore(self, tensors: Mapping[str, Tensor], loss_scale: dict[str, Any] | None) -> None:
        for key, value in tensors.items():
            index, name = key.split("/")
            weight = self.weights[int(index)]
            # In the weight's own memory layout, which decides the last bits of an update.
            # A fused optimiser also keeps its step counts on the weight's device.
            self.optimiser.state[weight][name] = (
                grown(value, like=weight) if value.ndim else value.to(weight.device, copy=True)
            )
        if loss_scale:  # none if the checkpoint is from a card that needs no scaling
            self.scaler.load_state_dict(loss_scale)
