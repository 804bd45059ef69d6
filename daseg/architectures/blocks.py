"""The building blocks of the little U-Net."""

from torch import Tensor, nn

from daseg.core.layers import convolve, enlarge_beside


class Unit(nn.Module):
    """Convolution, ReLU, batch norm: the paper's order."""

    def __init__(self, inputs: int, outputs: int) -> None:
        super().__init__()
        self.conv = nn.Conv2d(inputs, outputs, 3, padding=1)
        self.norm = nn.BatchNorm2d(outputs)

    def forward(self, x: Tensor, residual: Tensor | None = None) -> Tensor:
        return convolve(x, self.conv, self.norm, relu=True, residual=residual)


class Block(nn.Module):
    def __init__(self, inputs: int, outputs: int) -> None:
        super().__init__()
        self.first = Unit(inputs, outputs)
        self.second = Unit(outputs, outputs)
        self.shortcut = nn.Conv2d(inputs, outputs, 1, bias=False)
        self.shortcut_norm = nn.BatchNorm2d(outputs)

    def forward(self, x: Tensor) -> Tensor:
        return self.second(self.first(x), residual=convolve(x, self.shortcut, self.shortcut_norm))


class Rise(nn.Module):
    def __init__(self, inputs: int, outputs: int) -> None:
        super().__init__()
        self.enlarge = nn.ConvTranspose2d(inputs, outputs, 2, stride=2)
        self.bridge = Unit(outputs, outputs)
        self.block = Block(2 * outputs, outputs)

    def forward(self, x: Tensor, skip: Tensor) -> Tensor:
        return self.block(enlarge_beside(x, self.enlarge, self.bridge(skip)))
