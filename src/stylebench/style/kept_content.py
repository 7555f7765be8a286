"""A stylizer that encodes each training image once, for a method that draws it again and again."""

import logging
import math
from collections.abc import Sequence
from functools import cached_property
from itertools import chain

import torch
from torch import Tensor

from stylebench.core import fast_path
from stylebench.core.hardware import cache_bytes
from stylebench.core.pixels import to_float
from stylebench.core.window import Window
from stylebench.data.images import Images, chunks
from stylebench.style.adain import Content, Moments
from stylebench.style.resolution import CHUNK
from stylebench.style.transfer import Transfer

log = logging.getLogger(__name__)


class KeptContent(Transfer):
    """Looks up the features of `rows`, so it must be given the unchanged `images` at those rows."""

    def __init__(self, stylizer: Transfer, images: Images, dtype: torch.dtype) -> None:
        super().__init__()
        self.stylizer, self.images, self.dtype = stylizer, images, dtype
        self.path = fast_path.current()

    @cached_property
    def _kept(self) -> Content | None:
        # The run's own, though it may resume at an eager step, which would round differently.
        with fast_path.using(self.path):
            return self._encode_all()

    def _encode_all(self) -> Content | None:
        """Returns every image's content, or None if that would take too much memory.

        Rounding may depend on the other images of a pass. These chunks are the same in a resumed
        run, which the images that a step happens to draw first would not be.
        """
        count, device = len(self.images), next(self.parameters()).device
        contents = (
            self.stylizer.content_of(to_float(chunk, device))
            for chunk in chunks(self.images, CHUNK)
        )
        first = next(contents)
        shape, room = (count, *first.features.shape[1:]), cache_bytes(device)
        needed = math.prod(shape) * self.dtype.itemsize
        if needed > room:
            text = "content features: encoded at every draw, since %.2g GB exceed the %.2g allowed"
            log.info(text, needed / 1e9, room / 1e9)
            return None
        features = torch.empty(
            shape, dtype=self.dtype, device=device, memory_format=torch.channels_last
        )
        moments = []
        for place, content in zip(features.split(CHUNK), chain([first], contents), strict=True):
            place.copy_(content.features)
            moments.append(content.moments)
        log.info("content features: kept, in %.2g GB", needed / 1e9)
        return Content(features, Moments(*map(torch.cat, zip(*moments, strict=True))))

    def content_of(self, images: Tensor, rows: Tensor | None = None) -> Content:
        if rows is None or self._kept is None:
            return self.stylizer.content_of(images)
        features, moments = self._kept.take(rows)
        return Content(features.float(), moments)

    def style_of(self, images: Tensor) -> Moments:
        return self.stylizer.style_of(images)

    def restyle(self, content: Content, style: Moments | None) -> Tensor:
        return self.stylizer.restyle(content, style)

    def decode(
        self, features: Tensor, shape: Sequence[int], windows: Sequence[Window] | None = None
    ) -> Tensor:
        return self.stylizer.decode(features, shape, windows)
