"""What all figures share: fonts and captions."""

import textwrap

import matplotlib
from matplotlib.figure import Figure
from matplotlib.font_manager import get_font_names

DPI = 110
TITLE_LETTERS_AN_INCH, CAPTION_LETTERS_AN_INCH = 12, 18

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


def captioned(figure: Figure, title: str, caption: str) -> Figure:
    width, height = figure.get_size_inches()
    titles = textwrap.wrap(title, int(width * TITLE_LETTERS_AN_INCH))
    lines = textwrap.wrap(caption, int(width * CAPTION_LETTERS_AN_INCH))
    figure.set_size_inches(width, height + 0.17 * (len(titles) - 1) + 0.13 * len(lines))
    figure.suptitle("\n".join(titles), fontsize=10)
    figure.supxlabel("\n".join(lines), fontsize=7, color="0.3")
    return figure
