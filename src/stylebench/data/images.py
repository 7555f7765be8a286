"""What can be done with a split's images, whether they are in memory or streamed."""

from collections.abc import Iterator

from torch import Tensor

from stylebench.data.packed import PackedImages
from stylebench.data.raw import RawImages

Images = Tensor | PackedImages | RawImages


def chunks(images: Images, size: int, rows: slice = slice(None)) -> Iterator[Tensor]:
    start, stop, _ = rows.indices(len(images))
    return (images[first : min(first + size, stop)] for first in range(start, stop, size))
