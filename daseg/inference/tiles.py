"""Run a network over an image of any size in bounded memory."""

import math
from collections.abc import Callable, Iterator

import torch
import torch.nn.functional as F
from torch import Tensor

TILE = 1024


def pad_to_multiple(images: Tensor, multiple: int) -> Tensor:
    return F.pad(images, (0, -images.shape[3] % multiple, 0, -images.shape[2] % multiple))


def _spans(length: int, tile: int, margin: int, multiple: int) -> Iterator[tuple[slice, slice, slice]]:
    """Equal spans, as (what is read, what is kept of that, where it goes), all on the pooling grid."""
    count = 1 if length <= tile else math.ceil(length / max(tile - 2 * margin, margin))
    stride = math.ceil(length / count / multiple) * multiple
    for start in range(0, length, stride):
        low, end = max(0, start - margin), min(length, start + stride)
        yield slice(low, end + margin), slice(start - low, end - low), slice(start, end)


def in_tiles(
    forward: Callable[[Tensor], Tensor], images: Tensor, multiple: int, reach: int, tile: int = TILE
) -> Tensor:
    """Tiles overlap by the network's reach, so that the result is the whole image's, with no seam."""
    padded = pad_to_multiple(images, multiple)
    margin = math.ceil(reach / multiple) * multiple
    rows, columns = (list(_spans(length, tile, margin, multiple)) for length in padded.shape[2:])
    result = None
    for read_rows, kept_rows, to_rows in rows:
        for read_columns, kept_columns, to_columns in columns:
            output = forward(padded[..., read_rows, read_columns].contiguous(memory_format=torch.channels_last))
            if result is None:
                result = output.new_empty(*output.shape[:2], *padded.shape[2:])
            result[..., to_rows, to_columns] = output[..., kept_rows, kept_columns]
    assert result is not None
    return result[..., : images.shape[2], : images.shape[3]]
