"""Finds resized, recompressed and lightly retouched duplicates among images.

Perceptual hashes find candidate pairs, in near-linear time. Comparing pixels confirms them.
"""

from collections.abc import Callable, Iterable, Sequence
from functools import cache
from typing import NamedTuple, Self

import numpy as np
from PIL import Image
from scipy.ndimage import morphological_gradient
from scipy.sparse import coo_array
from scipy.sparse.csgraph import connected_components
from scipy.special import softmax

from stylebench.sources.reading import Read

MAX_BITS_APART = 12
# Each hash is compared with this many neighbours on either side, in each sorted order.
NEIGHBOURS = 4
# Each image is compared with at most this many candidates; connected components join the rest.
MAX_COMPARED = 8

GREY_SIDE, COLOUR_SIDE, DETAILED_SIDE = 64, 16, 256
PAIRS_AT_A_TIME = 1000
COMPARED_SIDE, MIN_SIDE, BLUR = 32, 8, 0.6
# Limits on the residual after matching tones: in grey levels, and as a fraction of the contrast.
MAX_RMS, MAX_RMS_SHARE, ROUNDING = 3.0, 0.08, 0.6
MIN_PEAK, PEAK_OVER_THE_REST, MAX_PEAK = 2.5, 4, 16
# Limits at full resolution: the error in flat areas, plus this fraction of an edge that both have.
FINE_PEAK, EDGE_SHARE = 12, 0.3
# Retouching clips each colour by itself, which no curve of the grey levels explains. This many
# grey levels of change, with this share newly clipped, double the errors that are allowed.
TONE_CHANGE, CLIPPING = 24, 0.05
MAX_GAIN, MAX_SHIFT = 1.6, 48
MAX_CAST, MAX_SATURATION_CHANGE = 10, 0.4
# A caption or a watermark covers at most this share, and the rest matches all the more closely.
MAX_MARKED, MAX_UNMARKED_RMS, MIN_DETAIL = 0.08, 1.5, 6
# More pictures than this that differ only in a patch are photographs on one backdrop.
MAX_MARKED_VERSIONS = 3


class Thumbnail(NamedTuple):
    grey: np.ndarray
    colour: np.ndarray  # the two chroma planes
    side: int  # the image's short side
    clipped: float  # the fraction of its values that are black or white

    @classmethod
    def of(cls, image: Image.Image, side: int = GREY_SIDE) -> Self:
        small = image.resize((side, side), Image.Resampling.BILINEAR).convert("YCbCr")
        colour = np.asarray(small.reduce(side // COLOUR_SIDE)).transpose(2, 0, 1)[1:]
        counts = np.reshape(image.histogram(), (-1, 256))
        clipped = (counts[:, :2].sum() + counts[:, -2:].sum()) / counts.sum()
        return cls(np.asarray(small.getchannel(0)), colour.copy(), min(image.size), clipped)


def duplicate_groups(
    reads: Sequence[Read],
    labels: Sequence[str],
    thumbnails_of: Callable[[list[int], int], Iterable[Thumbnail]],
) -> np.ndarray:
    """Returns a group id for each of `reads`, equal among duplicates. No two may be identical."""
    pairs = similar_pairs(np.array([read.fingerprint for read in reads], np.uint64))

    def compared(pairs: np.ndarray, side: int) -> list[str]:
        wanted = np.unique(pairs).tolist()
        thumbnails = dict(zip(wanted, thumbnails_of(wanted, side), strict=True))
        return [compare(thumbnails[a], thumbnails[b]) for a, b in pairs.tolist()]

    likeness = np.array(compared(pairs, GREY_SIDE), object)
    # A tiny defect may be what tells two classes apart, so such pairs get a closer look.
    of_pair, sides = np.array(labels)[pairs], np.array([min(read.size) for read in reads])[pairs]
    is_doubtful = (of_pair[:, 0] != of_pair[:, 1]) & (sides.min(1) > 2 * GREY_SIDE)
    doubtful = np.flatnonzero(is_doubtful & (likeness == "same"))
    for start in range(0, len(doubtful), PAIRS_AT_A_TIME):
        some = doubtful[start : start + PAIRS_AT_A_TIME]
        likeness[some] = compared(pairs[some], DETAILED_SIDE)
    same = _components(len(reads), pairs[likeness == "same"])
    # A patch may be what a class is about, as with defects; so it counts only within one class.
    alike = _components(len(reads), pairs[likeness != "different"])
    versions = np.bincount(alike[np.unique(same, return_index=True)[1]])
    classes = np.bincount([group for group, _ in set(zip(alike.tolist(), labels, strict=True))])
    is_marked = (versions[alike] <= MAX_MARKED_VERSIONS) & (classes[alike] == 1)
    return np.where(is_marked, alike, len(reads) + same)


def similar_pairs(hashes: np.ndarray) -> np.ndarray:
    """Returns the (P, 2) index pairs of hashes that differ in few bits.

    Two such hashes start alike once they are rotated, perhaps but for one bit. So they are sorted
    at each rotation, and each is looked up with each of its first bits flipped.
    """
    count, found = len(hashes), []
    offsets = np.arange(-NEIGHBOURS, NEIGHBOURS)
    for turn in range(0, 64, 8):
        rotated = hashes << np.uint64(turn) | hashes >> np.uint64(-turn % 64)
        order = np.argsort(rotated)
        keys, near = rotated[order], []
        for flip in (0, *(1 << bit for bit in range(48, 64))):
            positions = np.searchsorted(keys, keys ^ np.uint64(flip))[:, None] + offsets
            positions = positions.clip(0, count - 1)
            own, side = np.nonzero(
                np.bitwise_count(keys[:, None] ^ keys[positions]) <= MAX_BITS_APART
            )
            near.append(order[own] * count + order[positions[own, side]])
        found.append(np.unique(np.concatenate(near)))
    one, other = np.divmod(np.unique(np.concatenate(found)), count)
    one, other = one[one != other], other[one != other]
    order = np.lexsort((np.bitwise_count(hashes[one] ^ hashes[other]), one))
    one, other = one[order], other[order]
    is_nearest = np.arange(len(one)) - np.searchsorted(one, one) < MAX_COMPARED
    pairs: np.ndarray = np.unique(np.sort(np.stack([one, other], 1)[is_nearest], axis=1), axis=0)
    return pairs


def compare(one: Thumbnail, other: Thumbnail) -> str:
    """Returns "same", "different", or "marked" if only a small patch differs or one is grey."""
    shortest, pair = min(one.side, other.side), sorted((one, other), key=lambda x: x.grey.mean())
    # At a third of the smaller image's resolution, resizing and compression leave little trace.
    side = min(COMPARED_SIDE, max(MIN_SIDE, shortest // 3))
    a, b = (_reduced(x.grey, side).ravel() for x in pair)
    contrast, shift = min(a.std(), b.std()), abs(b.mean() - a.mean())
    if not 1 < max(a.std(), b.std()) <= MAX_GAIN * contrast or shift > MAX_SHIFT:
        return "different"
    colours = [_reduced(x.colour, min(COLOUR_SIDE, side)) - 128 for x in pair]
    chromas = list(map(_lengths, colours))
    allowed = MAX_CAST + MAX_SATURATION_CHANGE * np.maximum(*chromas)
    recoloured = (_lengths(colours[0] - colours[1]) > allowed).mean()
    are_coloured = min(chroma.max() for chroma in chromas) > 1
    if are_coloured and recoloured > 2 * MAX_MARKED:
        return "different"
    errors = min(_unexplained(a, b), _unexplained(b, a), key=_rms)
    unmarked = np.argsort(errors)[: round((1 - MAX_MARKED) * len(a))]
    retouched = shift + abs(a.std() - b.std())
    slack = 1 + min(retouched / TONE_CHANGE, abs(one.clipped - other.clipped) / CLIPPING)
    # A duplicate's errors are spread over it. Another object on the same backdrop stands out.
    highest = min(MAX_PEAK, MIN_PEAK + PEAK_OVER_THE_REST * errors[unmarked[-1]])
    is_close = _rms(errors) <= slack * min(MAX_RMS, max(ROUNDING, MAX_RMS_SHARE * contrast))
    if is_close and errors.max() <= slack * highest and not recoloured:
        resolved = max(side, min(GREY_SIDE, shortest), shortest // 2)
        fine = [_reduced(x.grey, min(len(x.grey), resolved)) for x in pair]
        edges = np.minimum(*(morphological_gradient(x, 3) for x in fine)).ravel()
        if (_unexplained(*map(np.ravel, fine)) <= slack * (FINE_PEAK + EDGE_SHARE * edges)).all():
            return "same"
    a, b = a[unmarked], b[unmarked]
    # What is left must have detail of its own: any two small objects on white match around them.
    has_detail = shortest >= GREY_SIDE and np.median(np.abs(a - np.median(a))) > MIN_DETAIL
    is_close = _rms(_unexplained(a, b)) <= MAX_UNMARKED_RMS
    return "marked" if has_detail and is_close else "different"


def _unexplained(a: np.ndarray, b: np.ndarray) -> np.ndarray:
    """Returns the errors of `b` against the best cubic tone curve of `a`; 255 if anticorrelated."""
    centred = (a - a.mean()) / (a.std() + 1)
    if centred @ b <= 0:
        return np.full_like(b, 255)
    powers = np.vander(centred, 4)
    curve = np.linalg.solve(powers.T @ powers + 1e-6 * np.eye(4), powers.T @ b)
    errors: np.ndarray = np.abs(b - powers @ curve)
    return errors


def _reduced(planes: np.ndarray, side: int) -> np.ndarray:
    weights = _gaussians(planes.shape[-1], side)
    reduced: np.ndarray = weights @ planes @ weights.T
    return reduced


@cache
def _gaussians(length: int, side: int) -> np.ndarray:
    """Returns (side, length) downscaling weights. Block averages would reveal the resize filter."""
    apart = (np.arange(length) + 0.5) * side / length - (np.arange(side)[:, None] + 0.5)
    weights: np.ndarray = softmax(-((apart / BLUR) ** 2) / 2, axis=1)
    return weights


def _lengths(vectors: np.ndarray) -> np.ndarray:
    lengths: np.ndarray = np.hypot(*vectors)
    return lengths


def _rms(values: np.ndarray) -> float:
    return float(np.sqrt(values @ values / len(values)))


def _components(count: int, pairs: np.ndarray) -> np.ndarray:
    links = coo_array((np.ones(len(pairs)), pairs.T), shape=(count, count))
    groups: np.ndarray = connected_components(links, directed=False)[1]
    return groups
