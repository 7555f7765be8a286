"""Grids of images with a label for each row."""

from collections.abc import Sequence

from matplotlib.figure import Figure
from torch import Tensor

CELL_INCHES = 0.62
LABEL_INCHES = 1.6

# A row's label and its (3, H, W) images in [0, 1]; None leaves a cell empty.
Row = tuple[str, Sequence[Tensor | None]]


def image_grid(rows: Sequence[Row], title: str) -> Figure:
    columns = max(len(images) for _, images in rows)
    size = (columns * CELL_INCHES + LABEL_INCHES, len(rows) * CELL_INCHES + 0.4)
    figure = Figure(figsize=size, layout="constrained")
    figure.get_layout_engine().set(w_pad=0.03, h_pad=0.03, wspace=0, hspace=0)  # type: ignore[union-attr,call-arg]
    figure.suptitle(title, fontsize=10)
    grid = figure.subplots(len(rows), columns, squeeze=False)
    for axes, (label, images) in zip(grid, rows, strict=True):
        for ax in axes:
            ax.set(xticks=[], yticks=[], frame_on=False)
        axes[0].set_ylabel(label, rotation=0, ha="right", va="center", fontsize=9)
        for ax, image in zip(axes, images, strict=False):
            if image is not None:
                ax.imshow(image.permute(1, 2, 0).cpu().clamp(0, 1), interpolation="nearest")
    return figure
