"""One table, rendered for a terminal, Markdown or LaTeX. Users' text stays text in each."""

import csv
import io
import re
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any

from rich import box
from rich.console import Console
from rich.measure import Measurement
from rich.table import Table as RichTable
from rich.text import Text

MISSING = "–"
_LATEX = {
    **{character: "\\" + character for character in "&%$#_{}"},
    "\\": r"\textbackslash{}",
    "~": r"\textasciitilde{}",
    "^": r"\textasciicircum{}",
    "|": r"\textbar{}",
    "<": r"\textless{}",
    ">": r"\textgreater{}",
    "[": "{[}",
    "]": "{]}",
    "*": "{*}",
    "\n": " ",
    "±": r"$\pm$",
    "Δ": r"$\Delta$",
    "†": r"$\dagger$",
    "‡": r"$\ddagger$",
    "×": r"$\times$",
    MISSING: "--",
}


@dataclass
class Table:
    title: str
    header: list[str]
    rows: list[list[str]] = field(default_factory=list)
    notes: list[str] = field(default_factory=list)
    text_columns: int = 1
    """The leading columns, which are set to the left."""

    def show(self) -> None:
        table = RichTable(box=box.SIMPLE_HEAD, pad_edge=False, show_edge=False, collapse_padding=True)
        for place, name in enumerate(self.header):
            table.add_column(Text(name), justify="left" if place < self.text_columns else "right")
        for row in self.rows:
            table.add_row(*map(Text, row))
        console = Console(markup=False, highlight=False, emoji=False)
        # A narrow terminal must never cut digits off a number.
        needed = Measurement.get(console, console.options.update_width(10_000), table).maximum
        console.width = max(console.width, needed)
        console.print(self.title, style="bold", soft_wrap=True)
        console.print(table)
        console.print("".join(f"{note}\n" for note in self.notes), soft_wrap=True)

    def markdown(self) -> str:
        def line(cells: Iterable[str]) -> str:
            return "| " + " | ".join(cells) + " |"

        rule = ["---" if place < self.text_columns else "---:" for place in range(len(self.header))]
        grid = [line(map(_markdown, self.header)), line(rule), *(line(map(_markdown, row)) for row in self.rows)]
        blocks = [self.title and f"**{_markdown(self.title)}**", "\n".join(grid), " ".join(map(_markdown, self.notes))]
        return "\n\n".join(filter(None, blocks)) + "\n"

    def latex(self) -> str:
        def line(cells: Iterable[str]) -> str:
            return " & ".join(map(_latex, cells)) + r" \\"

        columns = "l" * self.text_columns + "r" * (len(self.header) - self.text_columns)
        return "\n".join(
            [
                r"% Needs \usepackage{booktabs,graphicx}",
                r"\begin{table*}\centering",
                rf"\caption{{{_latex(' '.join([self.title + '.', *self.notes]))}}}",
                r"\resizebox{\ifdim\width>\linewidth\linewidth\else\width\fi}{!}{%",
                rf"\begin{{tabular}}{{{columns}}}",
                r"\toprule",
                line(self.header),
                r"\midrule",
                *map(line, self.rows),
                r"\bottomrule",
                r"\end{tabular}}",
                "\\end{table*}\n",
            ]
        )


def _markdown(text: str) -> str:
    return re.sub(r"([\\`*|<>\[\]&~$]|\b_|_\b)", r"\\\1", " ".join(text.split()))


def _latex(text: str) -> str:
    return "".join(_LATEX.get(character, character) for character in text)


def as_csv(rows: Sequence[Mapping[str, Any]]) -> str:
    buffer = io.StringIO()
    writer = csv.DictWriter(buffer, [*dict.fromkeys(name for row in rows for name in row)], lineterminator="\n")
    writer.writeheader()
    writer.writerows({name: _inert(value) for name, value in row.items()} for row in rows)
    return buffer.getvalue()


def _inert(value: Any) -> Any:
    """A spreadsheet would run text that starts like a formula."""
    return "'" + value if isinstance(value, str) and value.lstrip().startswith(("=", "+", "-", "@")) else value


def percent(value: float | None, signed: bool = False) -> str:
    return MISSING if value is None else f"{100 * value:{'+' if signed else ''}z.2f}"


def difference(value: float | None, other: float | None) -> str:
    """Of two figures as they are printed, so that a reader's subtraction gives the same."""
    if value is None or other is None:
        return MISSING
    return percent((float(percent(value)) - float(percent(other))) / 100, signed=True)


def duration(seconds: float) -> str:
    return (
        f"{seconds:.0f} s"
        if seconds < 90
        else f"{seconds / 60:.1f} min"
        if seconds < 5400
        else f"{seconds / 3600:.1f} h"
    )


def byte_count(size: float) -> str:
    return f"{size / 1e9:.1f} GB" if size >= 1e9 else f"{size / 1e6:.1f} MB"


def measure_name(name: str) -> str:
    special = {
        "auc": "AUC",
        "mcc": "MCC",
        "cal": "CAL",
        "cldice": "clDice",
        "fdr": "FDR",
        "gmean": "G-mean",
        "f1": "F1",
    }
    short = {"dice": "Dice", "sensitivity": "Se", "specificity": "Sp", "accuracy": "Acc"}
    return " ".join((special | short).get(word, word) for word in name.split("_"))
