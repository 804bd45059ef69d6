import pytest

from daseg.testing import checks_for


@pytest.mark.parametrize("check", checks_for("lesions"), ids=str)
def test_contract(check):
    check()
