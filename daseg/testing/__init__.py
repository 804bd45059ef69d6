"""Checks of the plugin contracts, on phantoms. `daseg check` runs them, and so can pytest:

@pytest.mark.parametrize("check", checks_for("my-method"), ids=str)
def test_contract(check):
    check()
"""

from daseg.testing.checks import checks_for, run_checks

__all__ = ["checks_for", "run_checks"]
