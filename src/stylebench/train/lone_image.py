"""A batch of one image, which batch norm can't take where a feature map has one position."""

from collections.abc import Iterator
from contextlib import ExitStack, contextmanager

from torch import Tensor, nn

from stylebench.core import fast_path


@contextmanager
def with_running_statistics(network: nn.Module) -> Iterator[None]:
    """Inside, a batch norm that is given one value a channel uses its running statistics."""

    def stand_in(norm: nn.Module, given: tuple[Tensor, ...]) -> None:
        if norm.training and given[0][:, 0].numel() == 1:
            undo.callback(norm.train)
            norm.eval()

    with ExitStack() as undo, fast_path.eagerly():  # compiled code would ignore the hooks
        for layer in network.modules():
            if isinstance(layer, nn.modules.batchnorm._BatchNorm):
                undo.enter_context(layer.register_forward_pre_hook(stand_in))
        yield
