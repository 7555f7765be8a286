"""Handles a batch of one image, on which batch norm fails where a feature map is 1 x 1."""

from collections.abc import Iterator
from contextlib import ExitStack, contextmanager

from torch import Tensor, nn

from stylebench.core import fast_path


@contextmanager
def with_running_statistics(network: nn.Module) -> Iterator[None]:
    """In this block, a batch norm that gets one value per channel uses its running statistics."""

    def stand_in(norm: nn.Module, given: tuple[Tensor, ...]) -> None:
        if norm.training and given[0][:, 0].numel() == 1:
            undo.callback(norm.train)
            norm.eval()

    with ExitStack() as undo, fast_path.eagerly():  # compiled code would ignore the hooks
        for layer in network.modules():
            if isinstance(layer, nn.modules.batchnorm._BatchNorm):
                undo.enter_context(layer.register_forward_pre_hook(stand_in))
        yield
