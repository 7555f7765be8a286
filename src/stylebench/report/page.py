"""The parts of the one-file report, and how they become HTML. The template escapes all text."""

import base64
import io
import math
from collections.abc import Sequence
from pathlib import Path
from typing import Any, NamedTuple

from jinja2 import Environment, PackageLoader, StrictUndefined
from PIL import Image

from stylebench.report.ranking import Place
from stylebench.report.tables import estimate_text

WEBP_QUALITY = 80


class Entry(NamedTuple):
    text: str
    anchor: str = ""  # of the runs behind it
    note: str = ""  # such as the published number
    less: str = ""  # the anchor of the runs that are subtracted


class Grid(NamedTuple):
    title: str
    caption: str
    headings: Sequence[str]
    rows: Sequence[Sequence[Entry]]
    labels: int = 1  # how many columns name the row


class Bar(NamedTuple):
    """Places along the bar's width, in percent."""

    zero: float
    low: float
    mean: float
    high: float


def bars(places: Sequence[Place]) -> list[Bar | None]:
    """Each lead and its interval, all on one scale."""
    leads = [place.lead and place.lead.points for place in places]
    spans = [
        (x.mean - (half := 0 if math.isnan(x.ci95) else x.ci95), x.mean, x.mean + half)
        if x and x.seeds
        else None
        for x in leads
    ]
    ends = [0, *(end for span in spans for end in span or ())]
    least, width = min(ends), max(ends) - min(ends) or 1
    return [span and Bar(*(100 * (x - least) / width for x in (0, *span))) for span in spans]


class Picture(NamedTuple):
    title: str
    source: str
    width: int
    height: int


def embedded(title: str, path: Path) -> Picture:
    with Image.open(path) as image:
        image.convert("RGB").save(content := io.BytesIO(), "WEBP", quality=WEBP_QUALITY)
    encoded = base64.b64encode(content.getvalue()).decode()
    return Picture(title, f"data:image/webp;base64,{encoded}", *image.size)


def render(**parts: Any) -> str:
    environment = Environment(
        loader=PackageLoader("stylebench.report"),
        autoescape=True,
        undefined=StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
    )
    return environment.get_template("page.html").render(parts, estimate=estimate_text, bars=bars)
