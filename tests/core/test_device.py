import pytest
import torch

from daseg.core.device import precision_of


@pytest.mark.parametrize(("native", "precision"), [(True, "bfloat16"), (False, "float32")])
def test_bfloat16_only_where_it_is_native(monkeypatch, native, precision):
    monkeypatch.delenv("DASEG_PRECISION", raising=False)
    monkeypatch.setattr("torch.cpu._is_avx512_bf16_supported", lambda: native)
    assert precision_of(torch.device("cpu")) == precision
