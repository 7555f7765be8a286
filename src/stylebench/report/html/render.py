"""Fills the report's template, and makes what only HTML needs: anchors, bars and inline images."""

import base64
import io
import math
from collections.abc import Sequence
from pathlib import Path
from typing import Any, NamedTuple

from jinja2 import Environment, PackageLoader, StrictUndefined
from PIL import Image

from stylebench.report.captions import estimate_text
from stylebench.report.ranking import RankedMethod
from stylebench.store.fingerprints import digest

WEBP_QUALITY = 80


class Bar(NamedTuple):
    """Positions along the bar, in percent of its width."""

    zero: float
    low: float
    mean: float
    high: float


class Picture(NamedTuple):
    title: str
    source: str
    width: int
    height: int


def interval_bars(rows: Sequence[RankedMethod]) -> list[Bar | None]:
    """Return each method's lead and its interval, all on one scale; None where it has no lead."""
    leads = [row.lead and row.lead.points for row in rows]
    spans = [
        (x.mean - (half := 0 if math.isnan(x.ci95) else x.ci95), x.mean, x.mean + half)
        if x and x.seeds
        else None
        for x in leads
    ]
    ends = [0, *(end for span in spans for end in span or ())]
    least, width = min(ends), max(ends) - min(ends) or 1
    return [span and Bar(*(100 * (x - least) / width for x in (0, *span))) for span in spans]


def embedded(title: str, path: Path) -> Picture:
    """Return the image file as a data URL, so that the report needs no other file."""
    with Image.open(path) as image:
        image.convert("RGB").save(content := io.BytesIO(), "WEBP", quality=WEBP_QUALITY)
    encoded = base64.b64encode(content.getvalue()).decode()
    return Picture(title, f"data:image/webp;base64,{encoded}", *image.size)


def render(**sections: Any) -> str:
    environment = Environment(
        loader=PackageLoader("stylebench.report", "html"),
        autoescape=True,
        undefined=StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
    )
    return environment.get_template("page.html").render(
        sections,
        estimate=estimate_text,
        interval_bars=interval_bars,
        anchor=lambda measure: f"r{digest(measure)}",
    )
