"""Run a network over an image of any size in bounded memory."""

import math
from collections.abc import Callable, Iterator

import torch
import torch.nn.functional as F
from torch import Tensor

TILE = 1024


def padded(images: Tensor, multiple: int) -> Tensor:
    right, below = ((side + multiple - 1) // multiple * multiple - side for side in reversed(images.shape[2:]))
    return F.pad(images, (0, right, 0, below))


def in_one_piece(forward: Callable[[Tensor], Tensor], images: Tensor, multiple: int) -> Tensor:
    """The sides are padded to a multiple of `multiple`, and the output is cut back."""
    height, width = images.shape[2:]
    return forward(padded(images, multiple)).narrow(2, 0, height).narrow(3, 0, width)


def _spans(length: int, tile: int, margin: int, multiple: int) -> Iterator[tuple[slice, slice]]:
    """Equal spans, as (what is read, what is kept of that), which start on the pooling grid."""
    count = 1 if length <= tile else math.ceil(length / max(tile - 2 * margin, margin))
    stride = math.ceil(length / count / multiple) * multiple
    for start in range(0, length, stride):
        low, end = max(0, start - margin), min(length, start + stride)
        yield slice(low, end + margin), slice(start - low, end - low)


def in_tiles(
    forward: Callable[[Tensor], Tensor], images: Tensor, multiple: int, reach: int, tile: int = TILE
) -> Tensor:
    """Tiles overlap by the network's reach, so that the result is the whole image's, with no seam."""
    margin = math.ceil(reach / multiple) * multiple
    rows, columns = (list(_spans(length, tile, margin, multiple)) for length in images.shape[2:])
    images, bands = images.contiguous(memory_format=torch.channels_last), []
    for read_rows, kept_rows in rows:
        outputs = ((in_one_piece(forward, images[..., read_rows, read], multiple), kept) for read, kept in columns)
        bands.append(torch.cat([output[..., kept_rows, kept] for output, kept in outputs], 3))
    return torch.cat(bands, 2)
