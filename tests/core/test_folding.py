import copy

import pytest
import torch
from torch import nn

from daseg.architectures.unet import LittleWNet
from daseg.core.folding import FoldNarrowNorms


def changed_in_place():
    layers = [nn.Conv2d(3, 8, 3, padding=1), nn.BatchNorm2d(8), nn.ConvTranspose2d(8, 4, 2, 2)]
    return nn.Sequential(*(each for layer in layers for each in (layer, nn.ReLU(inplace=True))))


def plain_loss(network, images):
    return network(images).sin().sum()


def gradient_penalty(network, images):
    (slope,) = torch.autograd.grad(plain_loss(network, images), images, create_graph=True)
    return slope.square().sum()


@pytest.mark.parametrize("build", [lambda: LittleWNet().build(1), changed_in_place])
@pytest.mark.parametrize("training", [True, False])
@pytest.mark.parametrize("loss", [plain_loss, gradient_penalty])
@pytest.mark.parametrize("layout", [torch.channels_last, torch.contiguous_format])
def test_folding_changes_no_output_derivative_or_statistic(training, build, loss, layout):
    torch.manual_seed(0)
    plain = build().double().to(memory_format=layout).train(training)
    folded, images = copy.deepcopy(plain), torch.rand(2, 3, 16, 24, dtype=torch.double, requires_grad=True)
    expected = loss(plain, images)
    with FoldNarrowNorms():
        found = loss(folded, images)
    (expected + found).backward()
    torch.testing.assert_close(found, expected)
    torch.testing.assert_close([p.grad for p in folded.parameters()], [p.grad for p in plain.parameters()])
    torch.testing.assert_close(folded.state_dict(), plain.state_dict())


def test_a_narrow_norm_runs_as_a_wide_one():
    with FoldNarrowNorms(), torch.profiler.profile(record_shapes=True) as profile:
        nn.BatchNorm2d(8)(torch.rand(2, 8, 4, 12))
    (call,) = [event for event in profile.events() if event.name == "aten::native_batch_norm"]
    assert call.input_shapes[0] == [2, 32, 4, 3]
