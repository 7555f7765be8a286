"""StyleMix's grid of content and style ratios, for two image files."""

from pathlib import Path

import numpy as np
import torch
from matplotlib.figure import Figure

from stylebench.augment.methods.stylemix import feature_weights
from stylebench.core.hardware import best_device
from stylebench.core.pixels import to_float
from stylebench.errors import StylebenchError
from stylebench.report.figures.layout import DPI, Row, image_grid, shortened
from stylebench.sources.listing import printable
from stylebench.sources.reading import as_seen, as_square, problem_in
from stylebench.style.stylizer import load_stylizer

RATIOS = (1.0, 0.75, 0.5, 0.25, 0.0)


def mixing_grid(first: Path, second: Path, stylizer_file: Path, side: int) -> Figure:
    """Return mixes by r_c and r_s, the first image's shares of the content and of the style."""
    device = best_device()
    images = to_float(
        torch.from_numpy(np.stack([_square(second, side), _square(first, side)])), device
    )
    stylizer, swap = load_stylizer(stylizer_file, device), torch.tensor([1, 0], device=device)
    content = stylizer.content_of(images)

    def mixed(r_c: float, r_s: float) -> torch.Tensor:
        features = stylizer.blend(content, swap, feature_weights(r_c, r_s, r_c * r_s))
        return stylizer.decode(features[:1], (side, side))[0]

    names = [shortened(printable(file.name)) for file in (first, second)]
    rows: list[Row] = [("inputs", [images[1], None, None, None, images[0]])]
    rows += [(f"content {c:.0%}", [mixed(c, s) for s in RATIOS]) for c in RATIOS]
    headings = [[names[0], "", "", "", names[1]], [f"style {s:.0%}" for s in RATIOS]]
    title = f"StyleMix, by the shares of {names[0]}"
    return image_grid(rows, title, headings, cell_inches=max(side / DPI, 1))


def _square(file: Path, side: int) -> np.ndarray:
    if not file.is_file():
        raise StylebenchError(f"There is no file {file}.")
    try:
        return as_square(as_seen(file), side)
    except Exception as error:  # each decoder has errors of its own
        raise StylebenchError(f"{file} can't be used: {problem_in(error, file)}.") from None
