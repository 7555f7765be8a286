"""StyleMix's figures of mixed images, made by the functions that training uses."""

from collections.abc import Sequence
from functools import partial
from pathlib import Path

import numpy as np
import torch
from matplotlib.figure import Figure
from torch import Tensor
from torch.nn.functional import one_hot

from stylebench.augment.methods.cutmix import cutmix
from stylebench.augment.methods.mixup import mixup
from stylebench.augment.methods.stylecutmix import stylecutmix
from stylebench.augment.methods.stylecutmix_auto import auto_gamma as gamma_by_distance
from stylebench.augment.methods.stylemix import feature_weights, stylemix
from stylebench.augment.pairs import Box
from stylebench.core.batch import Batch
from stylebench.core.hardware import best_device
from stylebench.core.pixels import to_float
from stylebench.errors import StylebenchError
from stylebench.report.figures.context import CELL_INCHES, FigureContext
from stylebench.report.figures.grid import ImageRow, image_grid
from stylebench.report.figures.layout import DPI, shortened
from stylebench.sources.listing import printable
from stylebench.sources.reading import as_seen, as_square, problem_in
from stylebench.spec.parts import Part
from stylebench.style.stylizer import load_stylizer

RATIOS = (0.0, 0.25, 0.5, 0.75, 1.0)
GAMMA = "\N{GREEK SMALL LETTER GAMMA}"
SWAP = torch.tensor([1, 0])

grid = partial(image_grid, cell_inches=CELL_INCHES)


class Pair:
    """x1 and x2. In the batch x2 comes first, so that the first result has x1 as its partner."""

    def __init__(self, context: FigureContext, first: int, second: int) -> None:
        self.stylizer, classes = context.stylizer, context.data.classes
        targets = one_hot(torch.tensor([second, first]), len(classes)).float()
        self.batch = Batch(context.examples([second, first]), targets)
        self.inputs = list(self.batch.images.flip(0))
        self.name = f"{classes[first]}\nand {classes[second]}"
        height, width = self.batch.images.shape[2:]
        self.box = Box.around(height // 2, width // 2, 0.4, height, width)

    def stylemix(self, r_c: float, r_s: float, t: float | None = None) -> Tensor:
        t = r_c * r_s if t is None else t  # always within its interval
        return stylemix(self.batch, SWAP, self.stylizer, r_c, r_s, t, r=1).images[0]

    def stylecutmix(self, gamma: float, r_s: float = 0.5) -> Tensor:
        gammas = torch.full((2,), float(gamma))
        return stylecutmix(self.batch, SWAP, self.stylizer, self.box, r_s, gammas, r=1).images[0]


def _pairs(context: FigureContext, count: int) -> list[Pair]:
    classes = context.spread_classes(2 * count)
    return [Pair(context, *two) for two in zip(classes[:count], classes[count:], strict=True)]


def _near_and_far(context: FigureContext, count: int) -> list[Pair]:
    """Return classes paired with their nearest in style, and with their furthest."""
    firsts = context.spread_classes(count)
    return [Pair(context, c, context.by_distance(c)[end]) for c in firsts for end in (0, -1)]


def _labelled(name: str, values: Sequence[float]) -> list[str]:
    return [f"{name} = {value:g}" for value in values]


def methods(context: FigureContext) -> Figure:
    rows: list[ImageRow] = []
    for pair in _pairs(context, 2):
        plain = [
            mixup(pair.batch, SWAP, 0.5).images[0],
            cutmix(pair.batch, SWAP, pair.box).images[0],
        ]
        rows.append(
            (pair.name, [*pair.inputs, *plain, pair.stylemix(0.8, 0.2), pair.stylecutmix(0.2)])
        )
    return grid(rows, headings=[["x1", "x2", "Mixup", "CutMix", "StyleMix", "StyleCutMix"]])


def feature_maps(context: FigureContext) -> Figure:
    corners = {"g(f11)": (1, 1), "g(f22)": (0, 0), "g(f12)": (1, 0), "g(f21)": (0, 1)}
    rows: list[ImageRow] = [
        (pair.name, [*pair.inputs, *(pair.stylemix(*ratios) for ratios in corners.values())])
        for pair in _pairs(context, 2)
    ]
    return grid(rows, headings=[["x1", "x2", *corners]])


def content_style_grid(context: FigureContext) -> Figure:
    (pair,), ratios = _pairs(context, 1), RATIOS[::-1]
    rows: list[ImageRow] = [(f"r_c = {c:g}", [pair.stylemix(c, s) for s in ratios]) for c in ratios]
    return grid(rows, headings=[_labelled("r_s", ratios)])


def t_sweep(context: FigureContext) -> Figure:
    ts = [ratio / 2 for ratio in RATIOS]
    rows: list[ImageRow] = [
        (pair.name, [*pair.inputs, *(pair.stylemix(0.5, 0.5, t) for t in ts)])
        for pair in _pairs(context, 2)
    ]
    return grid(rows, headings=[["x1", "x2", *_labelled("t", ts)]])


def gamma_sweep(context: FigureContext) -> Figure:
    rows: list[ImageRow] = [
        (pair.name, [*pair.inputs, *map(pair.stylecutmix, RATIOS)])
        for pair in _near_and_far(context, 2)
    ]
    return grid(rows, headings=[["x1", "x2", *_labelled(GAMMA, RATIOS)]])


def gamma_style_grid(context: FigureContext) -> Figure:
    (pair,) = _pairs(context, 1)
    rows: list[ImageRow] = [
        (f"{GAMMA} = {gamma:g}", [pair.stylecutmix(gamma, r_s) for r_s in RATIOS])
        for gamma in RATIOS
    ]
    return grid(rows, headings=[_labelled("r_s", RATIOS)])


def auto_gamma(context: FigureContext) -> Figure:
    """Return mixes at gamma 0 and at the gamma that the first auto-gamma method would choose."""
    declared = context.plan.study.experiments[context.inputs.experiment].methods.values()
    parts = (method.parts.get("stylecutmix_auto") for method in declared)
    delta = next(filter(None, parts), Part.read("stylecutmix_auto", {})).arguments["delta"]
    rows: list[ImageRow] = []
    headings = []
    for pair in _near_and_far(context, 2):
        gamma = float(gamma_by_distance(pair.batch.targets, SWAP, context.distances, delta)[0])
        rows.append((pair.name, [*pair.inputs, pair.stylecutmix(0), pair.stylecutmix(gamma)]))
        headings.append(["x1", "x2", f"{GAMMA} = 0", f"auto: {GAMMA} = {gamma:.2f}"])
    return grid(rows, headings=headings)


def mixing_grid(first: Path, second: Path, stylizer_file: Path, side: int) -> Figure:
    """Return mixes of two image files, by the first one's shares of the content and the style."""
    device = best_device()
    squares = np.stack([_square(second, side), _square(first, side)])
    images = to_float(torch.from_numpy(squares), device)
    stylizer, swap = load_stylizer(stylizer_file, device), SWAP.to(device)
    content = stylizer.content_of(images)

    def mixed(r_c: float, r_s: float) -> Tensor:
        features = stylizer.blend(content, swap, feature_weights(r_c, r_s, r_c * r_s))
        return stylizer.decode(features[:1], (side, side))[0]

    ratios = RATIOS[::-1]
    names = [shortened(printable(file.name)) for file in (first, second)]
    rows: list[ImageRow] = [("inputs", [images[1], None, None, None, images[0]])]
    rows += [(f"content {c:.0%}", [mixed(c, s) for s in ratios]) for c in ratios]
    headings = [[names[0], "", "", "", names[1]], [f"style {s:.0%}" for s in ratios]]
    title = f"StyleMix, by the shares of {names[0]}"
    return image_grid(rows, title, headings, cell_inches=max(side / DPI, 1))


def _square(file: Path, side: int) -> np.ndarray:
    if not file.is_file():
        raise StylebenchError(f"There is no file {file}.")
    try:
        return as_square(as_seen(file), side)
    except Exception as error:  # each decoder has errors of its own
        raise StylebenchError(f"{file} can't be used: {problem_in(error, file)}.") from None
