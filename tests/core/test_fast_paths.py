import copy

import pytest
import torch
from torch import nn

from daseg.architectures.unet import LittleWNet
from daseg.core import kernel
from daseg.core.device import precision_of
from daseg.core.folding import FoldNarrowLayers
from daseg.core.layers import convolve, enlarge_beside, halve

needs_kernel = pytest.mark.skipif(kernel.library() is None, reason="no native bfloat16, or no compiler")


def exact(*shape):
    """Values that bfloat16 holds exactly, so that both paths start from the same input."""
    return torch.randn(*shape).bfloat16().float().requires_grad_()


def assert_near(ours, theirs):
    for mine, plain in zip(ours, theirs, strict=True):
        assert (mine.float() - plain).norm() <= 0.01 * plain.norm()


def with_gradients(function, inputs, weights):
    output = function()
    return [output, *torch.autograd.grad(output, inputs, weights.to(output.dtype))]


def changed_in_place():
    layers = [nn.Conv2d(3, 8, 3, padding=1), nn.BatchNorm2d(8), nn.ConvTranspose2d(8, 4, 2, 2)]
    return nn.Sequential(*(each for layer in layers for each in (layer, nn.ReLU(inplace=True))))


@pytest.mark.parametrize("build", [lambda: LittleWNet().build(1), changed_in_place])
@pytest.mark.parametrize("training", [True, False])
def test_folding_changes_no_output_gradient_or_statistic(training, build):
    torch.manual_seed(0)
    plain = build().double().train(training)
    folded, images = copy.deepcopy(plain), torch.rand(2, 3, 16, 24, dtype=torch.double)
    plain(images).sin().sum().backward()
    with FoldNarrowLayers(convolutions=True):
        logits = folded(images)
    logits.sin().sum().backward()
    torch.testing.assert_close([p.grad for p in folded.parameters()], [p.grad for p in plain.parameters()])
    torch.testing.assert_close(folded.state_dict(), plain.state_dict())


@needs_kernel
@pytest.mark.parametrize("norm_mode", ["train", "eval", None])
@pytest.mark.parametrize(
    ("inputs", "outputs", "side", "height", "width"),
    [
        (3, 8, 3, 20, 37),
        (16, 8, 1, 5, 9),
        (4, 12, 3, 33, 18),
        (24, 48, 3, 7, 50),
        (8, 1, 1, 19, 70),
        (7, 4, 3, 3, 1),
        (128, 64, 3, 8, 8),
    ],
)
def test_the_fused_layer_matches_pytorch(inputs, outputs, side, height, width, norm_mode):
    torch.manual_seed(0)
    conv = nn.Conv2d(inputs, outputs, side, padding=side // 2)
    conv.weight.data = conv.weight.data.bfloat16().float()
    norms = [nn.BatchNorm2d(outputs).train(norm_mode == "train") if norm_mode else None for _ in range(3)]
    x, residual, weights = exact(2, inputs, height, width), *(exact(2, outputs, height, width) for _ in range(2))

    def results(norm):
        leaves = [
            x,
            residual,
            conv.weight,
            *(norm.parameters() if norm else ()),
            *([] if norm_mode == "train" else [conv.bias]),
        ]
        found = with_gradients(lambda: convolve(x, conv, norm, bool(norm), residual), leaves, weights)
        return found + ([norm.running_mean, norm.running_var] if norm else [])

    plain = results(norms[0])
    with torch.autocast("cpu", torch.bfloat16):
        assert kernel.accepts(x, conv, norms[1])
        assert_near(results(norms[1]), plain)
        with torch.no_grad():
            assert_near([convolve(x, conv, norms[2], bool(norm_mode), residual)], plain[:1])


@needs_kernel
def test_the_kernels_pooling_and_joining_match_pytorch():
    torch.manual_seed(0)
    x, skip, weights, conv = (
        exact(2, 24, 6, 10),
        exact(2, 12, 6, 10),
        exact(2, 24, 6, 10),
        nn.ConvTranspose2d(24, 12, 2, 2),
    )

    def results():
        return with_gradients(lambda: enlarge_beside(halve(x), conv, skip), [x, skip, *conv.parameters()], weights)

    plain = results()
    with torch.autocast("cpu", torch.bfloat16):
        assert_near(results(), plain)


def test_hooks_on_a_layer_are_still_called():
    conv, norm, calls = nn.Conv2d(3, 8, 3, padding=1), nn.BatchNorm2d(8), []
    norm.register_forward_hook(lambda *_: calls.append(1))
    with torch.autocast("cpu", torch.bfloat16):
        convolve(torch.rand(1, 3, 8, 8), conv, norm, relu=True)
    assert calls == [1]


def test_without_a_compiler_there_is_no_kernel_and_no_error(monkeypatch):
    monkeypatch.setattr("shutil.which", lambda _: None)
    assert kernel.library.__wrapped__() is None


@pytest.mark.parametrize(("native", "precision"), [(True, "bfloat16"), (False, "float32")])
def test_bfloat16_only_where_it_is_native(monkeypatch, native, precision):
    monkeypatch.delenv("DASEG_PRECISION", raising=False)
    monkeypatch.setattr("torch.cpu._is_avx512_bf16_supported", lambda: native)
    assert precision_of(torch.device("cpu")) == precision
