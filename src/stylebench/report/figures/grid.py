"""Lays images out in labelled rows."""

from collections.abc import Sequence

from matplotlib.axes import Axes
from matplotlib.figure import Figure
from torch import Tensor

from stylebench.report.figures.layout import TITLE_LETTERS_AN_INCH, shortened

CELL_INCHES, LABEL_INCHES, HEADING_INCHES, GAP_INCHES = 0.62, 1.6, 0.22, 0.06

# A row's label and its (3, H, W) images in [0, 1]; None leaves a cell empty.
ImageRow = tuple[str, Sequence[Tensor | None]]


def image_grid(
    rows: Sequence[ImageRow],
    title: str = "",
    headings: Sequence[Sequence[str]] = (),
    cell_inches: float = CELL_INCHES,
) -> Figure:
    """Returns a grid of labelled rows. Each list in `headings` goes above the cells of one row."""
    pitch = cell_inches + GAP_INCHES
    width = max(len(images) for _, images in rows) * pitch
    height = len(rows) * pitch + len(headings) * HEADING_INCHES
    size = (max(width + LABEL_INCHES, len(title) / TITLE_LETTERS_AN_INCH), height + 0.4)
    figure = Figure(figsize=size, layout="constrained")
    figure.suptitle(title, fontsize=10)
    # One set of axes, in inches from the top left: making one for each image takes seconds.
    ax = figure.subplots()
    middles = [
        (n + 0.5) * pitch + min(n + 1, len(headings)) * HEADING_INCHES for n in range(len(rows))
    ]
    for y, (_, images) in zip(middles, rows, strict=True):
        for column, image in enumerate(images):
            if image is not None:
                _draw(ax, image, (column + 0.5) * pitch, y, cell_inches)
    for y, texts in zip(middles, headings, strict=False):
        for column, text in enumerate(texts):
            place = (column + 0.5) * pitch, y - pitch / 2
            ax.text(*place, shortened(text), ha="center", va="bottom", fontsize=8)
    ax.set(xlim=(0, width), ylim=(height, 0), xticks=[], frame_on=False, aspect="equal")
    ax.set_yticks(middles, [label for label, _ in rows], fontsize=9)
    ax.tick_params(length=0)
    return figure


def _draw(ax: Axes, image: Tensor, x: float, y: float, side: float) -> None:
    """Draws it as large as fits a square around that point."""
    down, across = (side / 2 * pixels / max(image.shape[1:]) for pixels in image.shape[1:])
    extent = (x - across, x + across, y + down, y - down)
    ax.imshow(image.permute(1, 2, 0).cpu().clamp(0, 1), extent=extent, interpolation="nearest")
