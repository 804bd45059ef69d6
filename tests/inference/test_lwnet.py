import pytest
import torch

from daseg.architectures.unet import LittleWNet
from daseg.inference.lwnet import load_checkpoint


@pytest.mark.parametrize("prefix", ["module.", "_orig_mod.module."])
@pytest.mark.parametrize("bare", [False, True])
def test_a_checkpoint_saved_from_a_wrapped_network(tmp_path, prefix, bare):
    weights = LittleWNet().build(1).state_dict()
    wrapped = {
        prefix + name.replace("first.conv", "block.0").replace("first.norm", "block.2"): value
        for name, value in weights.items()
    }
    torch.save(wrapped if bare else {"model_state_dict": wrapped}, tmp_path / "model.pth")
    loaded = load_checkpoint(tmp_path / "model.pth").network.state_dict()
    assert all(torch.equal(loaded[name], value) for name, value in weights.items())
