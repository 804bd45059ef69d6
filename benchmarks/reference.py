"""The reference pages' text, from the commands' options and from the public names' signatures and docstrings."""

from collections.abc import Iterator
from inspect import getmodule

import griffe
import typer

from benchmarks.common import ROOT
from daseg.cli import app
from daseg.core.registry import METHODS
from daseg.reports.table import Table


def command_line() -> str:
    return "\n".join(_commands(typer.main.get_command(app), "daseg"))


def _commands(command, name: str) -> Iterator[str]:
    if children := getattr(command, "commands", None):
        for child_name, child in children.items():
            yield from _commands(child, f"{name} {child_name}")
        return
    rows = []
    for option in command.params:
        is_argument = option.param_type_name == "argument"
        default = "" if option.default in (None, False) else f" Default: {option.default}."
        spelling = option.name.upper() if is_argument else ", ".join(option.opts)
        rows.append([spelling + " (required)" * option.required, f"{option.help or ''}{default}"])
    options = "\n" + Table("", ["option", "meaning"], rows, text_columns=2).markdown() if rows else ""
    yield f"## {name}\n\n{command.help}\n{options}"


def departures() -> str:
    """From the top of each method's file."""
    rows = []
    for name in sorted(METHODS.names()):
        _, found, text = " ".join(getmodule(METHODS.load(name)).__doc__.split()).partition("Departures: ")
        rows += [f"- `{name}`: {text}\n"] * bool(found)
    return "".join(rows)


def python_names() -> str:
    """The source is read, not imported, since fields' docstrings exist only there."""
    package = griffe.load("daseg", search_paths=[ROOT])
    return "\n".join(
        _entry(f"{module.path}.{name}", module[name].final_target)
        for module in (package, package["testing"])
        for name in module.exports
    )


def _entry(path: str, item: griffe.Object) -> str:
    members = [_member(each) for each in item.members.values() if _is_shown(each)] if item.is_class else []
    signature = _signature(item) if item.is_function or "__init__" in item.members else ""
    blocks = [f"## {path}", signature and f"`{signature}`", _docstring(item), "\n".join(members)]
    return "\n\n".join(filter(None, blocks)) + "\n"


def _is_shown(member: griffe.Object) -> bool:
    """Methods, properties and declared fields. `_replace` is public, as a named tuple's is."""
    if member.name.startswith("_"):
        return member.name in ("__call__", "_replace")
    return member.is_function or member.annotation is not None


def _member(member: griffe.Object) -> str:
    text = " ".join(_docstring(member).split())
    return f"- `{_signature(member)}`{': ' * bool(text)}{text}"


def _docstring(item: griffe.Object) -> str:
    return item.docstring.value if item.docstring else ""


def _signature(item: griffe.Object) -> str:
    if item.is_attribute:
        has_default = item.value is not None and "class-attribute" in item.labels
        return f"{item.name}: {item.annotation}" + f" = {item.value}" * has_default
    words = []
    for each in (each for each in item.parameters if each.name not in ("self", "cls")):
        if each.kind is griffe.ParameterKind.keyword_only and "*" not in words:
            words.append("*")
        if each.kind is griffe.ParameterKind.var_keyword:
            words.append(f"**{each.name}")
        else:
            words.append(f"{each.name}: {each.annotation}" + f" = {each.default}" * (each.default is not None))
    return f"{item.name}({', '.join(words)})" + (f" -> {item.returns}" if item.is_function else "")
