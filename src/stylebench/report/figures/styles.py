"""Figures of which classes are alike in style, and of what a bank's styles do to an image."""

from matplotlib.figure import Figure

from stylebench.core import storage
from stylebench.core.pixels import to_float
from stylebench.report.figures.context import CELL_INCHES, FigureContext
from stylebench.report.figures.grid import ImageRow, image_grid

QUERIES = NEIGHBOURS = 5
LONGEST_NAME = 12


def nearest_classes(context: FigureContext) -> Figure:
    rows: list[ImageRow] = []
    headings = []
    for label in context.spread_classes(QUERIES):
        nearest, names = context.by_distance(label)[:NEIGHBOURS], context.data.classes
        rows.append((names[label], list(context.examples([label, *nearest]))))
        distances = context.distances[label]
        headings.append(["", *(f"{names[c][:LONGEST_NAME]}: {distances[c]:.2f}" for c in nearest)])
    return image_grid(rows, headings=headings, cell_inches=CELL_INCHES)


def bank_styles(context: FigureContext) -> Figure:
    content, stylizer = context.examples(context.spread_classes(2)[1:]), context.stylizer
    rows: list[ImageRow] = []
    for source in ("in_data", "out_of_data"):
        styles = to_float(storage.load(context.file(source), "bank").tensors["images"])
        transferred = stylizer(content.expand(len(styles), -1, -1, -1), stylizer.style_of(styles))
        rows.append((f"{source.replace('_', '-')} styles", [None, *styles]))
        rows.append(("image, transferred", [content[0], *transferred]))
    return image_grid(rows, cell_inches=CELL_INCHES)
