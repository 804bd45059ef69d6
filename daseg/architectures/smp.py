"""The decoders of segmentation-models-pytorch on timm's encoders."""

import os
from typing import Any, ClassVar

import torch
from pydantic import Field
from torch import Tensor, nn

from daseg.architectures.base import Architecture, Network
from daseg.core.errors import DasegError, describe, unknown_name


class SmpNetwork(Network):
    multiple = 32
    reach = 192

    def __init__(self, body: nn.Module, mean: Tensor, std: Tensor, smallest: int, rate: float | None) -> None:
        super().__init__()
        self.body, self.smallest, self.learning_rate = body, smallest, rate
        self.mean, self.std = nn.Buffer(mean.view(1, 3, 1, 1)), nn.Buffer(std.view(1, 3, 1, 1))

    def expect(self, encoding: str) -> None:
        """Local contrast is centred on zero already, with about half the spread that the encoder knows."""
        if encoding == "contrast":
            self.mean.zero_()
            self.std.fill_(0.5)

    def forward(self, images: Tensor) -> Tensor:
        count, _, height, width = images.shape
        padding: list[Any] = [torch.sym_max(self.smallest, (side + 31) // 32 * 32) - side for side in (width, height)]
        x = nn.functional.pad((images - self.mean) / self.std, (0, padding[0], 0, padding[1]))
        # Batch norm after global pooling (DeepLab, PAN, UPerNet) needs two values to train on.
        if self.training and count == 1:
            x = torch.cat([x, x.flip(3)])
        return self.body(x)[:count, :, :height, :width]

    def feature_layers(self) -> dict[str, nn.Module]:
        encoder, decoder = (self.body.get_submodule(part) for part in ("encoder", "decoder"))
        return {**super().feature_layers(), "deep": encoder, "late": decoder}


class _Pretrained(Architecture):
    decoder_name: ClassVar[str]

    encoder: str = "resnet18.a1_in1k"
    """Any timm model that gives a feature pyramid."""
    pretrained: bool = True
    """Start from the encoder's ImageNet weights, which are downloaded once."""
    rate: float = Field(1e-3, gt=0)
    """Peak learning rate."""

    def _decoder(self) -> str:
        return self.decoder_name

    def build(self, classes: int) -> Network:
        return self._build(classes, weights=None)

    def build_for_training(self, classes: int) -> Network:
        if not self.pretrained:
            return self.build(classes)
        try:
            return self._build(classes, weights=True)
        except DasegError as error:
            cause = describe(error.__cause__ or error)[:160]
            raise DasegError(
                f"The ImageNet weights of '{self.encoder}' could not be had ({cause}). "
                "Run once with access to huggingface.co, or point HF_HOME at a cache that holds them, "
                "or start from random weights with --set ARCH.pretrained=false."
            ) from error

    def _build(self, classes: int, weights: bool | None) -> Network:
        os.environ.setdefault("HF_HUB_DISABLE_TELEMETRY", "1")
        import segmentation_models_pytorch as smp
        import timm

        decoder, encoder = self._decoder().lower(), self.encoder.removeprefix("tu-")
        if decoder not in smp.MODEL_ARCHITECTURES_MAPPING:
            raise unknown_name("smp decoder", decoder, smp.MODEL_ARCHITECTURES_MAPPING)
        if not timm.is_model(encoder):
            raise DasegError(f"timm has no encoder '{encoder}'. `timm.list_models()` names those it has.")
        # DPT reads a vision transformer, whose input size is otherwise fixed.
        extra = {"dynamic_img_size": True} if decoder == "dpt" else {}
        try:
            body = smp.create_model(decoder, f"tu-{encoder}", weights, classes=classes, **extra)
            config = timm.get_pretrained_cfg(encoder)
        except Exception as error:  # timm, smp and the hub client each raise their own
            raise DasegError(f"smp cannot build '{decoder}' on '{encoder}': {describe(error)}") from error
        assert config is not None
        smallest = {"pan": 128, "pspnet": 64}.get(decoder, 32)
        return SmpNetwork(body, torch.tensor(config.mean), torch.tensor(config.std), smallest, self.rate)


class Smp(_Pretrained):
    """Any decoder of segmentation-models-pytorch on any timm encoder."""

    decoder: str = "unet"
    """unet, unetplusplus, manet, linknet, fpn, pspnet, pan, deeplabv3, deeplabv3plus, upernet, segformer or dpt."""

    def _decoder(self) -> str:
        return self.decoder


class SmpUnet(_Pretrained):
    """U-Net on a pretrained encoder."""

    decoder_name = "unet"


class SmpUnetPlusPlus(_Pretrained):
    """U-Net++ on a pretrained encoder."""

    decoder_name = "unetplusplus"


class SmpFpn(_Pretrained):
    """Feature pyramid network on a pretrained encoder."""

    decoder_name = "fpn"


class SmpDeepLabV3Plus(_Pretrained):
    """DeepLabV3+ on a pretrained encoder."""

    decoder_name = "deeplabv3plus"


class SmpSegformer(_Pretrained):
    """SegFormer's decoder on a pretrained encoder."""

    decoder_name = "segformer"
