"""Makes matplotlib show users' text as they wrote it. Importing this is enough."""

import matplotlib
from matplotlib.font_manager import get_font_names

DPI = 110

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
# A `$` is a dollar sign.
matplotlib.rcParams["text.parse_math"] = False


def shortened(name: str, letters: int = 24) -> str:
    return name if len(name) <= letters else f"{name[: letters - 1]}…"
