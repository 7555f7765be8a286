"""A stylizer's measured quality, and whether that is enough.

benchmarks/README.md has the measurements that the limits rest on.
"""

import math
from typing import NamedTuple

# Limits on content similarity: for the mean of the two, and below which a decoder has collapsed.
MIN_CONTENT, COLLAPSED_CONTENT = 0.25, 0.02
# With less of the style's texture than these, a stylizer only or mostly recolours.
NO_TEXTURE, LITTLE_TEXTURE = 0.1, 0.3
# A pretraining is behind if its content is that of a collapsed decoder, or if it would miss
# MIN_CONTENT even by gaining this much with each doubling of its steps.
MAX_GAIN = 0.15
# In images without shapes, such as noise, the judge finds nothing to recognise. A shallow decoder
# loses no layout unless it collapses, so it also passes by beating a constant picture by this much.
MIN_GAIN_DB = 2.0


class Quality(NamedTuple):
    reconstruction_db: float  # PSNR of g(f(x)) against x
    reconstructed_content: float  # the judge's similarity to the originals, from 0 (chance) to 1
    stylised_content: float  # the same for transfers
    colour: float  # the fraction of the way to the style's colours that a transfer goes
    texture: float  # the same for the style's texture
    shallow_gain_db: float = 0  # a shallow decoder's PSNR over that of the mean image

    @property
    def content(self) -> float:
        return (self.reconstructed_content + self.stylised_content) / 2

    @property
    def keeps_shapes(self) -> bool:
        return self.content >= MIN_CONTENT and self.stylised_content >= COLLAPSED_CONTENT

    @property
    def keeps_content(self) -> bool:
        return self.keeps_shapes or self.shallow_gain_db >= MIN_GAIN_DB

    def is_behind(self, step: int, steps: int) -> bool:
        """Returns whether this is too little after `step` of a pretraining's `steps`."""
        needed = max(COLLAPSED_CONTENT, MIN_CONTENT - MAX_GAIN * math.log2(steps / step))
        return not (self.content >= needed or self.keeps_content)

    @property
    def verdict(self) -> str:
        if not self.keeps_content:
            return "loses the content"
        if not self.keeps_shapes:
            return "passes by its pixels alone, since the judge recognises few shapes in them"
        if self.texture < NO_TEXTURE:
            return "keeps the content, but only recolours"
        if self.texture < LITTLE_TEXTURE:
            return "keeps the content, but mostly recolours"
        return "keeps the content and transfers texture"

    @property
    def summary(self) -> str:
        """The verdict and its figures, to follow the words "the decoder"."""
        return (
            f"{self.verdict}. Its content similarity, to an independent ResNet-18, is "
            f"{self.content:z.2f}, where {MIN_CONTENT} is enough: "
            f"{self.reconstructed_content:z.2f} for reconstructions, at "
            f"{self.reconstruction_db:.1f} dB, and {self.stylised_content:z.2f} for transfers. "
            f"Those take on {self.colour:z.0%} of the style's colour and {self.texture:z.0%} of "
            "its texture."
        )
