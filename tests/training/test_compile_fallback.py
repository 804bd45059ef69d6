import pytest
import torch

from daseg.testing.miniature import phantom_model
from daseg.training import loop


def fails_at_once(loss):
    raise RuntimeError("Failed to find C compiler.")


def fails_when_called(loss):
    return lambda batch: fails_at_once(loss)


def fails_in_backward(loss):
    """The backward graph is compiled last, when some gradients may be in place already."""

    def compiled(batch):
        batch.images.requires_grad_().register_hook(fails_at_once)
        try:
            return loss(batch._replace(images=batch.images * 1))
        finally:
            batch.images = batch.images.detach()

    return compiled


@pytest.mark.parametrize("compiler", [fails_at_once, fails_when_called, fails_in_backward])
def test_training_goes_on_uncompiled_and_says_so_once(monkeypatch, capsys, compiler):
    expected = phantom_model("unet", steps=3)
    monkeypatch.setattr(loop, "_repays_compiling", lambda *_: True)
    monkeypatch.setattr(torch, "compile", lambda loss, **_: compiler(loss))
    trained = phantom_model("unet", steps=3)
    (line,) = capsys.readouterr().err.splitlines()
    assert "without torch.compile" in line and "C compiler" in line
    torch.testing.assert_close([*trained.network.parameters()], [*expected.network.parameters()], rtol=0, atol=0)
