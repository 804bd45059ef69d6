"""Fill the docs' generated parts from the code and the result files, or check that they are current.

python -m benchmarks.docs [--check]

A part stands between `<!-- generated: NAME -->` and `<!-- end -->`. Either way, a broken relative link is an error.
"""

import re
from collections.abc import Callable

import typer

from benchmarks import reference
from benchmarks.common import ROOT
from benchmarks.links import broken_links
from benchmarks.tables import TABLES
from daseg.plugins.listing import listing

PAGES = (*sorted(ROOT.glob("*.md")), *sorted(ROOT.glob("docs/*.md")))
PART = re.compile(r"(<!-- generated: (\S+) -->\n).*?(<!-- end -->)", re.DOTALL)
_EXAMPLE = ROOT / "examples/daseg-lesions/daseg_lesions.py"
_FROM_CODE: dict[str, Callable[[], str]] = {
    "cli": reference.command_line,
    "python": reference.python_names,
    "departures": reference.departures,
    "listing": lambda: "```text\n" + "\n".join(listing()) + "\n```\n",
    "example": lambda: f"```python\n{_EXAMPLE.read_text(encoding='utf-8')}```\n",
}


def generated(name: str) -> str:
    return _FROM_CODE[name]() if name in _FROM_CODE else TABLES[name]().markdown()


def main(check: bool = False) -> None:
    faults = []
    for page in PAGES:
        text = page.read_text(encoding="utf-8")
        if (current := PART.sub(lambda part: part[1] + generated(part[2]) + part[3], text)) == text:
            continue
        if check:
            faults.append(f"{page.name} is out of date. Run `make docs`.")
        else:
            page.write_text(current, encoding="utf-8")
    faults += [f"{page.name} has a broken link: {link}" for page in PAGES for link in broken_links(page)]
    if faults:
        raise SystemExit("\n".join(faults))


if __name__ == "__main__":
    typer.run(main)
