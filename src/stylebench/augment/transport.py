"""Puzzle Mix's transport: moves an image's patches so that the salient ones are seen."""

import torch
from torch import Tensor
from torch.nn.functional import adaptive_avg_pool2d, interpolate

ROUNDS_BETWEEN_LOOKS = 6


def greedy_matching(costs: Tensor) -> Tensor:
    """For (N, patches, places) costs, each place's patch, when the cheapest pairs go first.

    A pair that is the cheapest of both its row and its column would be taken before any of its
    rivals, so each round takes all such pairs at once.
    """
    costs = costs.clone()
    places = torch.arange(costs.shape[2], device=costs.device).expand(len(costs), -1)
    matched = torch.full_like(places, -1)
    # Asking whether all are matched waits for a GPU, and further rounds change nothing.
    rounds = 1 if costs.is_cpu else ROUNDS_BETWEEN_LOOKS
    while True:
        for _ in range(rounds):
            patch_of, place_of = costs.min(1).indices, costs.min(2).indices
            taken = (matched < 0) & (place_of.gather(1, patch_of) == places)
            matched = patch_of.where(taken, matched)
            is_placed = matched.gather(1, place_of) == places
            costs.masked_fill_(is_placed[:, :, None] | taken[:, None], torch.inf)
        if matched.min() >= 0:
            return matched


def transport(
    images: Tensor, saliency: Tensor, visible: Tensor, patch: int, distance_weight: float
) -> Tensor:
    """Returns square `images` with salient patches moved to `visible` cells, (N, 1, G, G)."""
    count, colours, pixels, _ = images.shape
    side = pixels // patch
    worth = adaptive_avg_pool2d(saliency, side).flatten(1)
    worth = worth / worth.sum(1, keepdim=True)
    shown = interpolate(visible, side).flatten(1)
    along = torch.arange(side, device=images.device) / (side - 1)
    points = torch.cartesian_prod(along, along)
    distances = (points[:, None] - points).square().sum(2)
    sources = greedy_matching(distance_weight * distances - worth[:, :, None] * shown[:, None])
    grid = (count, colours, side, patch, side, patch)
    patches = images.reshape(grid).permute(0, 2, 4, 1, 3, 5).flatten(1, 2)
    moved = patches[torch.arange(count, device=images.device)[:, None], sources]
    tiled = moved.reshape(count, side, side, colours, patch, patch)
    return tiled.permute(0, 3, 1, 4, 2, 5).reshape(images.shape)
