"""What all figures share: fonts, image grids and captions."""

import textwrap
from collections.abc import Sequence

import matplotlib
from matplotlib.figure import Figure
from matplotlib.font_manager import get_font_names
from torch import Tensor

DPI = 110
CELL_INCHES = 0.62
LABEL_INCHES = 1.6
HEADING_INCHES = 0.22
TITLE_LETTERS_AN_INCH, CAPTION_LETTERS_AN_INCH = 12, 18

# A row's label and its (3, H, W) images in [0, 1]; None leaves a cell empty.
Row = tuple[str, Sequence[Tensor | None]]

# Whichever of these are installed supply the scripts that DejaVu lacks.
FALLBACKS = (
    "Noto Sans CJK",
    "Noto Sans Devanagari",
    "Noto Sans Thai",
    "WenQuanYi",
    "Arial Unicode",
)
installed = sorted(get_font_names())
fonts = [next((name for name in installed if name.startswith(font)), "") for font in FALLBACKS]
matplotlib.rcParams["font.family"] = ["DejaVu Sans", *filter(None, fonts)]
# A `$` in a user's text is a dollar sign.
matplotlib.rcParams["text.parse_math"] = False
# TrueType, since publishers refuse the default Type 3 fonts.
matplotlib.rcParams["pdf.fonttype"] = 42


def shortened(name: str, letters: int = 24) -> str:
    return name if len(name) <= letters else f"{name[: letters - 1]}…"


def image_grid(
    rows: Sequence[Row],
    title: str = "",
    headings: Sequence[Sequence[str]] = (),
    cell_inches: float = CELL_INCHES,
) -> Figure:
    """Return a grid of labelled rows. Each list in `headings` goes above the cells of one row."""
    columns = max(len(images) for _, images in rows)
    height = len(rows) * cell_inches + 0.4 + HEADING_INCHES * len(headings)
    size = (max(columns * cell_inches + LABEL_INCHES, len(title) / TITLE_LETTERS_AN_INCH), height)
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
    for axes, texts in zip(grid, headings, strict=False):
        for ax, text in zip(axes, texts, strict=False):
            ax.set_title(shortened(text), fontsize=8, pad=3)
    return figure


def captioned(figure: Figure, title: str, caption: str) -> Figure:
    width, height = figure.get_size_inches()
    titles = textwrap.wrap(title, int(width * TITLE_LETTERS_AN_INCH))
    lines = textwrap.wrap(caption, int(width * CAPTION_LETTERS_AN_INCH))
    figure.set_size_inches(width, height + 0.17 * (len(titles) - 1) + 0.13 * len(lines))
    figure.suptitle("\n".join(titles), fontsize=10)
    figure.supxlabel("\n".join(lines), fontsize=7, color="0.3")
    return figure
