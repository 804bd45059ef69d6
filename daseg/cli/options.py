"""Options that several commands share."""

from collections.abc import Sequence
from itertools import pairwise
from pathlib import Path
from typing import Annotated, Any

from typer import Option
from typer.core import TyperCommand

from daseg.core.errors import DasegError

Data = Annotated[Path | None, Option(help="The folder that holds the data sets. Default: DASEG_DATA.")]
Workspace = Annotated[
    Path | None, Option(help="Where models and results are kept. Default: DASEG_WORKSPACE, or daseg's user folder.")
]
Device = Annotated[str, Option(help="auto, cpu, cuda, cuda:N or mps.")]
Workers = Annotated[int, Option(min=1, help="Jobs to run side by side on this machine.")]
Scheduler = Annotated[str | None, Option(help="Run the jobs on the Dask cluster at this address.")]
Json = Annotated[bool, Option("--json", help="Print only a JSON list of cells, with scores as fractions.")]
Set = Annotated[list[str] | None, Option("--set", help="name.field=value; repeat it for more. See `daseg list`.")]
DryRun = Annotated[bool, Option("--dry-run", help="List the jobs, and which are cached, without running any.")]
Recipe = Annotated[str | None, Option(help="fast (the default), paper, yan, or a plugin's.")]
Seeds = Annotated[str | None, Option(help="Comma list. Default: 0.")]
Protocol = Annotated[str | None, Option(help="How to split, threshold and score. Default: the task's own.")]
ModelName = Annotated[str, Option("--model", "--weights", help="A bundled model's name, or a file.")]


def refuse_empty(words: Sequence[str]) -> None:
    """An unset shell variable must not pass for the default, or for the current folder."""
    for before, word in pairwise(["", *words]):
        option, equals, value = word.partition("=") if word.startswith("--") else (before, "=", word)
        if equals and not value.strip():
            what = f"The value of {option}" if option.startswith("-") else "An argument"
            raise DasegError(f"{what} is empty. Give one, or leave it out for the default.")


class Command(TyperCommand):
    """Refuses an option that is given twice, of which the parser would keep the last without a word."""

    def parse_args(self, ctx: Any, args: list[str]) -> list[str]:
        *_, given = self.make_parser(ctx).parse_args([*args])
        for option in given:
            if given.count(option) > 1 and not (option.multiple or getattr(option, "is_flag", False)):
                raise DasegError(f"{option.opts[0]} is given twice. Give it once, with a comma list if it takes one.")
        return super().parse_args(ctx, args)
