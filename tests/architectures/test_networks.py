import numpy as np
import pytest
import torch

from daseg.architectures.batch import Batch
from daseg.architectures.losses import cross_entropy
from daseg.architectures.smp import Smp, SmpUnet
from daseg.architectures.three_stage import ThreeStage
from daseg.core.device import tuned
from daseg.core.errors import DasegError
from daseg.core.registry import ARCHITECTURES
from daseg.inference.model import place


def build(name, classes=1):
    torch.manual_seed(0)
    return ARCHITECTURES.load(name)().build(classes)


@pytest.mark.parametrize(
    ("name", "classes", "count"),
    [("unet", 1, 34_201), ("big-unet", 1, 76_213), ("wnet", 1, 68_482), ("big-wnet", 4, 279_464)],
)
def test_parameter_counts_are_the_papers(name, classes, count):
    assert sum(parameter.numel() for parameter in build(name, classes).parameters()) == count


@pytest.mark.parametrize("name", [name for name in ARCHITECTURES.names() if name != "smp"])
def test_a_gradient_penalty_reaches_the_weights(name):
    network, images = place(build(name), "cpu").train(), torch.rand(2, 3, 32, 32, requires_grad=True)
    with tuned(network.device):
        (slope,) = torch.autograd.grad(network(images).float().sum(), images, create_graph=True)
    slope.square().sum().backward()
    gradients = [parameter.grad for parameter in network.parameters() if parameter.grad is not None]
    assert 0 < torch.nn.utils.get_total_norm(gradients) < torch.inf


@pytest.mark.parametrize("name", ["wnet", "three-stage", "swift"])
def test_functional_gradients_are_autograds(name, monkeypatch):
    monkeypatch.setenv("DASEG_PRECISION", "float32")
    network, images = place(build(name), "cpu"), torch.rand(2, 3, 16, 16)
    weights = dict(network.named_parameters())
    with tuned(network.device):
        found = torch.func.grad(lambda each: torch.func.functional_call(network, each, images).mean())(weights)
        network(images).mean().backward()
    torch.testing.assert_close(found, {name: weight.grad for name, weight in weights.items()}, atol=1e-4, rtol=1e-3)


def test_wnet_loss_is_the_sum_of_both_unets():
    network, labels = build("wnet").eval(), torch.rand(2, 1, 16, 16)
    batch = Batch(torch.rand(2, 3, 16, 16), labels, torch.ones_like(labels))
    draft = network.draft(batch.images)
    refined = network.refine(torch.cat([batch.images, draft], 1))
    torch.testing.assert_close(
        network.loss(batch), sum(cross_entropy(each, batch.labels, batch.weights) for each in (draft, refined))
    )


@pytest.fixture
def two_vessels():
    mask = np.zeros((1, 32, 32), bool)
    mask[0, 4:11], mask[0, 22] = True, True
    network = ThreeStage().build(1)
    labels = torch.from_numpy(network.stage_labels(mask)).float()[None]
    return network, Batch(torch.rand(1, 3, 32, 32), labels, torch.ones(1, 1, 32, 32))


@pytest.mark.parametrize(("stage", "ignored", "counted"), [("thick", 22, 7), ("thin", 7, 22)])
def test_a_stage_ignores_the_other_kind_of_vessel(two_vessels, stage, ignored, counted):
    network, batch = two_vessels

    def loss_without(row):
        labels = batch.labels.clone()
        labels[0, 0, row] = 0
        return network.loss(batch._replace(labels=labels), stage)

    assert loss_without(ignored) == network.loss(batch, stage) != loss_without(counted)


@pytest.mark.parametrize("stage", ["thick", "thin", "fusion"])
def test_a_stage_changes_only_its_own_network(two_vessels, stage):
    network, batch = two_vessels
    before = {name: value.clone() for name, value in network.state_dict().items()}
    network.train().loss(batch, stage).backward()
    touched = {name for name, parameter in network.named_parameters() if parameter.grad is not None}
    touched |= {name for name, value in network.state_dict().items() if not torch.equal(value, before[name])}
    assert {name.partition(".")[0] for name in touched} == {stage}


def test_three_stage_reads_green_alone():
    network, images = ThreeStage().build(1).eval(), torch.rand(1, 3, 16, 16)
    assert torch.equal(network(images), network(images * torch.tensor([0, 1, 0]).view(1, 3, 1, 1)))


@pytest.mark.parametrize(
    "decoder", ["manet", "linknet", "pspnet", "pan", "deeplabv3", "deeplabv3plus", "upernet", "dpt"]
)
def test_smp_decoders_train_on_one_image_of_any_size(decoder):
    encoder = "vit_tiny_patch16_224" if decoder == "dpt" else "resnet10t"
    assert Smp(decoder=decoder, encoder=encoder).build(1).train()(torch.rand(1, 3, 33, 47)).shape == (1, 1, 33, 47)


def test_smp_normalises_as_its_encoder_was_trained():
    network, seen = SmpUnet().build(1).eval(), []
    network.body.register_forward_pre_hook(lambda _, inputs: seen.append(inputs[0]))
    network(torch.tensor([0.485, 0.456, 0.406]).view(1, 3, 1, 1).expand(1, 3, 32, 32))
    assert seen[0].abs().max() < 1e-6


def test_a_failed_download_is_an_error_and_not_a_random_start(monkeypatch):
    def offline(*_, **__):
        raise OSError("no route")

    monkeypatch.setattr("timm.models._builder.load_pretrained", offline)
    with pytest.raises(DasegError, match=r"ImageNet weights.*no route.*pretrained=false"):
        SmpUnet().build_for_training(1)
