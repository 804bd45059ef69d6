"""Fill the docs' generated parts from the code and the result files, or check that they are current.

python -m benchmarks.docs [--check]

A part stands between `<!-- generated: NAME -->` and `<!-- end -->`.
"""

import re
from collections.abc import Iterator

import typer

from benchmarks.common import ROOT
from benchmarks.tables import TABLES
from daseg.cli import app
from daseg.plugins.listing import listing
from daseg.reports.table import Table

PART = re.compile(r"(<!-- generated: (\S+) -->\n).*?(<!-- end -->)", re.DOTALL)


def commands(command, name: str) -> Iterator[str]:
    if children := getattr(command, "commands", None):
        for child_name, child in children.items():
            yield from commands(child, f"{name} {child_name}")
        return
    rows = []
    for option in command.params:
        is_argument = option.param_type_name == "argument"
        default = "" if option.default in (None, False) else f" Default: {option.default}."
        spelling = option.name.upper() if is_argument else ", ".join(option.opts)
        rows.append([spelling + " (required)" * option.required, f"{option.help or ''}{default}"])
    options = "\n" + Table("", ["option", "meaning"], rows, text_columns=2).markdown() if rows else ""
    yield f"## {name}\n\n{command.help}\n{options}"


def generated(name: str) -> str:
    if name == "cli":
        return "\n".join(commands(typer.main.get_command(app), "daseg"))
    if name == "listing":
        return "```text\n" + "\n".join(listing()) + "\n```\n"
    if name == "example":
        return f"```python\n{(ROOT / 'examples/daseg-lesions/daseg_lesions.py').read_text(encoding='utf-8')}```\n"
    return TABLES[name]().markdown()


def main(check: bool = False) -> None:
    stale = []
    for page in (ROOT / "README.md", *sorted((ROOT / "docs").glob("*.md"))):
        text = page.read_text(encoding="utf-8")
        if (current := PART.sub(lambda part: part[1] + generated(part[2]) + part[3], text)) != text:
            stale.append(page.name)
            if not check:
                page.write_text(current, encoding="utf-8")
    if check and stale:
        raise SystemExit(f"Out of date: {', '.join(stale)}. Run `make docs`.")


if __name__ == "__main__":
    typer.run(main)
