"""The stylizer as StyleMix's authors call it, on the classifier's standardised input."""

from collections.abc import Sequence

from torch import Tensor

from stylebench.core.batch import Resources
from stylebench.core.window import Window
from stylebench.style.adain import Content, Moments
from stylebench.style.stylizer import Stylizer
from stylebench.style.transfer import Transfer


class Standardised(Transfer):
    """Standardises what goes in, and undoes that on what comes out, which may leave [0, 1].

    So the classifier, which standardises again, sees the decoder's own output. The methods' blends
    have weights that sum to 1, and come out the same on either scale.
    """

    def __init__(self, stylizer: Transfer, resources: Resources | None) -> None:
        super().__init__()
        if resources is None or not isinstance(stylizer, Stylizer):
            raise ValueError("`standardised` needs a study's classifier and its exact stylizer.")
        self.exact = stylizer
        self.mean, self.std = resources.mean_colour[:, None, None], resources.std[:, None, None]

    def style_of(self, images: Tensor) -> Moments:
        return self.exact.style_of((images - self.mean) / self.std)

    def content_of(self, images: Tensor, rows: Tensor | None = None) -> Content:
        return self.exact.content_of((images - self.mean) / self.std)

    def restyle(self, content: Content, style: Moments | None) -> Tensor:
        return self.exact.restyle(content, style)

    def decode(
        self, features: Tensor, shape: Sequence[int], windows: Sequence[Window] | None = None
    ) -> Tensor:
        return self.exact.draw(features, shape, windows) * self.std + self.mean
