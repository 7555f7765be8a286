"""Square images that are too many for memory: their pixels end to end in a file, and streamed."""

from dataclasses import dataclass
from pathlib import Path

import torch
from torch import Tensor

from stylebench.errors import StylebenchError


@dataclass(frozen=True)
class RawImages:
    """Images that are indexed like a tensor. Indexing reads only those images from the file."""

    path: Path
    places: Tensor  # (N,): each image's index in the file
    side: int

    def __len__(self) -> int:
        return len(self.places)

    def __getitem__(self, rows: Tensor | slice) -> Tensor:
        indices = self.places[rows].tolist()
        images = torch.empty(len(indices), 3, self.side, self.side, dtype=torch.uint8)
        with self.path.open("rb", buffering=0) as file:
            for image, index in zip(images.numpy(), indices, strict=True):
                file.seek(index * image.size)
                if file.readinto(image) != image.size:
                    raise StylebenchError(f"{self.path} is cut short. Delete its folder.")
        return images
