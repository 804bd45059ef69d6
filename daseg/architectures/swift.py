"""daseg's own network, shaped for what CPU libraries do well.

Those libraries vectorise over channels, so a layer of 8 channels at full resolution, as W-Net has, leaves them
idle. This one never works at full resolution: it reads blocks of 2×2 pixels into 32 channels, and predicts
the four pixels of each block at the end.
"""

from itertools import pairwise

import torch.nn.functional as F
from pydantic import Field
from torch import Tensor, nn

from daseg.architectures.base import Architecture, Network


class Layer(nn.Module):
    """Convolution, batch norm, ReLU."""

    def __init__(self, inputs: int, outputs: int, side: int = 3, stride: int = 1) -> None:
        super().__init__()
        self.conv = nn.Conv2d(inputs, outputs, side, stride, padding=(side - 1) // 2, bias=False)
        self.norm = nn.BatchNorm2d(outputs)

    def forward(self, x: Tensor) -> Tensor:
        return self.norm(self.conv(x)).relu_()


class Residual(Layer):
    def __init__(self, width: int) -> None:
        super().__init__(width, width)

    def forward(self, x: Tensor) -> Tensor:
        change = super().forward(x)
        return x + change if change.requires_grad else change.add_(x)  # ReLU's gradient needs its output


def _residuals(width: int, count: int) -> list[Residual]:
    return [Residual(width) for _ in range(count)]


class Ascent(nn.Module):
    def __init__(self, inputs: int, outputs: int, depth: int) -> None:
        super().__init__()
        self.narrow = nn.Conv2d(inputs, outputs, 1)
        self.body = nn.Sequential(*_residuals(outputs, depth))

    def forward(self, x: Tensor, skip: Tensor) -> Tensor:
        return self.body(F.interpolate(self.narrow(x), scale_factor=2.0) + skip)


class SwiftNet(Network):
    def __init__(self, classes: int, widths: list[int]) -> None:
        super().__init__()
        self.multiple = 2 ** len(widths)
        self.reach = 6 * self.multiple
        self.down = nn.ModuleList([nn.Sequential(Layer(3, widths[0], side=4, stride=2), Residual(widths[0]))])
        self.up = nn.ModuleList()
        for level, (finer, coarser) in enumerate(pairwise(widths), 2):
            depth = 2 if level == len(widths) else 1
            self.down.append(nn.Sequential(Layer(finer, coarser, stride=2), *_residuals(coarser, depth)))
            self.up.insert(0, Ascent(coarser, finer, depth=2 if level == 2 else 1))
        self.head = nn.Conv2d(widths[0], 4 * classes, 1)

    def forward(self, x: Tensor) -> Tensor:
        skips = []
        for block in self.down:
            x = block(x)
            skips.append(x)
        for ascent, skip in zip(self.up, reversed(skips[:-1]), strict=True):
            x = ascent(x, skip)
        return F.pixel_shuffle(self.head(x), 2)

    def feature_layers(self) -> dict[str, nn.Module]:
        return {"early": self.down[0], "deep": self.down[-1], "late": [*self.down, *self.up][-1]}


class Swift(Architecture):
    """daseg's own residual U-Net, which works at half resolution and below."""

    # More and smaller patches show it more variety in the same time, and more steps gain next to nothing.
    recipe_defaults = {"fast": {"steps": 3500, "patch": 64, "batch": 12}}

    levels: int = Field(3, ge=1, le=5)
    """Resolutions, from a half downward."""
    width: int = Field(32, ge=2)
    """Channels at half resolution. Each level below adds half of this number."""

    def build(self, classes: int) -> Network:
        return SwiftNet(classes, [self.width + level * (self.width // 2) for level in range(self.levels)])
