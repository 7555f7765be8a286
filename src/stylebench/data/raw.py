"""Square images that are too many for memory: their pixels end to end in a file, and streamed."""

from dataclasses import dataclass
from pathlib import Path

import torch
from torch import Tensor

from stylebench.errors import StylebenchError


@dataclass(frozen=True)
class RawImages:
    """Indexed like a tensor, it reads just those images."""

    path: Path
    places: Tensor  # (N,): which of the file's images each row is
    side: int

    def __len__(self) -> int:
        return len(self.places)

    def __getitem__(self, rows: Tensor | slice) -> Tensor:
        places = self.places[rows].tolist()
        images = torch.empty(len(places), 3, self.side, self.side, dtype=torch.uint8)
        with self.path.open("rb", buffering=0) as file:
            for image, place in zip(images.numpy(), places, strict=True):
                file.seek(place * image.size)
                if file.readinto(image) != image.size:
                    raise StylebenchError(f"{self.path} is cut short. Delete its folder.")
        return images
