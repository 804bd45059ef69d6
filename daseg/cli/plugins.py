"""Commands for those who extend daseg."""

from enum import StrEnum
from pathlib import Path
from typing import Annotated

from typer import Argument, Exit, Option


class Kind(StrEnum):
    method = "method"
    architecture = "architecture"
    dataset = "dataset"
    recipe = "recipe"
    measure = "measure"


def list_registered() -> None:
    """Show everything registered, with its options."""
    from daseg.plugins.listing import listing

    print("\n".join(listing()))


def new(
    kind: Annotated[Kind, Argument(help="method, architecture, dataset, recipe or measure.")],
    name: Annotated[str, Argument(help="Lower-case letters, digits and hyphens.")],
    output: Annotated[Path | None, Option("--output", "-o", help="The new folder. Default: daseg-NAME.")] = None,
) -> None:
    """Write a small installable plugin, with a working body and a test."""
    from daseg.plugins.scaffold import scaffold

    folder = scaffold(kind.value, name, output)
    print(f"Wrote {folder}. Next:\n  pip install -e {folder.resolve()}\n  daseg check {name}")


def check(name: Annotated[str, Argument(help="A registered name, or module:Class.")]) -> None:
    """Test a plugin against its contract, on phantoms. A failure names its file and line."""
    from daseg.testing import run_checks

    outcomes = dict(run_checks(name))
    for title, error in outcomes.items():
        print(f"FAILED  {title}: {error}".replace("\n", "\n        ") if error else f"ok      {title}")
    raise Exit(int(any(outcomes.values())))
