"""The command line: parse, call, print. Commands import what they need when they run, so that help is instant."""

import atexit
import gc
import signal
import sys
from types import FrameType
from typing import Annotated

import typer

from daseg.cli import clinic, data, evaluate, options, plugins, results, run, workspace
from daseg.core.errors import DasegError

app = typer.Typer(
    help="Domain adaptation for retinal vessel segmentation.",
    no_args_is_help=True,
    add_completion=False,
    pretty_exceptions_enable=False,
    rich_markup_mode=None,
)
for command in (
    *(run.run, run.demo, run.reproduce),
    *(clinic.predict, clinic.measure, clinic.adapt, clinic.export),
    *(results.compare, results.report, evaluate.evaluate),
    *(workspace.ui, workspace.status, workspace.clean),
    *(plugins.new, plugins.check),
):
    app.command(cls=options.Command)(command)
app.command("list", cls=options.Command)(plugins.list_registered)
app.add_typer(data.app, name="data")


def _print_version(asked: bool) -> None:
    if asked:
        from daseg.core.versions import daseg_version

        print(f"daseg {daseg_version()}")
        raise typer.Exit


@app.callback()
def _before_any_command(
    version: Annotated[bool, typer.Option("--version", callback=_print_version, help="Print daseg's version.")] = False,
) -> None:
    pass


def _interrupt(number: int, frame: FrameType | None) -> None:
    raise KeyboardInterrupt


def main() -> None:
    signal.signal(signal.SIGTERM, _interrupt)
    atexit.register(gc.freeze)  # or Python spends half a second at exit collecting what torch has imported
    for stream in (sys.stdout, sys.stderr):
        stream.reconfigure(errors="replace")  # type: ignore[union-attr]  # a Windows pipe has no Δ
    try:
        options.refuse_empty(sys.argv[1:])
        app(prog_name="daseg")
    except (DasegError, OSError) as error:
        print(f"Error: {error}", file=sys.stderr)
        sys.exit(1)
